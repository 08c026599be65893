//! The report of a pass: the ledger of proposed edits, the tests that were kept, what to rewrite, and the summary.

use super::json::patch_file;
use super::sentences;
use crate::engine::curator::{Action, ChangeSet, Class, Condition, Curation, Decision, Evidence, Gate, SuiteStats};
use crate::engine::model::Location;
use crate::report::document::{Document, Item, Text, code, message, plural, plural_as, strong};

const CAVEAT: &str = "Mutation testing is evidence, not a guarantee: published studies find that suites reduced \
    with it still miss some real failures.";

/// The whole pass. `folder` is where its patches are.
pub fn document(curation: &Curation, folder: &str) -> Document {
    let mut document = Document::new();
    document.paragraph(headline(curation));
    for set in &curation.change_sets {
        let mut apply = code(format!("git apply {folder}/{}", patch_file(&set.name)));
        if !set.follows.is_empty() {
            apply += Text::from(", after ")
                + Text::join(set.follows.iter().map(|name| code(patch_file(name))), ", ")
                + ", which edits the same file";
        }
        document.heading(title(set)).paragraph(apply).append(rows(curation, set));
    }
    document.append(summary(curation, curation.after)).gaps(&curation.gaps);
    document.append(to_decide(curation)).append(kept(curation, |_| true, usize::MAX));
    document
}

pub fn headline(curation: &Curation) -> Text {
    let count = |action| curation.decisions.iter().filter(|decision| decision.action == action).count();
    let parts = [(Action::Remove, "can go"), (Action::Fold, "can be folded"), (Action::Rewrite, "to rewrite")];
    let parts = parts.into_iter().filter(|(action, _)| count(*action) > 0);
    let parts = parts.map(|(action, what)| format!("{} {what}", plural(count(action), "test")));
    let awaiting = curation.decisions.iter().filter(|decision| decision.needs_confirmation()).count();
    let verdict = Text::join(parts.chain((awaiting > 0).then(|| plural(awaiting, "test") + " to confirm")), ", ");
    let verdict = if verdict.is_empty() { "Nothing to propose".to_owned() } else { verdict.plain() };
    let history = plural(curation.days_on_record as usize, "day");
    strong(format!("{verdict}."))
        + format!(" The {} pass ran on ", curation.pass.name())
        + code(curation.commit.short())
        + format!(", with {history} of history.")
}

pub fn title(set: &ChangeSet) -> String {
    let count = set.rows.len();
    match set.class {
        Class::Fold => format!("Fold {count} tests that differ only in literals"),
        Class::Orphan => format!("Remove {} of deleted code", plural(count, "test")),
        Class::DeadSignal => format!("Remove {} that gave no signal", plural(count, "confirmed test")),
        class => format!("Remove {}", plural(count, &format!("{} test", class.name()))),
    }
}

/// The test's name and location. The name includes its groups, in the form that `/sprag keep` accepts.
fn test(Decision { id, line, .. }: &Decision) -> Text {
    let titles: Vec<&str> = id.groups.iter().chain([&id.name]).map(String::as_str).collect();
    code(titles.join("::")) + " at " + code(Location::new(id.file.clone(), *line))
}

fn condition(gate: &Gate) -> &'static str {
    match gate.condition {
        Condition::NotExempt => "Always kept",
        Condition::History => "1. History",
        Condition::Coverage => "2. Coverage",
        Condition::NoLabel => "3. Label",
        Condition::NotFlagged => "4. Flag",
        Condition::Mutation => "5. Mutation proof",
        Condition::Confirmed => "Confirmation",
        Condition::Trial => "Trial run",
    }
}

/// The evidence for the conditions. Those that are the same for every row are left out.
fn conditions(decision: &Decision) -> Document {
    let is_own = |gate: &&Gate| !matches!(gate.condition, Condition::NotExempt | Condition::Trial);
    let gates: Vec<&Gate> = decision.gates.iter().filter(is_own).collect();
    let evidence =
        |gate: &&Gate| strong(format!("{}:", condition(gate))) + " " + message(sentences::evidence(&gate.evidence));
    let lines = gates.chunk_by(|_, next| next.condition == Condition::NotFlagged);
    Document::of(|body| _ = body.list(lines.map(|gates| Text::join(gates.iter().map(evidence), " "))))
}

/// One row a test, with a box to tick.
pub(super) fn rows(curation: &Curation, set: &ChangeSet) -> Document {
    let row = |decision: &Decision| {
        let text = test(decision) + format!(", {}: ", set.class.name()) + message(sentences::reason_of(decision));
        Item::task(text, if decision.action == Action::Remove { conditions(decision) } else { Document::new() })
    };
    let trial = format!(
        "With this change alone, the suite loads and {}. It loses no other test{}. No test above covers \
         critical code, has caught a regression, or is the last to guard a requirement.",
        plural_as(set.after.passed, "case passes", "cases pass"),
        if set.after.covered_lines.is_some() { " and no covered line" } else { "" },
    );
    Document::of(|rows| _ = rows.list(set.rows.iter().map(|&at| row(&curation.decisions[at]))).paragraph(trial))
}

/// The section that lists the actions and decisions that need a person.
pub(super) fn to_decide(curation: &Curation) -> Document {
    let mut document = Document::new();
    let decisions = || curation.decisions.iter();
    let item = |decision: &Decision| test(decision) + ": " + message(sentences::reason_of(decision));
    let rewrite = |decision: &Decision| item(decision) + " " + message(sentences::objection_to(decision));
    document.section("To rewrite", |section| {
        _ = section.list(decisions().filter(|at| at.action == Action::Rewrite).map(rewrite))
    });

    let awaiting = |class| decisions().filter(move |at| at.needs_confirmation() && at.class == Some(class));
    let answer = || Text::from(" Answer with ") + code("/sprag confirm TEST") + " or " + code("/sprag keep TEST") + ".";
    if awaiting(Class::DeadSignal).next().is_some() {
        let questions = message(sentences::evidence(&Evidence::AwaitsConfirmation));
        document.heading("Dead signal").paragraph(questions + answer()).list(awaiting(Class::DeadSignal).map(item));
    }
    if awaiting(Class::Redundant).next().is_some() {
        let question = "These tests meet the conditions in a shortened proof, but no single test repeats their statements. \
            Does one check something that mutants cannot show? A confirmed test gets the whole proof.";
        let rows = awaiting(Class::Redundant).map(|decision| Item::new(test(decision), conditions(decision)));
        document.heading("Redundant, if you confirm it").paragraph(Text::from(question) + answer()).list(rows);
    }
    document
}

/// The table of kept candidates of the wanted classes. Those that a scan would list come first.
pub(super) fn kept(curation: &Curation, is_wanted: impl Fn(Class) -> bool, most: usize) -> Document {
    let class = |decision: &Decision| decision.class.unwrap_or(Class::Redundant);
    let is_kept = |decision: &&Decision| {
        decision.action == Action::Keep && !decision.needs_confirmation() && is_wanted(class(decision))
    };
    let stopped =
        curation.decisions.iter().filter(is_kept).filter_map(|decision| Some((decision, decision.stopped_by()?)));
    // The quarterly pass tries every test. Leave out those that it rejected before the mutation proof.
    let mut kept: Vec<_> =
        stopped.filter(|(at, gate)| at.class.is_some() || gate.condition >= Condition::Mutation).collect();
    kept.sort_by_key(|(decision, _)| (decision.class.is_none(), decision.is_out_of_time));
    let row = |(decision, gate): &(&Decision, &Gate)| {
        [
            test(decision),
            class(decision).name().into(),
            Text::from(format!("{}: ", condition(gate))) + message(sentences::evidence(&gate.evidence)),
        ]
    };
    let shown = if kept.len() > most { format!(", of which the first {most}") } else { String::new() };
    Document::of(|document| {
        document.fold(format!("Kept: {}{shown}", plural(kept.len(), "candidate")), |fold| {
            fold.table(["Test", "Candidate as", "Stopped by"], kept.iter().take(most).map(row));
        });
    })
}

pub(super) fn summary(curation: &Curation, after: SuiteStats) -> Document {
    let coverage = |figures: SuiteStats| match figures.covered_lines {
        Some(lines) if curation.executable_lines > 0 => {
            format!("{lines} ({:.1}%)", 100.0 * lines as f64 / curation.executable_lines.max(lines) as f64)
        }
        _ => "unknown".to_owned(),
    };
    let row = |name: &str, figure: &dyn Fn(SuiteStats) -> String| {
        [name.into(), figure(curation.before).into(), figure(after).into()]
    };
    let mut document = Document::new();
    document.heading("Summary").table(
        ["", "Before", "After"],
        [
            row("Test cases", &|figures| figures.tests.to_string()),
            row("Covered lines", &coverage),
            row("Suite time (one run each, so noisy)", &|figures| format!("{:.1} s", figures.seconds)),
        ],
    );
    document.paragraph(CAVEAT);
    let flaky = Text::from("Flaky tests: ") + Text::some_of(curation.flaky.iter().map(code), 5);
    let untested = Text::from("Code that no test runs: ") + Text::some_of(curation.untested.iter().map(code), 5);
    let other_work = [(flaky, curation.flaky.len()), (untested, curation.untested.len())];
    document.section("Other problems found", |section| {
        section.list(other_work.into_iter().filter(|(_, count)| *count > 0).map(|(text, _)| text));
    });
    document
}

//! A pass for people: the ledger, the kept table, what to rewrite, and the summary.

use super::json::patch_file;
use crate::engine::curator::{Action, ChangeSet, Class, Condition, Curation, Decision, Figures, Gate};
use crate::engine::model::Location;
use crate::report::document::{Document, Item, Text, code, message, plural, plural_as, strong};

const CAVEAT: &str = "Seeded faults are evidence and no guarantee: published studies find that suites reduced by \
    mutants still miss some real failures.";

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
    document.append(left_over(curation, |_| true)).append(summary(curation, curation.after)).gaps(&curation.gaps);
    document
}

pub fn headline(curation: &Curation) -> Text {
    let count = |action| curation.decisions.iter().filter(|decision| decision.action == action).count();
    let parts = [(Action::Remove, "can go"), (Action::Fold, "can be folded"), (Action::Rewrite, "to rewrite")];
    let parts = parts.into_iter().filter(|(action, _)| count(*action) > 0);
    let verdict = Text::join(parts.map(|(action, what)| format!("{} {what}", plural(count(action), "test"))), ", ");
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

fn place(decision: &Decision) -> Text {
    code(Location::new(decision.id.file.clone(), decision.line))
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

/// One row a test, with a box to tick.
pub(super) fn rows(curation: &Curation, set: &ChangeSet) -> Document {
    let row = |decision: &Decision| {
        // What holds for every row alike is said once, below.
        let gates =
            decision.gates.iter().filter(|gate| !matches!(gate.condition, Condition::NotExempt | Condition::Trial));
        let gates = gates.filter(|_| decision.action == Action::Remove);
        let evidence = gates.map(|gate| strong(format!("{}:", condition(gate))) + " " + message(&gate.evidence));
        let text = code(&decision.id.name)
            + " at "
            + place(decision)
            + format!(", {}: ", set.class.name())
            + message(&decision.reason);
        Item::task(text, Document::of(|body| _ = body.list(evidence)))
    };
    let trial = format!(
        "With this change alone, the suite loads and {}. It loses no other test{}. No test above covers \
         critical code, has caught a regression, or is the last to guard a requirement.",
        plural_as(set.after.passed, "case passes", "cases pass"),
        if set.after.covered_lines.is_some() { " and no covered line" } else { "" },
    );
    Document::of(|rows| _ = rows.list(set.rows.iter().map(|&at| row(&curation.decisions[at]))).paragraph(trial))
}

/// What a person has to do or decide, and the candidates of the wanted classes that were kept.
pub(super) fn left_over(curation: &Curation, is_wanted: impl Fn(Option<Class>) -> bool) -> Document {
    let (mut document, decisions) = (Document::new(), || curation.decisions.iter());
    let item =
        |decision: &Decision| code(&decision.id.name) + " at " + place(decision) + ": " + message(&decision.reason);
    let rewrite =
        |decision: &Decision| item(decision) + " " + message(decision.stopped_by().map_or("", |gate| &gate.evidence));
    document.section("To rewrite", |section| {
        _ = section.list(decisions().filter(|at| at.action == Action::Rewrite).map(rewrite))
    });

    let is_open = |decision: &&Decision| {
        decision.stopped_by().is_some_and(|gate| gate.condition == Condition::Confirmed && gate.evidence.ends_with('?'))
    };
    if let Some(questions) = decisions().find(is_open).and_then(Decision::stopped_by) {
        let answer =
            Text::from(" Answer with ") + code("/sprag confirm TEST") + " or " + code("/sprag keep TEST") + ".";
        document
            .heading("Dead signal")
            .paragraph(message(&questions.evidence) + answer)
            .list(decisions().filter(is_open).map(item));
    }

    // A test that the quarterly pass turned away early was never a candidate.
    let was_candidate =
        |decision: &Decision, gate: &Gate| decision.class.is_some() || gate.condition >= Condition::Mutation;
    let kept = decisions()
        .filter(|decision| decision.action == Action::Keep && !is_open(decision) && is_wanted(decision.class));
    let kept = kept
        .filter_map(|decision| Some((decision, decision.stopped_by().filter(|gate| was_candidate(decision, gate))?)));
    let kept: Vec<[Text; 3]> = kept
        .map(|(decision, gate)| {
            let class = decision.class.map_or("redundant?", Class::name);
            [
                code(&decision.id.name) + " at " + place(decision),
                class.into(),
                Text::from(format!("{}: ", condition(gate))) + message(&gate.evidence),
            ]
        })
        .collect();
    document.fold(format!("Kept: {}", plural(kept.len(), "candidate")), |fold| {
        _ = fold.table(["Test", "Class", "Stopped by"], kept)
    });
    document
}

pub(super) fn summary(curation: &Curation, after: Figures) -> Document {
    let coverage = |figures: Figures| match figures.covered_lines {
        Some(lines) if curation.executable_lines > 0 => {
            format!("{lines} ({:.1}%)", 100.0 * lines as f64 / curation.executable_lines.max(lines) as f64)
        }
        _ => "unknown".to_owned(),
    };
    let row = |name: &str, figure: &dyn Fn(Figures) -> String| {
        [name.into(), figure(curation.before).into(), figure(after).into()]
    };
    let mut document = Document::new();
    document.heading("Summary").table(
        ["", "Before", "After"],
        [
            row("Test cases", &|figures| figures.tests.to_string()),
            row("Covered lines", &coverage),
            row("Suite time, one measured run", &|figures| format!("{:.1} s", figures.seconds)),
        ],
    );
    document.paragraph(format!("{} seeded. {CAVEAT}", plural_as(curation.faults_seeded, "fault was", "faults were")));
    let flaky = Text::from("Flaky tests: ") + Text::some_of(curation.flaky.iter().map(code), 5);
    let untested = Text::from("Code that no test runs: ") + Text::some_of(curation.untested.iter().map(code), 5);
    let other_work = [(flaky, curation.flaky.len()), (untested, curation.untested.len())];
    document.section("Work of another kind", |section| {
        section.list(other_work.into_iter().filter(|(_, count)| *count > 0).map(|(text, _)| text));
    });
    document
}

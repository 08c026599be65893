use crate::engine::analyst::register::day;
use crate::engine::analyst::symptoms::Observation;
use crate::engine::analyst::{BisectOutcome, Bisection, Cause, Fix, GuiltyHunk, Step};
use crate::engine::repo::Commit;
use crate::report::document::{Document, Item, Text, code, message, plural, plural_as, strong, untrusted};

const MAX_HUNKS: usize = 10;
const MAX_LINES: usize = 12;
const MAX_CANDIDATES: usize = 30;

pub fn document(bisection: &Bisection) -> Document {
    let name = code(&bisection.symptom);
    let headline = match &bisection.finding {
        BisectOutcome::Found { culprit, .. } => {
            strong("Found") + ": " + code(culprit.id.short()) + " broke " + name + "."
        }
        BisectOutcome::Ambiguous(commits) if commits.len() == 1 => {
            strong("Ambiguous") + ": " + code(commits[0].id.short()) + " may have broken " + name + "."
        }
        BisectOutcome::Ambiguous(commits) => {
            strong("Ambiguous") + format!(": one of {} broke ", plural(commits.len(), "commit")) + name + "."
        }
        BisectOutcome::NotReproduced(_) => strong("Not reproduced") + ": no commit is blamed for " + name + ".",
    };
    Document::of(|document| _ = document.paragraph(headline).append(evidence(bisection)).gaps(&bisection.gaps))
}

/// The early message that names the commit that bisection found, before Sprag has verified it and located the lines.
pub fn culprit(found: &Commit) -> Document {
    let lead = strong("The search points to") + " " + commit(found);
    Document::saying(lead + ". Sprag is now confirming this commit and looking for the lines to blame.")
}

fn commit(commit: &Commit) -> Text {
    code(commit.id.short())
        + " "
        + untrusted(commit.subject())
        + " ("
        + untrusted(&commit.author)
        + format!(", {})", day(commit.time))
}

/// The body of the report: the failure message, the commit to blame, the hunks that caused the failure, the proposed
/// fix, and a table of the test runs at each commit.
pub(super) fn evidence(bisection: &Bisection) -> Document {
    let mut document = Document::new();
    document.code_block("", bisection.message.lines().take(MAX_LINES).collect::<Vec<_>>().join("\n"));
    match &bisection.finding {
        BisectOutcome::Found { culprit, confidence } => {
            let mut line = strong("Culprit") + ": " + commit(culprit) + ".";
            if bisection.failure_rate < 1.0 {
                let rate = 100.0 * bisection.failure_rate;
                let confidence = (100.0 * confidence).floor().min(99.0);
                line += format!(" From there on about {rate:.0}% of runs fail; the confidence is {confidence}%.");
            }
            if bisection.is_test_backported {
                line += " The test is newer than this commit, so it was copied there.";
            }
            document.paragraph(line).append(cause(&bisection.cause));
        }
        BisectOutcome::Ambiguous(commits) => {
            let more = commits.len().saturating_sub(MAX_CANDIDATES);
            let more = (more > 0).then(|| Text::from(format!("and {more} more")));
            document.paragraph(match commits.len() {
                1 => "The runs point to this commit, but do not prove it:",
                _ => "The runs cannot tell these commits apart:",
            });
            document.list(commits.iter().take(MAX_CANDIDATES).map(commit).chain(more));
        }
        BisectOutcome::NotReproduced(reason) => _ = document.paragraph(message(reason)),
    }
    let summary =
        format!("{}, over a range of {}", plural(bisection.trail.len(), "run"), plural(bisection.commits, "commit"));
    document.fold(format!("Search: {summary}"), |fold| {
        _ = fold.table(["Commit", "Result", "Runs"], trail(&bisection.trail))
    });
    document
}

fn trail(steps: &[Step]) -> Vec<[Text; 3]> {
    let mut rows: Vec<(&Step, usize)> = Vec::new();
    for step in steps {
        match rows
            .iter_mut()
            .find(|(known, _)| (known.commit, result(&known.observation)) == (step.commit, result(&step.observation)))
        {
            Some((_, runs)) => *runs += 1,
            None => rows.push((step, 1)),
        }
    }
    rows.into_iter()
        .map(|(step, runs)| [code(step.commit.short()), result(&step.observation).into(), runs.to_string().into()])
        .collect()
}

pub(super) fn result(observation: &Observation) -> &'static str {
    match observation {
        Observation::Absent => "passed",
        Observation::Present(_) => "failed",
        Observation::Broken(_) => "errored",
        Observation::Unknown(_) => "skipped",
    }
}

fn cause(cause: &Cause) -> Document {
    let mut document = Document::new();
    if !cause.hunks.is_empty() {
        let count = strong("Cause") + format!(": {} of {}", cause.hunks.len(), plural(cause.of_hunks, "hunk"));
        // The fix's diff already shows these lines, so only name them.
        if cause.fix.is_some() {
            document.paragraph(
                count + ", at " + Text::some_of(cause.hunks.iter().map(|at| code(place(at))), MAX_HUNKS) + ".",
            );
        } else {
            document.paragraph(count + ".").list(cause.hunks.iter().take(MAX_HUNKS).map(hunk));
        }
    }
    if let Some(fix) = &cause.fix {
        let warning =
            if fix.edits_tests { " It reverts a change to the tests, which may have been intended." } else { "" };
        document.paragraph(fix_verdict(fix) + warning).code_block("diff", &fix.diff);
    }
    document
}

pub fn fix_verdict(fix: &Fix) -> Text {
    match &fix.breaks[..] {
        _ if fix.is_verified => {
            strong("Verified fix")
                + format!(
                    ": with this patch {}, and no passing test breaks.",
                    plural_as(fix.passing.len(), "test passes", "tests pass")
                )
        }
        [] => strong("Unverified fix") + ": it removes the failure, but the whole suite did not confirm it.",
        broken => {
            strong("No safe fix")
                + ": this removes the failure, but breaks "
                + Text::some_of(broken.iter().map(code), 3)
                + "."
        }
    }
}

pub fn place(hunk: &GuiltyHunk) -> String {
    match hunk.span() {
        (first, last) if first == last => format!("{}:{first}", hunk.file),
        (first, last) => format!("{}:{first}-{last}", hunk.file),
    }
}

fn hunk(hunk: &GuiltyHunk) -> Item {
    let side = |sign: char, text: &str| {
        let shown = text.lines().take(MAX_LINES).map(|line| format!("{sign}{line}\n"));
        shown.chain(text.lines().nth(MAX_LINES).map(|_| " ...\n".to_owned())).collect::<String>()
    };
    let lines = side('-', &hunk.removed) + &side('+', &hunk.added);
    Item::new(code(place(hunk)), Document::of(|body| _ = body.code_block("diff", lines)))
}

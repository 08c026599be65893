//! The results of checks that did not run.

use super::result::shorten;
use super::{CheckResult, Conclusion};
use crate::report::document::{Document, Text, code, message, strong};

/// Replaces a report that GitHub rejected.
pub const REFUSED: &str = "GitHub refused the full report. `sprag review` prints it on a checkout.";

/// The verdict in a few words, then what follows from it.
fn notice(conclusion: Conclusion, verdict: &str, rest: Text) -> CheckResult {
    let line = strong(format!("{verdict}.")) + " " + rest;
    CheckResult::new(conclusion, verdict, &Document::saying(line.clone())).headline(line)
}

/// An error's text, as a sentence.
pub(super) fn sentence(cause: &str) -> Text {
    let cause = shorten(cause.trim().trim_end_matches('.'), 400);
    let mut letters = cause.chars();
    message(letters.next().map(|first| first.to_uppercase().chain(letters).collect::<String>()).unwrap_or_default())
        + "."
}

pub fn skipped(reason: &str) -> CheckResult {
    let why = Text::from("Skipped, since ") + message(shorten(reason, 400)) + ".";
    CheckResult::new(Conclusion::Skipped, "Skipped by the settings", &Document::saying(why.clone())).headline(why)
}

pub fn superseded() -> CheckResult {
    notice(Conclusion::Cancelled, "Superseded", "A newer run has replaced this one.".into())
}

pub fn closed() -> CheckResult {
    notice(Conclusion::Cancelled, "Stopped", "It was closed before the check finished.".into())
}

pub fn first_release() -> CheckResult {
    let remedy = Text::from("To choose a start, comment ") + code("/sprag scope BASE..HEAD") + " on an issue.";
    notice(Conclusion::Neutral, "No earlier release to compare with", remedy)
}

pub fn failed(cause: &str) -> CheckResult {
    let remedy = sentence(cause) + " To try again, press Re-run or comment " + code("/sprag review") + ".";
    notice(Conclusion::ActionRequired, "Sprag could not check this commit", remedy)
}

pub fn cannot_execute(cause: &str) -> CheckResult {
    notice(Conclusion::ActionRequired, "The tests were not run", sentence(cause))
}

pub fn awaits_approval() -> CheckResult {
    let how = Text::from("This code comes from a fork. To run it in the sandbox, comment ")
        + code("/sprag guard")
        + " or press “Run the tests” on the guard's check.";
    CheckResult { awaits_approval: true, ..notice(Conclusion::ActionRequired, "The tests wait for a maintainer", how) }
}

/// The notice for a repository where the guard has never worked, because the tools fail on the base.
pub fn not_set_up(cause: &str, output: &str) -> CheckResult {
    let headline =
        strong("The guard is not set up,") + " so no tests were compared: they do not run on the base branch.";
    let help = Document::of(|help| {
        let last = output.char_indices().nth_back(1_200).map_or(output, |(start, _)| &output[start..]);
        help.paragraph(sentence(cause)).code_block("", last);
        help.paragraph(Text::from("These settings in ") + code(".github/sprag.yml") + " may help:");
        help.list([
            code("guard.setup") + ": the commands that install the dependencies",
            code("guard.timeout") + ": more seconds for a long suite",
            code("guard.source: ci") + ": for a suite that needs services or secrets",
        ]);
        help.paragraph(Text::from("Sprag tries again on each commit, and on ") + code("/sprag guard") + ".");
    });
    let report = Document::of(|report| _ = report.paragraph(headline.clone()).append(help.clone()));
    let result = CheckResult::new(Conclusion::Neutral, "not set up", &report).headline(headline).folded(&help);
    CheckResult { is_not_set_up: true, ..result }
}

//! The guard's report.

mod environment;
mod evidence;
mod failures;
mod findings;
mod headline;
mod history;
mod json;
mod places;
pub(super) mod proofs;
mod recommendations;
mod sarif;
mod sections;

pub use evidence::describe_unrun;
pub use headline::headline;
pub use json::json;
pub(super) use places::blame;
pub use places::{LineComment, annotations, inline_comments};
pub use sarif::sarif;
pub use sections::describe_quarantine;

use super::document::{Document, Item, Text, message, plural};
use crate::engine::analyst::Proof;
use crate::engine::guard::{FindingChanges, GuardReport, Verdict};

/// How many entries of one list are shown. JSON has them all.
#[derive(Clone, Copy)]
struct Room {
    in_detail: usize,
    by_name: usize,
}

const COMMENT: Room = Room { in_detail: 5, by_name: 15 };
const REPORT: Room = Room { in_detail: 20, by_name: 100 };

/// The text below the headline in a pull request's comment. Empty if there is nothing to add.
pub fn summary(report: &GuardReport, proofs: &[Proof]) -> Document {
    let mut document = Document::new();
    failures::blocking(&mut document, report, proofs, COMMENT);
    history::notes(&mut document, report, COMMENT);
    findings::errors(&mut document, report, COMMENT);
    sections::doubts(&mut document, report);
    evidence::rewritten(&mut document, report, COMMENT);
    evidence::unrun_lines(&mut document, report, COMMENT);
    evidence::new_tests(&mut document, report);
    sections::waivers(&mut document, report, COMMENT);
    sections::quarantined(&mut document, report, COMMENT);
    sections::warnings(&mut document, report, COMMENT);
    document
}

/// The first failures that were reproduced, while other tests still run.
pub fn first_failure(report: &GuardReport) -> Document {
    let mut document = Document::saying(first_failure_headline(report));
    failures::blocking(&mut document, report, &[], COMMENT);
    document
}

pub fn first_failure_headline(report: &GuardReport) -> Text {
    headline(report) + " The other tests are still running."
}

/// The whole report, verdict first.
pub fn document(report: &GuardReport) -> Document {
    document_with(report, &[])
}

pub(super) fn document_with(report: &GuardReport, proofs: &[Proof]) -> Document {
    let mut document = Document::new();
    document.paragraph(headline(report));
    document.paragraph(history::sides(report));
    environment::line(&mut document, report);
    sections::counts(&mut document, report);
    failures::blocking(&mut document, report, proofs, REPORT);
    history::notes(&mut document, report, REPORT);
    findings::errors(&mut document, report, REPORT);
    sections::doubts(&mut document, report);
    evidence::rewritten(&mut document, report, REPORT);
    evidence::unrun_lines(&mut document, report, REPORT);
    evidence::new_tests(&mut document, report);
    sections::waivers(&mut document, report, REPORT);
    sections::quarantined(&mut document, report, REPORT);
    document.section("Warnings", |section| {
        sections::warnings(section, report, REPORT);
        findings::warnings(section, report, REPORT);
    });
    document.section("What to do", |section| {
        section.list(recommendations::recommendations(report).iter().map(message));
    });
    document.gaps(report.gaps.iter().filter(|gap| report.doubts.iter().all(|doubt| doubt.gap != **gap)));
    document.section("Details", |section| {
        sections::other_tests(section, report, REPORT);
        findings::resolved(section, report, REPORT);
        sections::files(section, report, REPORT);
        sections::selection(section, report, REPORT);
    });
    document
}

/// The report for a terminal. Its last four lines give the tests, the types, the lint and the verdict.
pub fn text(report: &GuardReport) -> String {
    let (tests, after) = (&report.tests, &report.tests.after);
    let tests = if tests.tools.is_empty() {
        "not run".to_owned()
    } else {
        let regressions = plural(tests.regressions.len(), "regression");
        format!("{} passing, {} failing, {} skipped; {regressions}", after.passed, after.failed, after.skipped)
    };
    let findings = |changes: &FindingChanges| match changes.tools.is_empty() {
        true => "not checked".to_owned(),
        false => format!("{} new, {} resolved", changes.new.len(), changes.resolved.len()),
    };
    format!(
        "{}\nTests:       {tests}\nType errors: {}\nLint issues: {}\nVerdict:     {}\n",
        document(report).terminal(),
        findings(&report.types),
        findings(&report.lint),
        verdict_name(report.verdict())
    )
}

pub(super) fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "pass",
        Verdict::Fail => "fail",
        Verdict::Inconclusive => "inconclusive",
        Verdict::Skipped => "skipped",
    }
}

/// Lists at most `most` entries, and says how many are left out.
fn list_some<T: Into<Item>>(document: &mut Document, mut items: impl Iterator<Item = T>, most: usize) {
    let mut shown: Vec<Item> = items.by_ref().take(most).map(Into::into).collect();
    shown.extend(Some(items.count()).filter(|more| *more > 0).map(|more| format!("and {more} more").into()));
    document.list(shown);
}

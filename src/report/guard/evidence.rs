//! Whether the tests check the change: lines that did not run, tests that were rewritten, and new tests on the base.

use super::{Room, failures, list_some};
use crate::engine::guard::{GuardReport, LineCoverage, RewrittenTest, UnrunLines, UnrunReason};
use crate::report::document::{Document, Text, code, plural, plural_as};
use crate::report::test_names::test_id;

/// "3 of 20 changed lines ran in no test", if any did not run.
pub(super) fn unrun_share(coverage: &LineCoverage) -> Option<String> {
    let unrun = coverage.executable - coverage.run;
    let has_failing = coverage.unrun.iter().any(|stretch| stretch.reason == UnrunReason::FailingTests);
    let test = if has_failing { "passing test" } else { "test" };
    (unrun > 0).then(|| format!("{unrun} of {} ran in no {test}", plural(coverage.executable, "changed line")))
}

/// Why none of the changed lines ran.
pub(super) fn why_unchecked(coverage: &LineCoverage) -> String {
    let lines = if coverage.executable == 1 {
        "the changed line".into()
    } else {
        format!("the {} changed lines", coverage.executable)
    };
    let is_all = |reason| coverage.unrun.iter().all(|stretch| stretch.reason == reason);
    if is_all(UnrunReason::SkippedTests) {
        format!("the tests that reach {lines} are skipped")
    } else if is_all(UnrunReason::FailingTests) {
        format!("only failing tests reach {lines}")
    } else {
        format!("no passing test runs {lines}")
    }
}

/// The message of a stretch's annotation.
pub fn describe_unrun(stretch: &UnrunLines) -> String {
    let lines = if stretch.lines.len() == 1 { "this line" } else { "these lines" };
    match stretch.reason {
        UnrunReason::NoTest => format!("No test runs {lines}."),
        UnrunReason::FailingTests => format!("Only failing tests reach {lines}."),
        UnrunReason::SkippedTests => format!("No test runs {lines}. Tests that reach this code are skipped."),
    }
}

pub(super) fn unrun_lines(document: &mut Document, report: &GuardReport, room: Room) {
    let Some(coverage) = report.lines_to_report().filter(|coverage| !coverage.unrun.is_empty()) else { return };
    let range = |stretch: &UnrunLines| match stretch.lines.len() {
        1 => stretch.lines.start.to_string(),
        _ => format!("{}-{}", stretch.lines.start, stretch.lines.end - 1),
    };
    let files = coverage.unrun.chunk_by(|a, b| a.file == b.file).map(|stretches| {
        let ranges = Text::some_of(stretches.iter().map(|stretch| Text::from(range(stretch))), room.by_name);
        let noun = if stretches.len() == 1 && stretches[0].lines.len() == 1 { ", line " } else { ", lines " };
        code(&stretches[0].file) + noun + ranges
    });
    document.section("Changed lines that no passing test ran", |section| list_some(section, files, room.in_detail));
}

pub(super) fn rewritten(document: &mut Document, report: &GuardReport, room: Room) {
    let tests = &report.tests;
    let open: Vec<&RewrittenTest> = tests.rewritten.iter().filter(|test| test.waiver.is_none()).collect();
    let is_same_finding = |a: &&RewrittenTest, b: &&RewrittenTest| {
        a.label == b.label
            && a.is_lost == b.is_lost
            && (a.message == b.message || a.id.definition() == b.id.definition())
    };
    let items = open.chunk_by(is_same_finding).map(|group| {
        let test = group[0];
        let more = if group.len() > 1 { format!(" and {} more", group.len() - 1) } else { String::new() };
        let label = test.label.as_ref().map(|label| Text::from(" (") + code(label) + ")").unwrap_or_default();
        let how = if test.is_lost { ": no longer run, and would fail with " } else { ": the old version fails with " };
        let message = failures::short_message(&test.message);
        test_id(&test.id) + more + label + how + code(message.split_whitespace().take(40).collect::<Vec<_>>().join(" "))
    });
    document.section("Behaviour changed on purpose?", |section| list_some(section, items, room.in_detail));
    if !tests.use_old_names.is_empty() {
        let count = plural_as(tests.use_old_names.len(), "test was", "tests were");
        document.paragraph(format!("{count} updated for a name that was renamed or moved."));
    }
}

pub(super) fn new_tests(document: &mut Document, report: &GuardReport) {
    let added = &report.tests.added;
    let failing = added.iter().filter(|test| test.fails_on_base == Some(true)).count();
    if report.tests.none_needs_the_change {
        document.paragraph("No added or edited test fails without this change.");
    } else if failing > 0 {
        let verb = if failing == 1 { "fails" } else { "fail" };
        document.paragraph(format!("{failing} of {} {verb} without this change.", plural(added.len(), "new test")));
    }
}

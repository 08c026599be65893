use super::evidence;
use super::failures::place;
use crate::engine::guard::{Evidence, FailedTest, GuardReport, Suspect, TestChanges, Verdict};
use crate::report::document::{Text, code, message, plural, plural_as, strong};

/// The verdict and what to do, in one line.
pub fn headline(report: &GuardReport) -> Text {
    let unrun = report.lines_to_report().and_then(evidence::unrun_share);
    let lead = match report.verdict() {
        Verdict::Fail if what_fails(report).is_empty() => {
            strong("Too little of this change is tested") + ": " + unrun.unwrap_or_default()
        }
        Verdict::Fail => match common_suspect(report) {
            Some(suspect) => strong(what_fails(report)) + ": the suspect is " + place(suspect),
            None => strong(what_fails(report)),
        },
        Verdict::Inconclusive => return strong("Inconclusive.") + " " + message(&report.doubts[0].gap.message),
        Verdict::Skipped => {
            return strong("Nothing was checked") + ": there is no test runner, type checker or linter to run.";
        }
        Verdict::Pass if report.is_reached_only_by_failing_tests => {
            strong("No new failures, but only tests that already fail reach this change")
        }
        Verdict::Pass if report.is_unchecked() => {
            let cause = report.lines_to_report().map(evidence::why_unchecked);
            strong("No test checks this change") + ": " + cause.unwrap_or_default()
        }
        Verdict::Pass if report.tests.after.total() == 0 => strong("No new errors") + ", but no tests ran",
        Verdict::Pass => {
            let is_waived = report.tests.regressions.iter().chain(&report.tests.new_failures).next().is_some();
            let words =
                if is_waived || !report.tests.quarantined.is_empty() { "Nothing else broke" } else { "No regressions" };
            match unrun {
                Some(unrun) => strong(words) + ", but " + unrun,
                None => strong(words) + ": " + what_passes(&report.tests),
            }
        }
    };
    match asides(report).join(", ") {
        asides if asides.is_empty() => lead + ".",
        asides => lead + "; " + asides + ".",
    }
}

fn what_passes(tests: &TestChanges) -> Text {
    let has_only_commands = tests.opaque_commands == tests.after.total() && tests.after.passed == tests.after.total();
    match &tests.tools[..] {
        [command] if has_only_commands => code(command) + " passes, judged by its exit status",
        _ => plural_as(tests.after.passed, "test passes", "tests pass").into(),
    }
}

/// The top suspect, if there are several unwaived regressions and all of them have the same one. The evidence must be
/// at least `Reached`: it is not enough that the line changed.
fn common_suspect(report: &GuardReport) -> Option<&Suspect> {
    let open: Vec<&FailedTest> = report.tests.regressions.iter().filter(|test| test.waiver.is_none()).collect();
    let [first, _, ..] = open[..] else { return None };
    let common = first.suspects.first()?;
    let is_common =
        |own: &Suspect| own.file == common.file && own.line == common.line && own.evidence >= Evidence::Reached;
    open.iter().all(|test| test.suspects.first().is_some_and(is_common)).then_some(common)
}

/// Counts the problems that fail the guard, in words. Empty if the only problem is too few tested lines.
fn what_fails(report: &GuardReport) -> String {
    let tests = &report.tests;
    let open = |failures: &[FailedTest]| failures.iter().filter(|test| test.waiver.is_none()).count();
    let counts = [
        (open(&tests.regressions), "regression"),
        (open(&tests.new_failures), "failing new test"),
        (tests.blocking_losses().count(), "lost protected test"),
        (tests.blocking_rewrites().count(), "rewritten protected test"),
        (tests.silenced.len(), "silenced test suite"),
        (report.types.errors().count(), "new type error"),
        (report.lint.errors().count(), "new lint error"),
    ];
    let verb = if counts.iter().map(|(count, _)| count).sum::<usize>() == 1 { "needs" } else { "need" };
    let mut parts: Vec<String> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| plural(*count, noun)).collect();
    let Some(last) = parts.pop() else { return String::new() };
    if parts.is_empty() { format!("{last} {verb} you") } else { format!("{} and {last} {verb} you", parts.join(", ")) }
}

fn asides(report: &GuardReport) -> Vec<String> {
    let tests = &report.tests;
    let accepted = tests.regressions.iter().chain(&tests.new_failures).filter(|test| test.waiver.is_some()).count();
    let altered = tests.rewritten.iter().filter(|test| test.label.is_none() && test.waiver.is_none()).count();
    let counts = [
        (accepted, "failure is accepted", "failures are accepted"),
        (tests.quarantined.len(), "quarantined test fails", "quarantined tests fail"),
        (altered, "old test would fail", "old tests would fail"),
        (tests.pre_existing.len(), "failure was there before", "failures were there before"),
        (tests.flaky.len(), "test is flaky", "tests are flaky"),
        (tests.improved.len(), "test is fixed", "tests are fixed"),
    ];
    counts.iter().filter(|(count, ..)| *count > 0).map(|(count, one, many)| plural_as(*count, one, many)).collect()
}

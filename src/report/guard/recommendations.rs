use crate::engine::guard::{FileSummary, GuardReport, Verdict};

const MAX_NAMED: usize = 8;

/// What to do, most urgent first. Names from the repository are in backticks. Never suggests changing a test.
pub(super) fn recommendations(report: &GuardReport) -> Vec<String> {
    let tests = &report.tests;
    let mut advice = Vec::new();
    let if_commands = |words| if report.takes_no_commands { "" } else { words };
    let or_accept = if_commands(", or have a maintainer comment `/sprag accept TEST REASON`");
    if let Some(first) = tests.regressions.iter().find(|test| test.waiver.is_none()) {
        let start = first.suspects.first().map_or(String::new(), |suspect| match suspect.line {
            Some(line) => format!(", starting at `{}:{line}`", suspect.file),
            None => format!(", starting at `{}`", suspect.file),
        });
        let waiver =
            " If a break is intended, a maintainer can comment `/sprag accept TEST REASON` on the pull request.";
        advice.push(format!("Fix the code so that these tests pass again{start}.{}", if_commands(waiver)));
    }
    if tests.new_failures.iter().any(|test| test.waiver.is_none()) {
        advice.push("Make the code do what the new tests expect.".into());
    }
    if tests.blocking_losses().next().is_some() {
        advice.push(format!("Bring the protected tests back{or_accept}."));
    }
    if tests.blocking_rewrites().next().is_some() {
        advice.push(format!("Keep the behaviour that the protected tests expected{or_accept}."));
    }
    if let Some(lines) = report.lines_to_report().filter(|lines| lines.is_below_required_share()) {
        let share = 100.0 * lines.required_share.unwrap_or_default();
        advice.push(format!(
            "Add tests until they run {share:.0}% of the changed lines, as `guard.require_tested` asks."
        ));
    }
    if !tests.silenced.is_empty() {
        advice.push("Find out why the tests no longer run: a filter, a hook or the runner's settings.".into());
    }
    for (changes, noun) in [(&report.types, "new type error"), (&report.lint, "new lint error")] {
        let count = changes.errors().count();
        advice.extend((count > 0).then(|| format!("Fix the {noun}{}.", if count > 1 { "s" } else { "" })));
    }
    if report.base_obstacle().is_some() {
        advice.push(
            "Get the tools working on the base branch. Check `guard.setup`, `guard.env` and `guard.timeout`.".into(),
        );
    } else if report.is_from_ci && !report.doubts.is_empty() {
        advice.push("Have CI upload the missing results. The guard checks again when they arrive.".into());
    } else if !report.doubts.is_empty() {
        advice.push("Fix the problem that stopped the tools, and run the guard again.".into());
    }
    if tests.flaky.iter().any(|test| test.rate.is_some()) {
        advice.push("Find out why the new or edited tests fail now and then, before they are merged.".into());
    }
    if tests.flaky.iter().any(|test| test.is_only_on_head && test.rate.is_none()) {
        advice.push(
            "Look for a race or shared state that the change introduces: some tests are flaky only on the head.".into(),
        );
    }
    if report.is_reached_only_by_failing_tests {
        advice.push("Fix the failures that were there before; until then no test checks this change.".into());
    }
    // Measured line coverage takes precedence over the symbol graph, which misses calls that are not visible in the
    // source.
    let may_be_unrun = |file: &&FileSummary| {
        let lines = report.lines_to_report().filter(|lines| !lines.is_partial);
        lines.is_none_or(|lines| lines.unrun.iter().any(|stretch| stretch.file == file.path))
    };
    let untested: Vec<_> = report.files.iter().filter(may_be_unrun).flat_map(|file| &file.untested).collect();
    if report.verdict() == Verdict::Pass && !untested.is_empty() {
        let mut names: Vec<String> =
            untested.iter().take(MAX_NAMED).map(|(name, place)| format!("`{name}` (`{place}`)")).collect();
        names.extend((untested.len() > MAX_NAMED).then(|| format!("{} more", untested.len() - MAX_NAMED)));
        advice.push(format!("Add tests for changed code that no test reaches: {}.", names.join(", ")));
    }
    advice
}

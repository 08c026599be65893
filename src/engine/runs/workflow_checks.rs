//! Runs a workflow's further checks beside a unit's tests. Each is a step, judged by its exit status.

use super::Unit;
use super::preparation::{step_command, variables_in};
use super::workflow_test::result_of;
use crate::engine::model::TestId;
use crate::engine::model::test_run::{Outcome, STEPS, TestResult, TestRun};
use crate::engine::plan::{Step, StepKind};
use crate::engine::tools::executor::Ending;
use crate::engine::tools::{Chosen, Runner, ToolContext, ToolError};

impl Unit<'_> {
    fn workflow_checks(&self) -> impl Iterator<Item = (TestId, &Step)> {
        let checks = self.plan.steps.iter().filter(|step| step.kind == StepKind::Check);
        checks.map(|step| (TestId::new(step.file(), vec![STEPS.to_owned()], step.first_line()), step))
    }

    /// The further check of the workflow that has this id.
    pub fn workflow_check(&self, id: &TestId) -> Option<&Step> {
        self.workflow_checks().find(|(own, _)| own == id).map(|(_, step)| step)
    }

    /// A shell command for a user to run these tests from the repository's root.
    pub fn command_line(&self, chosen: &[Chosen]) -> Option<String> {
        match chosen.first().and_then(|test| self.workflow_check(test.id)) {
            Some(check) => Some(self.package.at(&check.shell.folder).in_root(&check.script())),
            None => Some(self.runner?.command_line(&self.package, chosen)),
        }
    }
}

/// Call this before the tests, so that the checks do not see what the tests leave behind.
pub(super) fn run_checks(
    unit: &Unit,
    context: &ToolContext,
    chosen: Option<&[Chosen]>,
) -> Result<Vec<TestResult>, ToolError> {
    let is_wanted = |id: &TestId| context.mode.runs_steps || chosen.into_iter().flatten().any(|test| test.id == id);
    let checks = unit.workflow_checks().filter(|(id, _)| is_wanted(id));
    checks.map(|(id, step)| run_check(context, id, step)).collect()
}

/// Runs those of the chosen tests that are not checks.
pub(super) fn run_tests(
    unit: &Unit,
    runner: &dyn Runner,
    context: &ToolContext,
    chosen: Option<&[Chosen]>,
) -> Result<TestRun, ToolError> {
    let is_test = |test: &Chosen| unit.workflow_check(test.id).is_none();
    let tests: Option<Vec<Chosen>> = chosen.map(|chosen| chosen.iter().copied().filter(is_test).collect());
    let has_only_checks = chosen.is_some_and(|chosen| !chosen.is_empty() && !chosen.iter().any(is_test));
    if has_only_checks { Ok(TestRun::default()) } else { runner.run(context, tests.as_deref()) }
}

/// Runs one check. If it cannot finish, it is marked as skipped and reported as a gap, so that the test results are not
/// lost.
fn run_check(context: &ToolContext, id: TestId, step: &Step) -> Result<TestResult, ToolError> {
    let command = step_command(step).within(&variables_in(context.workspace, &step.shell.variables));
    match context.run_to_exit(command) {
        Ok(finished) => Ok(result_of(id, &finished)),
        Err(error @ (ToolError::Executor(_) | ToolError::Stopped { ending: Ending::Cancelled, .. })) => Err(error),
        Err(_) => Ok(TestResult::new(id, Outcome::Skipped)),
    }
}

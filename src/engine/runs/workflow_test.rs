//! A workflow's test step with no known runner: one test, judged by its exit status.

use crate::engine::model::TestId;
use crate::engine::model::test_run::{Failure, Outcome, TestResult, TestRun};
use crate::engine::plan::Step;
use crate::engine::tools::executor::{Finished, Watch};
use crate::engine::tools::{Chosen, Package, PartialRun, Runner, Tool, ToolContext, ToolError};

use super::preparation::{step_command, variables_in};

pub(super) struct WorkflowTest(pub Step);

impl Tool for WorkflowTest {
    fn name(&self) -> &str {
        self.0.first_line()
    }

    fn program(&self) -> &str {
        "bash"
    }

    fn detect(&self, package: &Package) -> bool {
        package.files().next().is_some()
    }
}

impl Runner for WorkflowTest {
    fn run(&self, context: &ToolContext, _: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
        let mut own = variables_in(context.workspace, &self.0.shell.variables);
        own.variables.retain(|name, _| !context.environment.variables.contains_key(name));
        let finished = context.run(step_command(&self.0).within(&own).watched(Watch::default()))?;
        let result = result_of(TestId::new(self.0.file(), Vec::new(), self.name()), &finished);
        Ok(TestRun { results: vec![result], ..TestRun::default() })
    }

    fn partial_run(&self, _: &ToolContext) -> Option<PartialRun> {
        None
    }

    fn can_isolate(&self) -> bool {
        false
    }

    fn is_opaque(&self) -> bool {
        true
    }

    fn command_line(&self, package: &Package, _: &[Chosen]) -> String {
        package.in_root(&self.0.script())
    }
}

pub(super) fn result_of(id: TestId, finished: &Finished) -> TestResult {
    let mut result = TestResult::new(id, Outcome::Passed);
    result.seconds = finished.duration.as_secs_f64();
    if !finished.succeeded() {
        let message = format!("It {}.\n{}", finished.ending, finished.lines_around_error());
        result.outcome = Outcome::Failed;
        result.failure = Some(Failure::new(&message, &finished.last_lines(200)));
    }
    result
}

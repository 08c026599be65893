//! Any other `test` script: one test, judged by its exit status.

use serde::de::IgnoredAny;

use super::launch::preload_assignment;
use super::manifest::Manifest;
use super::script::fans_out;
use super::{lines, steps};
use crate::engine::model::TestId;
use crate::engine::model::test_run::{Outcome, TestResult, TestRun};
use crate::engine::tools::executor::{Command, Watch};
use crate::engine::tools::{Chosen, Package, PartialRun, Runner, Tool, ToolContext, ToolError};

pub(super) struct TestScript;

impl TestScript {
    fn id(&self, context: &ToolContext) -> TestId {
        TestId::new(context.package.path("package.json"), Vec::new(), self.name())
    }
}

impl Tool for TestScript {
    fn name(&self) -> &str {
        "npm test"
    }

    fn program(&self) -> &str {
        "npm"
    }

    fn detect(&self, package: &Package) -> bool {
        let steps = Manifest::of(package).test_steps();
        let is_placeholder = steps.iter().all(|step| ["echo", "exit", "true", ":"].contains(&step.words[0].as_str()));
        let is_left_to_others = !package.nested.is_empty() && steps.iter().any(|step| fans_out(&step.words))
            || super::vitest::is_run_from_above(package);
        // If the manifest is broken, run npm anyway, so that its error gets reported.
        let is_broken = |text: String| text.contains("\"test\"") && serde_json::from_str::<IgnoredAny>(&text).is_err();
        (!is_placeholder && !is_left_to_others) || package.text("package.json").is_some_and(is_broken)
    }
}

impl Runner for TestScript {
    fn run(&self, context: &ToolContext, _: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
        let npm = match lines::preload(context) {
            Some(file) => Command::shell(&format!("{} npm test", preload_assignment(file))),
            None => Command::new("npm").arg("test"),
        };
        let npm = npm.env("npm_config_update_notifier", false);
        let finished = context.run(npm.watched(Watch::default()))?;
        Ok(TestRun { results: vec![steps::result(self.id(context), &finished)], ..TestRun::default() })
    }

    fn partial_run(&self, context: &ToolContext) -> Option<PartialRun> {
        Some(PartialRun { running: vec![TestResult::new(self.id(context), Outcome::Errored)], ..PartialRun::default() })
    }

    fn is_opaque(&self) -> bool {
        true
    }

    fn needs_browser(&self, package: &Package) -> bool {
        Manifest::of(package).test_steps().iter().any(|step| steps::BROWSER_RUNNERS.contains(&step.program()))
    }

    fn command_line(&self, package: &Package, _: &[Chosen]) -> String {
        package.shell_line(&["npm", "test"])
    }
}

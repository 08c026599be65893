//! One run of a `test` script: its runners and its other steps, in the script's order.

use super::coverage_gate;
use super::known::KnownRunner;
use super::launch::{Coverage, Launch};
use super::manifest::Manifest;
use super::script::Step;
use super::steps::{self, OtherStep, OtherSteps, Role};
use crate::engine::model::test_run::{COVERAGE_THRESHOLD, Failure, Outcome, TestResult, TestRun};
use crate::engine::tools::executor::Command;
use crate::engine::tools::{Chosen, ToolContext, ToolError};

pub(super) struct ScriptRun<'a> {
    runner: &'a KnownRunner,
    context: &'a ToolContext<'a>,
    steps: Vec<Step>,
    /// `None` for all.
    tests: Option<Vec<Chosen<'a>>>,
    chosen_steps: Vec<&'a str>,
    run: TestRun,
}

impl<'a> ScriptRun<'a> {
    pub fn new(runner: &'a KnownRunner, context: &'a ToolContext<'a>, chosen: Option<&[Chosen<'a>]>) -> Self {
        let chosen_steps = chosen.into_iter().flatten().filter(|test| test.id.is_step());
        Self {
            runner,
            context,
            steps: Manifest::of(context.package).test_steps(),
            tests: chosen.map(|chosen| chosen.iter().copied().filter(|test| !test.id.is_step()).collect()),
            chosen_steps: chosen_steps.map(|step| step.id.name.as_str()).collect(),
            run: TestRun::default(),
        }
    }

    pub fn run(mut self) -> Result<TestRun, ToolError> {
        let context = self.context;
        if self.chosen_steps.contains(&COVERAGE_THRESHOLD) {
            self.tests = None;
        }
        let has_threshold = self.is_wanted(COVERAGE_THRESHOLD) && coverage_gate::exists(context.package, &self.steps);
        let mut launches = self.runner.launches(context.package, &self.steps, Coverage::Kept);
        let measures =
            has_threshold && self.tests.is_none() && launches.iter().all(|launch| launch.is_installed(context));
        if !measures {
            launches = self.runner.launches(context.package, &self.steps, Coverage::Dropped);
        }

        let mut others = OtherSteps::of(context.package, &self.steps).to_run.into_iter().peekable();
        for launch in launches {
            while let Some(step) = others.next_if(|step| step.place < launch.place) {
                self.run_step(&step)?;
            }
            self.run_tests(launch)?;
        }
        if has_threshold {
            let threshold = self.judge_threshold(measures)?;
            self.run.results.push(threshold);
        }
        // No test needs the steps that are left.
        for step in others {
            if self.is_wanted(&step.name()) {
                self.run_step(&step)?;
            }
        }
        Ok(self.run)
    }

    fn is_wanted(&self, step: &str) -> bool {
        self.context.mode.runs_steps || self.chosen_steps.contains(&step)
    }

    fn run_tests(&mut self, mut launch: Launch) -> Result<(), ToolError> {
        if self.tests.as_ref().is_some_and(Vec::is_empty) && !self.chosen_steps.is_empty() {
            return Ok(());
        }
        if launch.runner.name == self.runner.name {
            launch.attach(&self.context.runner_options);
        }
        self.run.merge((launch.runner.run)(self.context, &launch, self.tests.as_deref())?);
        Ok(())
    }

    /// The tests still run if a step fails.
    fn run_step(&mut self, step: &OtherStep) -> Result<(), ToolError> {
        let name = step.name();
        let result = match step.role {
            Role::Check if !self.is_wanted(&name) => return Ok(()),
            Role::Check => step.run(self.context)?,
            Role::Setup if self.chosen_steps.contains(&name.as_str()) => self.run_and_remember(step)?,
            Role::Setup => match self.remembered(step) {
                Some(result) => result,
                None => self.run_and_remember(step)?,
            },
        };
        if self.is_wanted(&name) {
            self.run.results.push(result);
        }
        Ok(())
    }

    /// Where this checkout keeps the result of a step that runs only once.
    fn memo(&self, step: &OtherStep) -> std::path::PathBuf {
        let folder = self.context.workspace.tool_folder().join("prepared").join(self.context.package.root.as_str());
        folder.join(format!(".step-{}", step.place))
    }

    fn remembered(&self, step: &OtherStep) -> Option<TestResult> {
        serde_json::from_str(&self.context.workspace.text(&self.memo(step))?).ok()
    }

    fn run_and_remember(&self, step: &OtherStep) -> Result<TestResult, ToolError> {
        let result = step.run(self.context)?;
        let json = serde_json::to_vec(&result).expect("a result has a JSON form");
        self.context.workspace.write(&self.memo(step), &json)?;
        Ok(result)
    }

    /// The runner's exit status reflects the threshold only if nothing else failed.
    fn judge_threshold(&self, was_measured: bool) -> Result<TestResult, ToolError> {
        let id = steps::id(self.context.package, COVERAGE_THRESHOLD);
        let run = &self.run;
        let has_failing_test = run.results.iter().any(|test| test.outcome.is_failure() && !test.id.is_step());
        let has_trouble = run.has_stray_error || run.cut_short.is_some() || !run.load_failures.is_empty();
        if !was_measured || has_failing_test || has_trouble {
            return Ok(TestResult::new(id, Outcome::Skipped));
        }
        if self.context.take_complaint().is_some() {
            let output = self.context.last_failed_run().map(|finished| finished.last_lines(40)).unwrap_or_default();
            let is_about_threshold = |line: &&str| line.contains("threshold") || line.contains("ERROR: incomplete");
            let about_threshold: Vec<&str> = output.lines().filter(is_about_threshold).collect();
            let message = if about_threshold.is_empty() { output.clone() } else { about_threshold.join("\n") };
            let failure = Some(Failure::new(&message, &output));
            return Ok(TestResult { failure, ..TestResult::new(id, Outcome::Failed) });
        }
        let checks = coverage_gate::later_checks(&self.steps);
        if checks.is_empty() {
            return Ok(TestResult::new(id, Outcome::Passed));
        }
        Ok(steps::result(id, &self.context.run_to_exit(Command::shell(&checks.join(" && ")))?))
    }
}

//! Gives each unit its plan.

use std::sync::Arc;

use super::recipe_choice::Choice;
use super::workflow_test::WorkflowTest;
use super::{RunContext, RunError, Unit};
use crate::engine::index::Index;
use crate::engine::model::{CacheKey, Cancellation, Gap, Progress};
use crate::engine::plan::{LintScope, Planner, Sources, Step, plan_inputs};
use crate::engine::repo::Snapshot;
use crate::engine::tools::conventions::TestArguments;
use crate::engine::tools::package::shell_words;
use crate::engine::tools::{CheckKind, Ecosystem, Package};
use crate::engine::wording::EnvironmentGap;

/// Raise this whenever the same files would give another plan.
const PLAN_VERSION: u32 = 4;

/// The commit that decides what counts as the tests, for all commits of a job.
pub(super) struct Base {
    snapshot: Snapshot,
    sources: Sources,
    workflow_tests: Vec<WorkflowTest>,
}

/// The planners of a commit and of the base.
pub(super) struct Planners<'a> {
    own: Planner<'a>,
    of_base: Planner<'a>,
}

impl Planners<'_> {
    /// The test arguments of the base's workflow, plus any targets that this commit's workflow adds. A change may add
    /// tests to the run, but may not remove any.
    pub fn test_arguments(&self, ecosystem: Ecosystem, package: &Package) -> TestArguments {
        let mut arguments = self.of_base.test_arguments(ecosystem, package);
        let own = self.own.test_arguments(ecosystem, package);
        if own.runner == arguments.runner {
            arguments.include_targets(&own);
        }
        arguments
    }
}

/// Whether the package's test script needs a browser, so that it cannot pass here, and the workflow tests the package
/// with this step instead.
fn replaces_script(step: &Step, unit: &Unit) -> bool {
    let needs_browser = unit.runner.is_some_and(|runner| runner.needs_browser(&unit.package));
    needs_browser && unit.package.arguments.lines.is_empty() && step.shell.folder == unit.package.root
}

impl<'a> RunContext<'a> {
    /// Sets this commit of the base branch as the job's base, and chooses between the workflow's recipe and automatic
    /// detection. If no choice is cached for the current manifests, it runs the tests to see which works better, and
    /// caches the results.
    pub fn choose_recipe(&self, index: &Index) -> Result<(), RunError> {
        let snapshot = index.snapshot();
        if self.base.get().is_some() {
            return Ok(());
        }
        let mut sources = self.allowed_sources(self.executor.is_isolated());
        if sources == Sources::Workflows && !snapshot.under(".github/workflows").is_empty() {
            sources = match self.known_choice(snapshot) {
                Some(choice) => choice.sources,
                None => self.try_recipes(index)?,
            };
        }
        self.base.get_or_init(|| self.new_base(snapshot, sources));
        Ok(())
    }

    /// A copy of this context that plans as if bubblewrap were available. It is only for showing a commit's plan, and
    /// must not be used to run anything.
    pub fn preview(&self, snapshot: &Snapshot) -> Self {
        self.with_sources(snapshot, self.known_sources(snapshot, true))
    }

    /// The same context for a part of the job that can be cancelled alone. Call it after [`Self::choose_recipe`].
    pub fn for_part<'p>(&self, progress: &'p dyn Progress, cancellation: &'p Cancellation) -> RunContext<'p>
    where
        'a: 'p,
    {
        let mut part = RunContext::new(self.setup.clone(), self.executor, self.cache, progress, cancellation);
        part.installing = self.installing.clone();
        part.trial_runs = self.trial_runs.clone();
        if let Some(base) = self.base.get() {
            part.base.get_or_init(|| self.new_base(&base.snapshot, base.sources));
        }
        part
    }

    /// Whether the commit has a plan that can be carried out only under bubblewrap.
    pub fn needs_isolation(&self, snapshot: &Snapshot) -> bool {
        let isolated = self.with_sources(snapshot, self.allowed_sources(true));
        isolated.units(snapshot).iter().any(|unit| unit.plan.needs_isolation())
    }

    /// Reports the problems in a commit's workflows and, if Sprag does not follow the workflows, the reason.
    pub fn plan_gaps(&self, snapshot: &Snapshot) -> Vec<Gap> {
        let base = self.base(snapshot);
        let mut gaps = Planner::new(snapshot, &self.setup.plan, base.sources).gaps().to_vec();
        if base.sources == Sources::ComposeFiles {
            let problem = self.known_choice(&base.snapshot).and_then(|choice| choice.workflow_problem);
            gaps.push(EnvironmentGap::DetectionPassesMore { problem: problem.as_ref() }.into());
        } else if base.sources == Sources::VersionFiles && self.needs_isolation(snapshot) {
            gaps.push(EnvironmentGap::NoIsolation.into());
        }
        gaps
    }

    /// The paths that a commit's workflows check with this linter, if they use it. The workflows are only read, so no
    /// sandbox is needed.
    pub fn lint_scope(&self, linter: &str, snapshot: &Snapshot) -> Option<LintScope> {
        Planner::new(snapshot, &self.setup.plan, self.allowed_sources(true)).lint_scope(linter, snapshot)
    }

    pub(super) fn planners(&self, snapshot: &Snapshot) -> Planners<'_> {
        let base = self.base(snapshot);
        self.planners_for(snapshot, &base.snapshot, base.sources)
    }

    fn planners_for(&self, snapshot: &Snapshot, base: &Snapshot, sources: Sources) -> Planners<'_> {
        let [own, of_base] = [snapshot, base].map(|snapshot| Planner::new(snapshot, &self.setup.plan, sources));
        Planners { own, of_base }
    }

    /// Adds the workflow's test steps as units, and gives every unit its plan.
    pub(super) fn add_plans<'s>(&'s self, snapshot: &Snapshot, planners: &Planners, units: &mut Vec<Unit<'s>>) {
        let base = self.base(snapshot);
        let mut replaced = Vec::new();
        for unit in units.iter_mut() {
            if base.workflow_tests.iter().any(|test| replaces_script(&test.0, unit)) {
                replaced.extend(unit.runner.take().map(|script| (unit.package.root.clone(), script.name())));
            }
        }
        units.retain(|unit| unit.runner.is_some() || !unit.checkers.is_empty());
        for (place, test) in base.workflow_tests.iter().enumerate() {
            units.extend(Unit::of_workflow_test(self.custom_tools.len() + place, test, snapshot));
        }
        let Planners { own, of_base } = planners;
        for unit in units {
            let ecosystems: Vec<Ecosystem> = unit.installs.iter().map(|(ecosystem, _)| *ecosystem).collect();
            let mut plan = own.plan(&ecosystems, &unit.package);
            own.apply_service_settings(&mut plan, &self.setup.variables);
            if self.setup.install.is_some() {
                plan.steps.clear();
            }
            plan.left_out.retain(|at| !base.workflow_tests.iter().any(|test| test.0.command.contains(&at.command)));
            // A workflow test is judged only by its exit status, so a change could disable it by setting a variable.
            // Use the base's variables to prevent that.
            let is_own = |test: &&WorkflowTest| unit.runner.is_some_and(|runner| std::ptr::addr_eq(runner, *test));
            if let Some(test) = base.workflow_tests.iter().find(is_own) {
                plan.variables.clone_from(&test.0.shell.variables);
                for (_, script) in replaced.iter().filter(|(root, _)| *root == unit.package.root) {
                    plan.gaps.push(EnvironmentGap::ScriptNeedsBrowser { script }.into());
                }
            }
            if let Some(ecosystem) = unit.ecosystem().filter(|_| unit.runner.is_some() && !self.has_own_commands()) {
                let checkers: Vec<&str> = unit.checkers.iter().map(|checker| checker.name()).collect();
                for check in of_base.further_checks(ecosystem, &unit.package, &checkers) {
                    plan.left_out.retain(|at| at.command != check.written_as);
                    plan.steps.push(check.step);
                }
            }
            unit.plan = Arc::new(plan);
        }
    }

    /// Whether the settings have custom install or check commands, which take precedence over the workflow's checks.
    fn has_own_commands(&self) -> bool {
        let kinds = [CheckKind::Lint, CheckKind::Types];
        self.setup.install.is_some() || kinds.into_iter().any(|kind| self.setup.commands(Some(kind)).is_some())
    }

    /// The job's base. If [`Self::choose_recipe`] has not set it, the first snapshot passed here becomes the base.
    fn base(&self, snapshot: &Snapshot) -> &Base {
        self.base.get_or_init(|| self.new_base(snapshot, self.known_sources(snapshot, self.executor.is_isolated())))
    }

    fn new_base(&self, snapshot: &Snapshot, sources: Sources) -> Base {
        let planners = self.planners_for(snapshot, snapshot, sources);
        let mut steps = planners.own.unknown_tests();
        if !steps.is_empty() {
            // Drop the steps that a detected runner covers, since results per test are better than a single exit
            // status.
            let units = self.units_without_plans(snapshot, &planners);
            let is_tested =
                |unit: &&Unit| unit.runner.is_some() && !steps.iter().any(|step| replaces_script(step, unit));
            let tested: Vec<_> = units.iter().filter(is_tested).map(|unit| &unit.package).collect();
            steps.retain(|step| {
                let folder = &step.shell.folder;
                self.setup.tests.is_none()
                    && !tested.iter().any(|at| at.owns(folder) || at.root.is_under(folder.as_str()))
            });
        }
        // A working folder that the build creates is not a package in the commit, so start the step at the root and
        // `cd` into the folder.
        for step in steps.iter_mut().filter(|step| snapshot.under(step.shell.folder.as_str()).is_empty()) {
            let folder = std::mem::take(&mut step.shell.folder);
            step.shell.prelude.insert(0, format!("cd {}", shell_words(&[folder.as_str()])));
        }
        Base { snapshot: snapshot.clone(), sources, workflow_tests: steps.into_iter().map(WorkflowTest).collect() }
    }

    pub(super) fn with_sources(&self, snapshot: &Snapshot, sources: Sources) -> RunContext<'a> {
        let mut run_context =
            RunContext::new(self.setup.clone(), self.executor, self.cache, self.progress, self.cancellation);
        run_context.installing = self.installing.clone();
        run_context.trial_runs = self.trial_runs.clone();
        run_context.base.get_or_init(|| self.new_base(snapshot, sources));
        run_context
    }

    fn allowed_sources(&self, is_isolated: bool) -> Sources {
        match &self.setup.install {
            Some(commands) if commands.is_empty() => Sources::SettingsOnly,
            _ if is_isolated => Sources::Workflows,
            _ => Sources::VersionFiles,
        }
    }

    fn known_sources(&self, snapshot: &Snapshot, is_isolated: bool) -> Sources {
        match self.allowed_sources(is_isolated) {
            Sources::Workflows => self.known_choice(snapshot).map_or(Sources::Workflows, |choice| choice.sources),
            fewer => fewer,
        }
    }

    fn known_choice(&self, snapshot: &Snapshot) -> Option<Choice> {
        self.cache.load(&self.choice_key(snapshot))
    }

    pub(super) fn choice_key(&self, snapshot: &Snapshot) -> CacheKey {
        CacheKey::new("recipe", &(PLAN_VERSION, plan_inputs(snapshot), &self.setup))
    }
}

//! Gives each unit its plan, and decides on the base whether the workflow's recipe or detection is used.

use std::sync::Arc;

use super::workflow_test::WorkflowTest;
use super::{Checkout, RunContext, RunError, Unit};
use crate::engine::index::Index;
use crate::engine::model::test_run::Outcome;
use crate::engine::model::{CacheKey, Cancellation, Gap, Progress};
use crate::engine::plan::{LintScope, Planner, Sources, plan_inputs};
use crate::engine::repo::Snapshot;
use crate::engine::tools::conventions::TestArguments;
use crate::engine::tools::executor::Trust;
use crate::engine::tools::package::shell_words;
use crate::engine::tools::{CheckKind, Ecosystem, Package, RunMode};
use crate::engine::wording::EnvironmentGap;

/// Raise this whenever the same files would give another plan.
const PLAN_VERSION: u32 = 3;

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
    /// Those of the base's workflow. A change may add tests, but not take any away.
    pub fn test_arguments(&self, ecosystem: Ecosystem, package: &Package) -> TestArguments {
        let mut arguments = self.of_base.test_arguments(ecosystem, package);
        let own = self.own.test_arguments(ecosystem, package);
        if own.runner == arguments.runner {
            arguments.include_targets(&own);
        }
        arguments
    }
}

/// How the base's tests fared under one recipe.
#[derive(Default)]
struct Score {
    passed: usize,
    /// Every package ran, and at least nine tests in ten passed.
    works: bool,
}

impl<'a> RunContext<'a> {
    /// Takes this commit of the base branch as the base. Where its workflow's recipe has not been tried since the
    /// manifests last changed, runs its tests to see whether detection does better. The results are cached.
    pub fn choose_recipe(&self, index: &Index) -> Result<(), RunError> {
        let snapshot = index.snapshot();
        if self.base.get().is_some() {
            return Ok(());
        }
        let mut sources = self.allowed_sources(self.executor.is_isolated());
        if sources == Sources::Workflows && !snapshot.under(".github/workflows").is_empty() {
            sources = match self.cache.load(&self.choice_key(snapshot)) {
                Some(chosen) => chosen,
                None => self.try_recipes(index)?,
            };
        }
        self.base.get_or_init(|| self.new_base(snapshot, sources));
        Ok(())
    }

    fn try_recipes(&self, index: &Index) -> Result<Sources, RunError> {
        let snapshot = index.snapshot();
        let with_workflow = self.with_sources(snapshot, Sources::Workflows);
        if !with_workflow.units(snapshot).iter().any(|unit| unit.plan.follows_workflow && unit.runner.is_some()) {
            return Ok(Sources::Workflows);
        }
        let of_workflow = with_workflow.score(index)?;
        let mut of_detection = Score::default();
        if !of_workflow.works {
            of_detection = self.with_sources(snapshot, Sources::ComposeFiles).score(index)?;
        }
        let is_detection_better = (of_detection.passed, of_detection.works) > (of_workflow.passed, of_workflow.works);
        let chosen = if is_detection_better { Sources::ComposeFiles } else { Sources::Workflows };
        // Where nothing passes, the cause may be one that goes away.
        if of_workflow.passed + of_detection.passed > 0 {
            self.cache.save(&self.choice_key(snapshot), &chosen);
        }
        Ok(chosen)
    }

    fn score(&self, index: &Index) -> Result<Score, RunError> {
        let checkout = Checkout::new(self, index, Trust::Base, "the base");
        let mut score = Score { passed: 0, works: true };
        for unit in self.units(index.snapshot()) {
            let Some(runner) = unit.runner else { continue };
            let mode = RunMode { runs_steps: true, ..RunMode::default() };
            let result = checkout.run_watched(&unit, runner, None, mode)?.result;
            let Ok(suite) = &result else {
                score.works = false;
                continue;
            };
            let tests = || suite.run.results.iter().filter(|test| !test.id.is_step());
            let passed = tests().filter(|test| test.outcome == Outcome::Passed).count();
            let failed = tests().filter(|test| test.outcome.is_failure()).count();
            score.passed += passed;
            score.works &= passed > 0 && passed >= 9 * failed && suite.run.load_failures.is_empty();
            if passed > failed + suite.run.load_failures.len() && suite.run.cut_short.is_none() {
                checkout.remember(&unit, runner, None, &result);
            }
        }
        Ok(score)
    }

    /// The same context as under bubblewrap, to show the plan of a commit. Nothing may be run in it.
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

    /// What is wrong with a commit's workflows, and why they are not followed if they are not.
    pub fn plan_gaps(&self, snapshot: &Snapshot) -> Vec<Gap> {
        let base = self.base(snapshot);
        let mut gaps = Planner::new(snapshot, &self.setup.plan, base.sources).gaps().to_vec();
        if base.sources == Sources::ComposeFiles {
            gaps.push(EnvironmentGap::DetectionPassesMore.into());
        } else if base.sources == Sources::VersionFiles && self.needs_isolation(snapshot) {
            gaps.push(EnvironmentGap::NoIsolation.into());
        }
        gaps
    }

    /// What a commit's workflows lint with this tool, if they name it. Nothing of them is run, so no sandbox is needed.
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
            // Only an exit status tells of such a test, so a change could silence it with a variable.
            let is_own = |test: &&WorkflowTest| unit.runner.is_some_and(|runner| std::ptr::addr_eq(runner, *test));
            if let Some(test) = base.workflow_tests.iter().find(is_own) {
                plan.variables.clone_from(&test.0.shell.variables);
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

    /// Whether the settings say how to install or to check, and so outrank the workflow's checks.
    fn has_own_commands(&self) -> bool {
        let kinds = [CheckKind::Lint, CheckKind::Types];
        self.setup.install.is_some() || kinds.into_iter().any(|kind| self.setup.commands(Some(kind)).is_some())
    }

    /// Unless [`Self::choose_recipe`] has named the base, it is the first commit that is asked about.
    fn base(&self, snapshot: &Snapshot) -> &Base {
        self.base.get_or_init(|| self.new_base(snapshot, self.known_sources(snapshot, self.executor.is_isolated())))
    }

    fn new_base(&self, snapshot: &Snapshot, sources: Sources) -> Base {
        let planners = self.planners_for(snapshot, snapshot, sources);
        let mut steps = planners.own.unknown_tests();
        if !steps.is_empty() {
            // A runner that tells tests apart is better than one exit status.
            let units = self.units_without_plans(snapshot, &planners);
            let tested: Vec<_> = units.iter().filter(|unit| unit.runner.is_some()).map(|unit| &unit.package).collect();
            steps.retain(|step| {
                let folder = &step.shell.folder;
                self.setup.tests.is_none()
                    && !tested.iter().any(|at| at.owns(folder) || at.root.is_under(folder.as_str()))
            });
        }
        // A folder that the build creates is no package, so the step enters it from the root.
        for step in steps.iter_mut().filter(|step| snapshot.under(step.shell.folder.as_str()).is_empty()) {
            let folder = std::mem::take(&mut step.shell.folder);
            step.shell.prelude.insert(0, format!("cd {}", shell_words(&[folder.as_str()])));
        }
        Base { snapshot: snapshot.clone(), sources, workflow_tests: steps.into_iter().map(WorkflowTest).collect() }
    }

    fn with_sources(&self, snapshot: &Snapshot, sources: Sources) -> RunContext<'a> {
        let run_context =
            RunContext::new(self.setup.clone(), self.executor, self.cache, self.progress, self.cancellation);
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
            Sources::Workflows => self.cache.load(&self.choice_key(snapshot)).unwrap_or(Sources::Workflows),
            fewer => fewer,
        }
    }

    fn choice_key(&self, snapshot: &Snapshot) -> CacheKey {
        CacheKey::new("recipe", &(PLAN_VERSION, plan_inputs(snapshot), &self.setup))
    }
}

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashSet;
use std::ops::Range;
use std::sync::PoisonError;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::preparation::Preparation;
use super::{
    Attempt, Obstacle, ObstacleKind, RunContext, RunError, SuiteRun, Unit, Watched, background, interruption, join,
    temporary_files, workflow_checks,
};
use crate::engine::index::Index;
use crate::engine::model::{CacheKey, Gap, RepoPath};
use crate::engine::syntax::facts::FACTS_VERSION;
use crate::engine::tools::coverage::{LineRecorder, WantedLines};
use crate::engine::tools::executor::{ExecError, Trust, Workspace};
use crate::engine::tools::installs;
use crate::engine::tools::{Checker, Chosen, Ecosystem, Finding, RunMode, Runner, Tool, ToolContext, ToolError};

/// Raise this whenever an adapter would give other results for the same commit.
const RESULTS_VERSION: u32 = 5;

/// One commit, in which tools run one after another.
pub struct Checkout<'a> {
    pub(super) run_context: &'a RunContext<'a>,
    index: &'a Index,
    pub(super) trust: Trust,
    /// For progress: "the base".
    pub(super) name: String,
    workspace: OnceCell<Box<dyn Workspace>>,
    /// Whether this checkout reuses an idle workspace and its build output, if one is available.
    is_moving: bool,
    /// The range of the modification times of this checkout's files, in Unix seconds.
    pub(super) file_times: RefCell<Range<i64>>,
    pub(super) preparation: RefCell<Preparation>,
    /// The checkers that have run here, by package and name.
    checked: RefCell<HashSet<(RepoPath, String)>>,
    /// The ecosystems for whose tests the checkout is built.
    built_for: RefCell<HashSet<Option<Ecosystem>>>,
    shorter_timeout: Cell<Option<Duration>>,
    /// The lines for the next run of tests to record.
    wanted_lines: RefCell<Option<WantedLines>>,
    /// Whether it leaves out the workflow's steps that are named as checks.
    pub(super) skips_checks: bool,
}

impl<'a> Checkout<'a> {
    pub fn new(run_context: &'a RunContext<'a>, index: &'a Index, trust: Trust, name: impl Into<String>) -> Self {
        Self {
            run_context,
            index,
            trust,
            name: name.into(),
            workspace: OnceCell::new(),
            is_moving: false,
            file_times: RefCell::default(),
            preparation: RefCell::default(),
            checked: RefCell::default(),
            built_for: RefCell::default(),
            shorter_timeout: Cell::new(None),
            wanted_lines: RefCell::new(None),
            skips_checks: false,
        }
    }

    /// Creates a checkout for one of several commits that are tested in sequence. [`Self::release`] passes its build
    /// output on to the next one.
    pub fn moving(run_context: &'a RunContext<'a>, index: &'a Index, name: impl Into<String>) -> Self {
        Self { is_moving: true, ..Self::new(run_context, index, Trust::Change, name) }
    }

    /// Makes this checkout skip check steps such as `npm run lint`. Use it when another checkout of the same commit
    /// already runs them. Because steps are skipped, its results are not cached.
    pub fn without_checks(self) -> Self {
        Self { skips_checks: true, ..self }
    }

    pub fn release(self) {
        let mut idle = self.run_context.idle_workspaces.lock().unwrap_or_else(PoisonError::into_inner);
        idle.extend(self.workspace.into_inner().filter(|_| self.is_moving));
    }

    /// A clean checkout of the same commit, without the files that runs have left in this one.
    pub fn afresh(&self) -> Self {
        Self {
            skips_checks: self.skips_checks,
            ..Self::new(self.run_context, self.index, self.trust, self.name.clone())
        }
    }

    pub fn run_context(&self) -> &'a RunContext<'a> {
        self.run_context
    }

    pub fn index(&self) -> &'a Index {
        self.index
    }

    /// The files, checked out on first use. Later runs see whatever is written here.
    pub fn workspace(&self) -> Result<&dyn Workspace, RunError> {
        if let Some(workspace) = self.workspace.get() {
            return Ok(&**workspace);
        }
        self.run_context.progress.step(&format!("Checking out {}", self.name), None);
        let began = Timestamp::now().as_second();
        let moved = self.move_idle_workspace();
        // The kernel's clock for files can lag by a few milliseconds.
        let earliest = if moved.is_some() { 0 } else { began - i64::from(Timestamp::now().subsec_millisecond() < 20) };
        let workspace = match moved {
            Some(moved) => moved,
            None => self.run_context.executor.check_out(self.index.snapshot(), self.trust)?,
        };
        self.file_times.replace(earliest..Timestamp::now().as_second() + 1);
        Ok(&**self.workspace.get_or_init(|| workspace))
    }

    /// Switches an idle workspace to this commit. Returns `None` if there is none or if switching fails, which is
    /// possible because the earlier commit's code may have left the folder in any state.
    fn move_idle_workspace(&self) -> Option<Box<dyn Workspace>> {
        if !self.is_moving {
            return None;
        }
        let mut workspace = self.run_context.idle_workspaces.lock().unwrap_or_else(PoisonError::into_inner).pop()?;
        workspace.move_to(self.index.snapshot()).ok().map(|()| workspace)
    }

    /// Sets a shorter timeout for later runs. `None` restores the one from the settings.
    pub fn limit_runs(&self, timeout: Option<Duration>) {
        self.shorter_timeout.set(timeout);
    }

    pub fn gaps(&self) -> &[Gap] {
        self.workspace.get().map_or(&[], |workspace| workspace.gaps())
    }

    /// Runs the chosen tests, or all, bypassing the cache.
    pub fn run_tests(
        &self,
        unit: &Unit,
        runner: &dyn Runner,
        chosen: Option<&[Chosen]>,
    ) -> Result<Attempt<SuiteRun>, RunError> {
        Ok(self.run_watched(unit, runner, chosen, RunMode::default())?.result)
    }

    /// Like [`Self::run_tests`], but also reports how far the run got if it hung or crashed.
    pub fn run_watched(
        &self,
        unit: &Unit,
        runner: &dyn Runner,
        chosen: Option<&[Chosen]>,
        mode: RunMode,
    ) -> Result<Watched, RunError> {
        self.run_tests_of(self.index, unit, runner, chosen, mode)
    }

    /// Like [`Self::run_watched`], if the files on disk hold the tests that this index has parsed.
    pub(super) fn run_tests_of(
        &self,
        index: &Index,
        unit: &Unit,
        runner: &dyn Runner,
        chosen: Option<&[Chosen]>,
        mode: RunMode,
    ) -> Result<Watched, RunError> {
        let wanted = self.wanted_lines.take();
        self.build_for(unit)?;
        let mut interruption = None;
        let result = self.with_tool_context_in(mode, unit, runner, |context| {
            let started = Instant::now();
            let checked = workflow_checks::run_checks(unit, context, chosen)?;
            let recorder = wanted.as_ref().and_then(|wanted| self.attach_line_recorder(unit, context, wanted));
            let instrumented = recorder.iter().flatten().next().map(|recorder| recorder.context()).transpose()?;
            let context = instrumented.as_ref().unwrap_or(context);
            let ran = workflow_checks::run_tests(unit, runner, context, chosen);
            let seconds = started.elapsed().as_secs_f64();
            interruption = interruption::find(&ran, runner, context, unit, index);
            let mut run = ran?;
            let read = |recorder: &LineRecorder| recorder.read(&run).map_err(|cause| cause.to_string());
            let lines = recorder.as_ref().map(|recorder| recorder.as_ref().map_err(ToString::to_string).and_then(read));
            run.results.extend(checked);
            join::tidy(&mut run, context, &unit.opaque_below);
            join::to_parsed_tests(&mut run, index);
            let complaint = context.complaint().map(|text| join::without_checkout(&text, context));
            let longest_stall = context.longest_stall();
            Ok(SuiteRun { run, seconds, complaint, longest_stall, lines, ..SuiteRun::default() })
        })?;
        Ok(Watched { result, interruption })
    }

    /// Has the next run of tests record which of these lines it runs, in [`SuiteRun::lines`]. `None` cancels that.
    pub fn record_lines(&self, wanted: Option<WantedLines>) {
        self.wanted_lines.replace(wanted);
    }

    pub(super) fn wanted_lines(&self) -> Option<WantedLines> {
        self.wanted_lines.borrow().clone()
    }

    fn attach_line_recorder<'r>(
        &self,
        unit: &Unit,
        context: &'r ToolContext,
        wanted: &'r WantedLines,
    ) -> Option<Result<LineRecorder<'r>, ToolError>> {
        Some(LineRecorder::attach(unit.line_instrument()?, context, wanted, self.run_context.setup.supply()))
    }

    /// Runs the checkers that generate files for tests of this unit's ecosystem, so that tests see the same files whether
    /// or not findings were cached.
    pub(super) fn build_for(&self, tested: &Unit) -> Result<(), RunError> {
        let ecosystem = tested.ecosystem();
        if !self.built_for.borrow_mut().insert(ecosystem) {
            return Ok(());
        }
        let units = self.run_context.units(self.index().snapshot()).into_iter();
        for unit in units.filter(|unit| ecosystem.is_none() || unit.ecosystem() == ecosystem) {
            for &checker in &unit.checkers {
                if checker.builds(&unit.package) && !self.has_checked(&unit, checker) {
                    drop(self.run_checker(&unit, checker, None)?);
                }
            }
        }
        Ok(())
    }

    pub fn has_checked(&self, unit: &Unit, checker: &dyn Checker) -> bool {
        self.checked.borrow().contains(&(unit.package.root.clone(), checker.name().to_owned()))
    }

    /// Checks these files, or the whole package, bypassing the cache.
    pub fn run_checker(
        &self,
        unit: &Unit,
        checker: &dyn Checker,
        files: Option<&[RepoPath]>,
    ) -> Result<Attempt<Vec<Finding>>, RunError> {
        let is_first = self.checked.borrow_mut().insert((unit.package.root.clone(), checker.name().to_owned()));
        self.with_tool_context(unit, checker, |context| {
            let tidy = |at: Finding| Finding { message: join::without_checkout(&at.message, context), ..at };
            let check = || checker.check(context, files);
            let findings = match checker.is_incremental() && is_first {
                true => self.with_base_cache(unit, checker, context, check),
                false => check(),
            };
            Ok(findings?.into_iter().map(tidy).collect())
        })
    }

    /// The result that [`Self::remember`] cached for this tool. `part` distinguishes results for different files.
    pub fn recall<T: DeserializeOwned>(
        &self,
        unit: &Unit,
        tool: &dyn Tool,
        part: Option<&[RepoPath]>,
    ) -> Option<Attempt<T>> {
        self.run_context.cache.load(&self.key(unit, tool, part))
    }

    /// Caches a result of the base branch. Obstacles may be temporary, so the only one that is cached is a missing
    /// tool.
    pub fn remember<T: Serialize>(&self, unit: &Unit, tool: &dyn Tool, part: Option<&[RepoPath]>, result: &Attempt<T>) {
        let is_lasting = result.as_ref().err().is_none_or(|obstacle| obstacle.kind == ObstacleKind::Missing);
        if self.trust == Trust::Base && is_lasting && self.preparation.borrow().is_complete() {
            self.run_context.cache.save(&self.key(unit, tool, part), result);
        }
    }

    /// The commit id in the key also covers the lock files.
    pub(super) fn key(&self, unit: &Unit, tool: &dyn Tool, part: Option<&[RepoPath]>) -> CacheKey {
        CacheKey::new("results", &(self.index.snapshot().commit(), part, self.identity(unit, tool).digest))
    }

    /// A cache key that covers everything that a tool's results depend on, except the repository's files.
    pub fn identity(&self, unit: &Unit, tool: &dyn Tool) -> CacheKey {
        let RunContext { executor, setup, .. } = self.run_context;
        let toolchains: Vec<_> = unit.installs.iter().map(|(kind, _)| installs::toolchain(*executor, *kind)).collect();
        let what = (&unit.package.root, tool.name(), self.run_context.plan_identity(unit));
        // Results contain the ids of parsed tests, so a new version of the facts invalidates them.
        let versions = (RESULTS_VERSION, FACTS_VERSION);
        CacheKey::new("tool", &(versions, what, setup, executor.identity(tool.program()), toolchains))
    }

    /// Installs the unit, and calls a tool with its [`ToolContext`].
    pub fn with_tool_context<T>(
        &self,
        unit: &Unit,
        tool: &dyn Tool,
        work: impl FnOnce(&ToolContext) -> Result<T, ToolError>,
    ) -> Result<Attempt<T>, RunError> {
        self.with_tool_context_in(RunMode::default(), unit, tool, work)
    }

    pub(super) fn with_tool_context_in<T>(
        &self,
        mode: RunMode,
        unit: &Unit,
        tool: &dyn Tool,
        work: impl FnOnce(&ToolContext) -> Result<T, ToolError>,
    ) -> Result<Attempt<T>, RunError> {
        let environment = match self.environment(unit)? {
            Ok(environment) => environment,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        self.run_context.progress.step(&format!("Running {} on {}", tool.name(), self.name), None);
        let RunContext { setup, cancellation, .. } = self.run_context;
        let timeout = setup.timeout.into_iter().chain(self.shorter_timeout.get()).min();
        let context = ToolContext::new(&unit.package, self.workspace()?, &environment, timeout, cancellation);
        let mut context = context.map_err(ExecError::from)?;
        context.mode = mode;
        let scripts = [temporary_files::link, background::script].map(|of| of(context.workspace, &unit.plan.steps));
        context.before_tests = scripts.into_iter().flatten().reduce(|first, second| format!("{first}\n{second}"));
        match work(&context) {
            Ok(result) => Ok(Ok(result)),
            Err(error) => Obstacle::of_tool(tool.name(), error)
                .map(|found| Err(Obstacle { output: join::without_checkout(&found.output, &context), ..found })),
        }
    }
}

//! Bisects, explains and registers regressions, and lists the areas at risk.

mod analyze;
mod prove;
mod register;
mod watch;

use std::sync::Arc;
use std::time::Duration;

pub use self::analyze::{Trigger, analyze};
pub use self::prove::prove;
pub use self::register::{Register, guarding_tests, to_propose};
pub use self::watch::{close_from_ci, watch};
use super::{Context, SettingsSource, WorkflowError};
use crate::config::repository::{BenchmarkFormat, RepoSettings};
use crate::engine::analyst::benchmarks::{Benchmark, Format, Metric};
use crate::engine::analyst::risk::{self, RiskReport};
use crate::engine::analyst::symptoms::FailingTest;
use crate::engine::analyst::{Bisection, InvestigationError, Investigator, TestFailure};
use crate::engine::guard::FailedTest;
use crate::engine::model::{CommitId, Gap, GapKind};
use crate::engine::repo::Commit;
use crate::engine::runs::{Preemption, RunContext, Schedule};
use crate::engine::tools::executor::Executor;

/// The limits of an investigation.
#[derive(Clone)]
pub struct Effort {
    /// The confidence required for a verdict on a flaky test, below 1.
    pub confidence: f64,
    /// No new run starts after this time, and the results so far are reported.
    pub time: Option<Duration>,
    pub preemption: Preemption,
    /// Called when a bisection has found its commit, before that is checked again and narrowed to hunks.
    pub on_culprit: Arc<dyn Fn(&Commit) + Send + Sync>,
}

impl Default for Effort {
    fn default() -> Self {
        Self { confidence: 0.95, time: None, preemption: Preemption::default(), on_culprit: Arc::new(|_| {}) }
    }
}

/// What to bisect.
#[derive(Clone, Debug)]
pub enum BisectTarget {
    Test {
        id: String,
        /// The test fails only when run with the other tests.
        needs_suite: bool,
        /// The commit whose version of the test is run, if not the bad one.
        from: Option<CommitId>,
    },
    Metric(String),
}

pub fn bisect(
    context: &Context,
    (good, bad): (CommitId, CommitId),
    target: &BisectTarget,
    settings: &RepoSettings,
    executor: &dyn Executor,
    effort: Effort,
) -> Result<Bisection, WorkflowError> {
    let investigators = Investigators::new(context, settings, executor, effort);
    let mut gaps = Vec::new();
    investigators.for_tests().check_range(good, bad)?;
    let mut bisection = match target {
        BisectTarget::Test { id, needs_suite, from } => {
            let index = context.indexer().index(&context.repository.snapshot(from.unwrap_or(bad))?)?;
            investigators.for_tests().bisect(&FailingTest::named(id, &index, *needs_suite)?, good, bad)?
        }
        BisectTarget::Metric(name) => {
            let metrics = investigators.measure(good, bad, &mut gaps)?;
            let metric = metric_named(name, &metrics, &gaps)?;
            gaps = metric.gap().into_iter().collect();
            investigators.for_tests().bisect_metric(&investigators.for_benchmarks(), metric, good, bad)?
        }
    };
    bisection.gaps.splice(..0, gaps);
    Ok(bisection)
}

/// The metric with this name, or the only one whose name ends with it.
fn metric_named<'a>(name: &str, metrics: &'a [Metric], gaps: &[Gap]) -> Result<&'a Metric, WorkflowError> {
    let ends_so = |metric: &&Metric| metric.name.strip_suffix(name).is_some_and(|rest| rest.ends_with(['.', '/', ':']));
    let exact = metrics.iter().find(|metric| metric.name == name);
    let refusal = match (exact, &metrics.iter().filter(ends_so).collect::<Vec<_>>()[..]) {
        (Some(metric), _) | (None, &[metric]) => return Ok(metric),
        (None, [one, other, ..]) => format!("`{name}` may be `{}` or `{}`. Give the whole name", one.name, other.name),
        (None, []) => {
            let known = metrics.iter().map(|metric| format!(" There is `{}`.", metric.name)).take(5);
            let failures =
                gaps.iter().filter(|gap| gap.kind == GapKind::BenchmarkFailed).map(|gap| format!(" {}", gap.message));
            format!(
                "no command in the settings' `benchmarks` reports `{name}`.{}",
                String::from_iter(known.chain(failures))
            )
        }
    };
    Err(WorkflowError::Refused(refusal))
}

pub fn risk(context: &Context, commit: CommitId, settings: &SettingsSource) -> Result<RiskReport, WorkflowError> {
    let snapshot = context.repository.snapshot(commit)?;
    let (settings, gaps) = settings.load(&snapshot)?;
    let index = context.indexer().index(&snapshot)?;
    let register = Register::load(context, &snapshot, &settings)?;
    let map = super::map::load(context, commit)?;
    context.progress.step("Assessing the modules", None);
    let entries = register.entries_of(&context.repository, commit);
    let mut report = risk::assess(&index, map.as_ref(), &entries, jiff::Timestamp::now().as_second())?;
    report.gaps.extend(gaps.into_iter().chain(register.gaps));
    Ok(report)
}

fn test_failure(test: &FailedTest) -> TestFailure {
    TestFailure {
        id: test.id.clone(),
        line: test.line,
        message: test.failure.message.clone(),
        fails_to_load: test.unloaded.is_some(),
        needs_suite: test.fails_only_in_suite,
        suspect: test.suspects.first().map(|suspect| (suspect.file.clone(), suspect.lines.clone())),
    }
}

/// Where one job's tests and benchmarks run.
struct Investigators<'a> {
    context: &'a Context,
    benchmarks: Vec<Benchmark>,
    test_context: RunContext<'a>,
    benchmark_context: RunContext<'a>,
    confidence: f64,
    schedule: Schedule,
    on_culprit: Arc<dyn Fn(&Commit) + Send + Sync>,
}

impl<'a> Investigators<'a> {
    fn new(context: &'a Context, settings: &'a RepoSettings, executor: &'a dyn Executor, effort: Effort) -> Self {
        let benchmark = |own: &crate::config::repository::Benchmark| {
            let format = match own.format {
                BenchmarkFormat::Json => Format::Json,
                BenchmarkFormat::PytestBenchmark => Format::PytestBenchmark,
                BenchmarkFormat::Go => Format::Go,
                BenchmarkFormat::Criterion => Format::Criterion,
                BenchmarkFormat::Hyperfine => Format::Hyperfine,
            };
            Benchmark { command: own.command.clone(), format, threshold: own.threshold }
        };
        let benchmarks = Vec::from_iter(settings.benchmarks.iter().map(benchmark));
        let setup = settings.guard.for_runs();
        let run_context =
            |setup| RunContext::new(setup, executor, &*context.cache, &*context.progress, &context.cancellation);
        Self {
            context,
            benchmark_context: run_context(Benchmark::setup(&benchmarks, &setup)),
            test_context: run_context(setup),
            benchmarks,
            confidence: effort.confidence,
            on_culprit: effort.on_culprit,
            schedule: Schedule::new(effort.time, effort.preemption, context.cache.clone()),
        }
    }

    fn for_tests(&self) -> Investigator<'_> {
        Investigator {
            repository: &self.context.repository,
            indexer: self.context.indexer(),
            run_context: &self.test_context,
            confidence: self.confidence,
            schedule: &self.schedule,
            on_culprit: &*self.on_culprit,
            unfixed: Default::default(),
            pinned: Default::default(),
        }
    }

    fn for_benchmarks(&self) -> Investigator<'_> {
        Investigator { run_context: &self.benchmark_context, ..self.for_tests() }
    }

    fn measure(&self, base: CommitId, head: CommitId, gaps: &mut Vec<Gap>) -> Result<Vec<Metric>, InvestigationError> {
        let mut metrics = Vec::new();
        for benchmark in &self.benchmarks {
            let (measured, unjudged) = benchmark.compare(&self.for_benchmarks(), base, head)?;
            metrics.extend(measured);
            gaps.extend(unjudged);
        }
        Ok(metrics)
    }
}

impl From<InvestigationError> for WorkflowError {
    fn from(error: InvestigationError) -> Self {
        match error {
            InvestigationError::Run(error) => error.into(),
            InvestigationError::Repo(error) => error.into(),
            InvestigationError::Refused(_) | InvestigationError::OutOfTime => Self::Refused(error.to_string()),
        }
    }
}

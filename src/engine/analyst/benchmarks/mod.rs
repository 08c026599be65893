//! Runs the configured benchmarks alternately on two commits, and decides which metrics regressed.
//!
//! They need an [`Investigator`] whose runs are set up by [`Benchmark::setup`].

mod formats;
pub mod statistics;
mod symptom;

use std::time::{Duration, Instant};

use self::formats::Sample;
use self::statistics::{Judgement, MAX_ROUNDS, MIN_ROUNDS, median};
use super::investigator::{InvestigationError, Investigator};
use crate::engine::model::{CommitId, Gap};
use crate::engine::runs::{Overlay, PatchedCheckout, Setup};
use crate::engine::tools::custom::CustomCommand;
use crate::engine::tools::executor::Command;
use crate::engine::tools::{Tool, ToolError};
use crate::engine::wording::{BenchmarkGap, NoResult};

/// After this time, a benchmark stops as soon as it has the minimum number of rounds.
const EXTRA_ROUNDS_TIME: Duration = Duration::from_secs(300);
/// The index of the base in a pair of checkouts. The head is 1.
const BASE: usize = 0;

/// The side (base or head) that gave no measurement, and why.
type Failure = (usize, String);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    PytestBenchmark,
    Go,
    Criterion,
    Hyperfine,
}

#[derive(Clone, Debug)]
pub struct Benchmark {
    pub command: String,
    pub format: Format,
    pub threshold: f64,
}

#[derive(Clone, Debug)]
pub struct Metric {
    pub name: String,
    pub unit: String,
    pub bigger_is_better: bool,
    pub base: Vec<f64>,
    pub head: Vec<f64>,
    pub benchmark: Benchmark,
    /// Set if the command worked on the head and failed on the base.
    base_failure: Option<Gap>,
}

impl Metric {
    /// `None` if a side lacks it, or the baseline is zero.
    pub fn judgement(&self) -> Option<Judgement> {
        Judgement::of(&self.base, &self.head, self.bigger_is_better, self.benchmark.threshold)
    }

    pub fn is_regression(&self) -> bool {
        self.judgement().is_some_and(|judgement| judgement.is_regression())
    }

    pub fn is_memory(&self) -> bool {
        let unit = self.unit.trim_end_matches("/op").to_ascii_lowercase();
        ["b", "kb", "mb", "gb", "kib", "mib", "gib", "bytes", "allocs", "allocations"].contains(&unit.as_str())
    }

    /// Why the metric cannot be judged, if it cannot.
    pub fn gap(&self) -> Option<Gap> {
        if self.base_failure.is_some() {
            return self.base_failure.clone();
        }
        let metric = &self.name;
        let cause = match self.judgement() {
            None if self.head.is_empty() => BenchmarkGap::OnBaseOnly { metric },
            None if self.base.is_empty() => BenchmarkGap::OnHeadOnly { metric },
            None => BenchmarkGap::ZeroBaseline { metric },
            Some(judgement) if judgement.is_over_threshold() && !judgement.is_regression() => {
                BenchmarkGap::Noisy { metric, worsening: judgement.worsening, noise: judgement.noise() }
            }
            Some(_) => return None,
        };
        Some(cause.into())
    }
}

impl Benchmark {
    /// Returns `setup` with the benchmark commands in place of the test commands, so that their dependencies get
    /// installed.
    pub fn setup(benchmarks: &[Self], setup: &Setup) -> Setup {
        let command = |benchmark: &Self| CustomCommand {
            command: benchmark.command.clone(),
            report: None,
            folder: String::new(),
        };
        Setup { tests: Some(benchmarks.iter().map(command).collect()), ..setup.clone() }
    }

    /// Measures both commits. Returns all metrics, and a gap for each that could not be judged.
    pub fn compare(
        &self,
        investigator: &Investigator,
        base: CommitId,
        head: CommitId,
    ) -> Result<(Vec<Metric>, Vec<Gap>), InvestigationError> {
        let plain = Overlay::default;
        let is_settled = |metrics: &[Metric]| metrics.iter().filter_map(Metric::judgement).all(|at| at.is_settled());
        let measured = investigator.with_checkout(base, plain(), |base| {
            investigator.with_checkout(head, plain(), |head| self.run_interleaved([base, head], MIN_ROUNDS, is_settled))
        });
        let failed = |cause: BenchmarkGap| Ok((Vec::new(), vec![cause.into()]));
        match measured {
            Ok((metrics, None)) => {
                let gaps = metrics.iter().filter_map(Metric::gap).collect();
                Ok((metrics, gaps))
            }
            // The head ran first and worked, so the benchmark was added or fixed after the base.
            Ok((mut metrics, Some((BASE, cause)))) if metrics.iter().all(|metric| metric.base.is_empty()) => {
                let names: Vec<&str> = metrics.iter().map(|metric| metric.name.as_str()).collect();
                let gap = Gap::from(BenchmarkGap::NoBaseline { metrics: &names, cause: &cause });
                for metric in &mut metrics {
                    metric.base_failure = Some(gap.clone());
                }
                Ok((metrics, vec![gap]))
            }
            Ok((_, Some((side, cause)))) => failed(BenchmarkGap::Failed { is_on_base: side == BASE, cause: &cause }),
            Err(InvestigationError::OutOfTime) => failed(BenchmarkGap::OutOfTime { command: &self.command }),
            Err(other) => Err(other),
        }
    }

    /// Runs the two checkouts alternately, for at least `least` rounds. Stops at the first failure, and returns it.
    fn run_interleaved(
        &self,
        checkouts: [&PatchedCheckout; 2],
        least: usize,
        is_settled: impl Fn(&[Metric]) -> bool,
    ) -> Result<(Vec<Metric>, Option<Failure>), InvestigationError> {
        let mut metrics = Vec::new();
        let started = Instant::now();
        for round in 1..=MAX_ROUNDS {
            // Alternate which side goes first, so that a machine that is warming up favours neither.
            for side in [round % 2, (round + 1) % 2] {
                match checkouts[side].run(("benchmark", &self.command), || self.run(checkouts[side])) {
                    Ok(Ok(samples)) => {
                        samples.into_iter().for_each(|sample| self.add(sample, side != BASE, &mut metrics))
                    }
                    Ok(Err(cause)) => return Ok((metrics, Some((side, cause)))),
                    Err(InvestigationError::OutOfTime) if round > least => return Ok((metrics, None)),
                    Err(other) => return Err(other),
                }
            }
            if round >= least && (is_settled(&metrics) || started.elapsed() > EXTRA_ROUNDS_TIME) {
                break;
            }
        }
        Ok((metrics, None))
    }

    fn add(&self, sample: Sample, is_head: bool, metrics: &mut Vec<Metric>) {
        let Sample { name, value, unit, bigger_is_better } = sample;
        let at =
            metrics.iter().position(|metric| (&metric.name, &metric.unit) == (&name, &unit)).unwrap_or_else(|| {
                metrics.push(Metric {
                    name,
                    unit,
                    bigger_is_better,
                    base: Vec::new(),
                    head: Vec::new(),
                    benchmark: self.clone(),
                    base_failure: None,
                });
                metrics.len() - 1
            });
        if is_head { metrics[at].head.push(value) } else { metrics[at].base.push(value) }
    }

    /// One value for each metric, or why there is none.
    fn run(&self, patched: &PatchedCheckout) -> Result<Result<Vec<Sample>, String>, InvestigationError> {
        let mut runners = patched.units.iter().filter_map(|unit| Some((unit, unit.runner? as &dyn Tool)));
        let Some((unit, tool)) = runners.find(|(_, tool)| tool.name() == self.command) else {
            return Ok(Err(NoResult::EmptyCommit.to_string()));
        };
        patched.prepare([(unit, tool)])?;
        let samples = patched.checkout.with_tool_context(unit, tool, |context| {
            let [printed, report] = ["printed", "report"].map(|name| context.scratch().join(name));
            let finished = context
                .run(Command::shell(&self.command).env("BENCHMARK_REPORT", report.display()).stdout_to(&printed))?;
            let unreadable = |cause| ToolError::Unreadable { cause, output: finished.last_lines(20) };
            if !finished.succeeded() {
                return Err(unreadable(format!("{}: `{}`", finished.ending, finished.last_lines(1))));
            }
            let output = context.workspace.text(&report).or_else(|| context.workspace.text(&printed));
            formats::read(self.format, &output.unwrap_or_default()).map_err(unreadable)
        })?;
        Ok(samples.map(|samples| one_for_each(&samples)).map_err(|obstacle| obstacle.cause))
    }
}

/// Reduces each metric to its median. Samples from one process are not independent, so they count as one.
fn one_for_each(samples: &[Sample]) -> Vec<Sample> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(|a, b| (&a.name, &a.unit).cmp(&(&b.name, &b.unit)));
    let middle = |same: &[Sample]| {
        Some(Sample { value: median(&Vec::from_iter(same.iter().map(|at| at.value)))?, ..same[0].clone() })
    };
    sorted.chunk_by(|a, b| (&a.name, &a.unit) == (&b.name, &b.unit)).filter_map(middle).collect()
}

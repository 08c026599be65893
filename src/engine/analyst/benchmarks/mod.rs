//! Runs the settings' benchmarks on two commits in turns, and judges each metric.
//!
//! They need a [`Workshop`] whose lab comes from [`Benchmark::setup`].

mod formats;
pub mod statistics;

use std::time::{Duration, Instant};

use self::formats::Sample;
use self::statistics::{Judgement, LEAST_ROUNDS, MOST_ROUNDS, median};
use super::symptoms::{Seen, Symptom};
use super::workshop::{Halt, Overlay, Rig, Workshop};
use crate::engine::model::{CommitId, Gap};
use crate::engine::runs::Setup;
use crate::engine::tools::custom::CustomCommand;
use crate::engine::tools::executor::Command;
use crate::engine::tools::{Tool, ToolError};

/// After this long, one benchmark gets no rounds beyond the least.
const PATIENCE: Duration = Duration::from_secs(300);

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

    fn gap(&self) -> Option<Gap> {
        let (kind, trouble) = match self.judgement() {
            None if self.head.is_empty() => ("missing-metric", "was measured on the base only".to_owned()),
            None if self.base.is_empty() => ("no-baseline", "has no baseline: the base did not report it".to_owned()),
            None => ("no-baseline", "has a baseline of zero, so no change can be judged".to_owned()),
            Some(judgement) if judgement.is_over_threshold() && !judgement.is_regression() => {
                let (worse, noise) = (100.0 * judgement.worsening, 100.0 * judgement.noise());
                ("noisy-metric", format!("is {worse:.0}% worse, which the noise of ±{noise:.0}% may explain"))
            }
            Some(_) => return None,
        };
        Some(Gap::new(kind, format!("`{}` {trouble}.", self.name)))
    }
}

impl Benchmark {
    /// The setup in which these commands are installed for, beside the tests' own.
    pub fn setup(benchmarks: &[Self], setup: &Setup) -> Setup {
        let command = |benchmark: &Self| CustomCommand {
            command: benchmark.command.clone(),
            report: None,
            folder: String::new(),
        };
        Setup { tests: Some(benchmarks.iter().map(command).collect()), ..setup.clone() }
    }

    /// Every metric of both commits, and what could not be judged.
    pub fn compare(
        &self,
        workshop: &Workshop,
        base: CommitId,
        head: CommitId,
    ) -> Result<(Vec<Metric>, Vec<Gap>), Halt> {
        let (mut metrics, mut gaps, started) = (Vec::<Metric>::new(), Vec::new(), Instant::now());
        let mut take_turns = |rigs: [&Rig; 2]| {
            for round in 1..=MOST_ROUNDS {
                // Neither side is always the first, so that a machine which warms up favours none.
                for side in [round % 2, (round + 1) % 2] {
                    workshop.check_time()?;
                    match self.run(rigs[side])? {
                        Ok(samples) => samples.into_iter().for_each(|sample| self.add(sample, side == 1, &mut metrics)),
                        Err(cause) => {
                            let side = ["base", "head"][side];
                            gaps.push(Gap::new("benchmark-failed", format!("On the {side}, {cause}.")));
                            return Ok(false);
                        }
                    }
                }
                let is_settled = metrics.iter().filter_map(Metric::judgement).all(|judgement| judgement.is_settled());
                if round >= LEAST_ROUNDS
                    && (is_settled || started.elapsed() > PATIENCE || workshop.check_time().is_err())
                {
                    break;
                }
            }
            Ok(true)
        };
        let plain = Overlay::default;
        let is_whole = match workshop
            .with_rig(base, plain(), |base| workshop.with_rig(head, plain(), |head| take_turns([base, head])))
        {
            Err(Halt::OutOfTime) => {
                gaps.push(Gap::new(
                    "benchmark-failed",
                    format!("The time ran out while `{}` was measured.", self.command),
                ));
                false
            }
            other => other?,
        };
        metrics.retain(|_| is_whole);
        gaps.extend(metrics.iter().filter_map(Metric::gap));
        Ok((metrics, gaps))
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
                });
                metrics.len() - 1
            });
        if is_head { metrics[at].head.push(value) } else { metrics[at].base.push(value) }
    }

    /// One value for each metric, or why there is none.
    fn run(&self, rig: &Rig) -> Result<Result<Vec<Sample>, String>, Halt> {
        let mut runners = rig.units.iter().filter_map(|unit| Some((unit, unit.runner? as &dyn Tool)));
        let Some((unit, tool)) = runners.find(|(_, tool)| tool.name() == self.command) else {
            return Ok(Err("the commit has no files".into()));
        };
        rig.prepare([(unit, tool)])?;
        let samples = rig.checkout.with_site(unit, tool, |site| {
            let [printed, report] = ["printed", "report"].map(|name| site.scratch().join(name));
            let finished =
                site.run(Command::shell(&self.command).env("BENCHMARK_REPORT", report.display()).stdout_to(&printed))?;
            let unreadable = |cause| ToolError::Unreadable { cause, output: finished.last_lines(20) };
            if !finished.succeeded() {
                return Err(unreadable(format!("{}: `{}`", finished.ending, finished.last_lines(1))));
            }
            let output = site.workspace.text(&report).or_else(|| site.workspace.text(&printed));
            formats::read(self.format, &output.unwrap_or_default()).map_err(unreadable)
        })?;
        Ok(samples.map(|samples| one_for_each(&samples)).map_err(|obstacle| obstacle.cause))
    }
}

/// Values of one process share its luck, so they count as one.
fn one_for_each(samples: &[Sample]) -> Vec<Sample> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(|a, b| (&a.name, &a.unit).cmp(&(&b.name, &b.unit)));
    let middle = |same: &[Sample]| {
        Some(Sample { value: median(&Vec::from_iter(same.iter().map(|at| at.value)))?, ..same[0].clone() })
    };
    sorted.chunk_by(|a, b| (&a.name, &a.unit) == (&b.name, &b.unit)).filter_map(middle).collect()
}

/// A metric that is nearer to its regressed value than to its baseline.
pub struct WorseMetric<'a> {
    pub metric: &'a Metric,
    pub judgement: Judgement,
    /// The one that benchmarks run in. The tests that verify a fix run in another.
    pub workshop: &'a Workshop<'a>,
}

impl Symptom for WorseMetric<'_> {
    fn name(&self) -> String {
        self.metric.name.clone()
    }

    fn workshop(&self) -> Option<&Workshop<'_>> {
        Some(self.workshop)
    }

    fn look(&self, rig: &Rig) -> Result<Seen, Halt> {
        let Judgement { baseline, current, worsening, .. } = self.judgement;
        let (metric, middle) = (self.metric, baseline.midpoint(current));
        let is_worse = |value: f64| (value > middle) != metric.bigger_is_better;
        let is_clear =
            metric.head.iter().all(|&value| is_worse(value)) && !metric.base.iter().any(|&value| is_worse(value));
        let runs = if self.judgement.noise() == 0.0 {
            1
        } else if is_clear {
            3
        } else {
            9
        };
        let mut values = Vec::new();
        for _ in 0..runs {
            match metric.benchmark.run(rig)? {
                Ok(samples) => values.extend(
                    samples.iter().filter(|at| at.name == metric.name && at.unit == metric.unit).map(|at| at.value),
                ),
                Err(cause) => return Ok(Seen::Unknown(cause)),
            }
        }
        Ok(match median(&values) {
            None => Seen::Unknown("the benchmark did not report it".into()),
            Some(value) if is_worse(value) => Seen::Present(format!("It is {:.1}% worse.", 100.0 * worsening)),
            Some(_) => Seen::Absent,
        })
    }

    /// The machine may have changed its pace during the search, so culprit and parent are measured in turns.
    fn confirm(&self, parent: CommitId, culprit: CommitId) -> Result<bool, Halt> {
        let benchmark = Benchmark { threshold: self.judgement.worsening / 4.0, ..self.metric.benchmark.clone() };
        let (metrics, _) = benchmark.compare(self.workshop, parent, culprit)?;
        Ok(metrics.iter().any(|metric| metric.name == self.metric.name && metric.is_regression()))
    }
}

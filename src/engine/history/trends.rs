//! How the suite and each test have done over time.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::archive::{Archive, Entry, RecordedTest, RunOutcome};

/// With more runs than this, several neighbouring runs share one period of a timeline.
const MAX_PERIODS: usize = 90;
/// A test's duration is the latest one recorded in this many most recent runs.
const TIMED_RUNS: usize = 10;

/// The runs of one day.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Day {
    pub date: Date,
    pub runs: usize,
    /// Of the cases that ran, from 0 to 1.
    pub pass_rate: f64,
    /// The mean time that the tests of one run took.
    pub seconds: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PeriodResult {
    #[default]
    NotRun,
    Passed,
    /// It failed in some runs, or passed only when it was tried again.
    Mixed,
    Failed,
}

#[derive(Clone, Debug, Default)]
pub struct TestTrend {
    /// One for each of [`Trends::periods`].
    pub timeline: Vec<PeriodResult>,
    /// How many of its latest runs passed at the first try.
    pub passes_in_a_row: u32,
    /// The other branches and pull requests on which it failed or flaked.
    pub failed_in: BTreeSet<String>,
    /// The time of its slowest case, if that was among the slowest of a recent run.
    pub seconds: Option<f64>,
}

#[derive(Clone, Debug, Default)]
pub struct Trends {
    /// Of the main branch, or of all runs if that has none. Oldest first.
    pub days: Vec<Day>,
    /// When each period of the timelines began.
    pub periods: Vec<Timestamp>,
    /// One for each test that was asked about.
    pub tests: Vec<TestTrend>,
}

impl Archive {
    pub fn trends(&self, subjects: &[RecordedTest], branch: &str) -> Trends {
        let mut runs: Vec<&[Entry]> = self.entries.chunk_by(|a, b| a.run == b.run).collect();
        runs.sort_by_key(|run| run[0].job_run.run.at);
        let mut of_branch = runs.clone();
        of_branch.retain(|run| run[0].job_run.run.branch == branch);
        let of_branch = if of_branch.is_empty() { &runs } else { &of_branch };

        let recent = of_branch[of_branch.len().saturating_sub(TIMED_RUNS)..].iter().copied().flatten();
        let times: FxHashMap<u32, u32> = recent.flat_map(|entry| &entry.job_run.results.slowest).copied().collect();
        let periods: Vec<&[&[Entry]]> = runs.chunks(runs.len().div_ceil(MAX_PERIODS).max(1)).collect();
        Trends {
            days: days(of_branch),
            periods: periods.iter().map(|period| period[0][0].job_run.run.at).collect(),
            tests: subjects.par_iter().map(|subject| trend(subject, &periods, &times, branch)).collect(),
        }
    }
}

fn trend(subject: &RecordedTest, periods: &[&[&[Entry]]], times: &FxHashMap<u32, u32>, branch: &str) -> TestTrend {
    let slots = subject.cases.values().flatten();
    let milliseconds = slots.filter_map(|(slot, _)| times.get(slot)).max();
    let mut trend = TestTrend { seconds: milliseconds.map(|time| f64::from(*time) / 1000.0), ..TestTrend::default() };
    for period in periods {
        let mut result = PeriodResult::NotRun;
        for run in *period {
            let outcomes = run.iter().flat_map(|entry| subject.cases.values().filter_map(|claims| entry.fate(claims)));
            let own = match outcomes.max() {
                None => continue,
                Some(RunOutcome::Passed) => PeriodResult::Passed,
                Some(RunOutcome::Retried) => PeriodResult::Mixed,
                Some(RunOutcome::Failed) => PeriodResult::Failed,
            };
            result = if [PeriodResult::NotRun, own].contains(&result) { own } else { PeriodResult::Mixed };
            trend.passes_in_a_row = if own == PeriodResult::Passed { trend.passes_in_a_row + 1 } else { 0 };
            let ran_on = &run[0].job_run.run.branch;
            if own != PeriodResult::Passed && ran_on != branch && !ran_on.is_empty() {
                trend.failed_in.insert(ran_on.clone());
            }
        }
        trend.timeline.push(result);
    }
    trend
}

fn days(runs: &[&[Entry]]) -> Vec<Day> {
    let mut by_date: BTreeMap<Date, Vec<&[Entry]>> = BTreeMap::new();
    for run in runs {
        by_date.entry(run[0].job_run.run.at.to_zoned(TimeZone::UTC).date()).or_default().push(run);
    }
    let day = |(date, runs): (Date, Vec<&[Entry]>)| {
        let results = || runs.iter().copied().flatten().map(|entry| &entry.job_run.results);
        let passed: usize = results().map(|results| results.passed_and_ran().0).sum();
        let ran: usize = results().map(|results| results.passed_and_ran().1).sum();
        let seconds: f64 = results().map(|results| results.seconds).sum();
        Day {
            date,
            runs: runs.len(),
            pass_rate: passed as f64 / ran.max(1) as f64,
            seconds: seconds / runs.len() as f64,
        }
    };
    by_date.into_iter().map(day).collect()
}

//! Completes a suite in which some tests hang or crash the runner.
//!
//! After an interruption, the tests that were running are tried alone. If the runner does not name them, the suspects
//! are bisected until one is left. The remaining tests are then run without the culprits.

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::{Attempt, Cause, Checkout, Interruption, RunError, StoppedTest, SuiteRun, Unit, Watched};
use super::{confirmation_limit, suspicion_limit};
use crate::engine::model::TestId;
use crate::engine::model::test_run::{LoadFailure, Outcome, TestResult, TestRun};
use crate::engine::tools::{Chosen, RunMode, Runner};

/// More names than this may not fit on a command line.
const LARGEST_BATCH: usize = 1_000;
/// The last attempt at the whole suite has no stall limit.
const ATTEMPTS: u32 = 3;
/// How many times a sole suspect is run alone, since a deadlock or a crash may not happen every time.
const TRIES_ALONE: u32 = 5;
/// Once the first culprit is known, the remaining tests get this long, plus three times the suite's usual duration.
const TIME_FOR_THE_REST: Duration = Duration::from_secs(60);

/// A normal run of the same suite, such as the base's.
pub struct Reference<'a> {
    pub longest_stall: Duration,
    pub seconds: f64,
    /// Called only after an interruption.
    pub tests: &'a dyn Fn() -> Vec<ExpectedTest>,
}

/// A test that the suite should run.
#[derive(Clone, Debug)]
pub struct ExpectedTest {
    /// Its definition.
    pub id: TestId,
    pub native_name: String,
    pub cases: Vec<Option<String>>,
    /// Its time in the reference run. `None` for a new or edited test, which may take any time.
    pub seconds: Option<f64>,
}

pub fn run_past_interruptions(
    checkout: &Checkout,
    unit: &Unit,
    runner: &dyn Runner,
    chosen: Option<&[Chosen]>,
    reference: &Reference,
) -> Result<Attempt<SuiteRun>, RunError> {
    let started = Instant::now();
    let mut stall_limit = Some(suspicion_limit(reference.longest_stall));
    let mut earlier: Option<Interruption> = None;
    let wanted_lines = checkout.wanted_lines();
    for attempt in 1.. {
        let mode = RunMode { stall_limit, runs_steps: true, ..RunMode::default() };
        let Watched { result, interruption } = checkout.run_watched(unit, runner, chosen, mode)?;
        let Some(interruption) = interruption else {
            let unreproduced_crash = earlier.as_ref().and_then(describe_crash);
            return Ok(result.map(|suite| SuiteRun { unreproduced_crash, ..suite }));
        };
        let has_timed_out = matches!(interruption.cause, Cause::TimedOut(_));
        if has_timed_out && interruption.running.is_empty() {
            return Ok(result);
        }

        let mut recovery = Recovery::new(checkout, unit, runner, reference, stall_limit);
        recovery.find_first(&interruption, earlier.as_ref())?;
        if !recovery.stopped.is_empty() {
            recovery.run_the_rest()?;
            return Ok(Ok(recovery.into_suite(started.elapsed())));
        }
        if let Some(obstacle) = recovery.obstacle {
            return Ok(Err(obstacle));
        }
        if has_timed_out || attempt == ATTEMPTS {
            return Ok(result);
        }
        // No test is to blame, so either a test was slow or the machine was busy. Retry with a longer stall limit.
        let longer = stall_limit.map(|limit| suspicion_limit(limit.max(recovery.longest_stall)));
        stall_limit = longer.filter(|_| attempt + 1 < ATTEMPTS);
        // If no test was running, the stall was probably a build, so record line coverage again. Otherwise the coverage
        // instrumentation may have slowed the test down, so retry without it.
        if matches!(interruption.cause, Cause::Stalled(_)) && interruption.running.is_empty() {
            checkout.record_lines(wanted_lines.clone());
        }
        earlier = Some(interruption);
    }
    unreachable!("the last attempt returns")
}

fn describe_crash(interruption: &Interruption) -> Option<String> {
    let Cause::Crashed(ending) = &interruption.cause else { return None };
    Some(match interruption.running.as_slice() {
        [test] => format!("{ending} during `{}`", test.id),
        _ => ending.clone(),
    })
}

/// Tests to run together, as indexes into [`Recovery::tests`].
struct Batch {
    tests: Vec<usize>,
    /// Whether one of these tests was running when a run hung or crashed.
    is_suspect: bool,
}

struct Recovery<'a> {
    checkout: &'a Checkout<'a>,
    unit: &'a Unit<'a>,
    runner: &'a dyn Runner,
    reference: &'a Reference<'a>,
    stall_limit: Option<Duration>,
    tests: Vec<ExpectedTest>,
    places: FxHashMap<TestId, usize>,
    /// For each test, `None` until it has been tried.
    results: Vec<Option<Vec<TestResult>>>,
    load_failures: Vec<LoadFailure>,
    /// A stack: the last batch runs next.
    queue: Vec<Batch>,
    stopped: Vec<StoppedTest>,
    longest_stall: Duration,
    /// The error that ended the search early, if any.
    obstacle: Option<super::Obstacle>,
}

impl<'a> Recovery<'a> {
    fn new(
        checkout: &'a Checkout<'a>,
        unit: &'a Unit<'a>,
        runner: &'a dyn Runner,
        reference: &'a Reference<'a>,
        stall_limit: Option<Duration>,
    ) -> Self {
        let tests = (reference.tests)();
        Self {
            checkout,
            unit,
            runner,
            reference,
            stall_limit,
            places: tests.iter().enumerate().map(|(place, test)| (test.id.clone(), place)).collect(),
            results: vec![None; tests.len()],
            tests,
            load_failures: Vec::new(),
            queue: Vec::new(),
            stopped: Vec::new(),
            longest_stall: Duration::ZERO,
            obstacle: None,
        }
    }

    /// Looks for a test that explains why the whole suite was interrupted. `earlier` is the previous attempt's
    /// interruption.
    fn find_first(&mut self, interruption: &Interruption, earlier: Option<&Interruption>) -> Result<(), RunError> {
        for test in interruption.running.iter().chain(&interruption.finished) {
            self.add_if_unknown(test);
        }
        self.requeue((0..self.tests.len()).collect(), interruption);
        let only_suspect = match interruption.running.as_slice() {
            [test] => Some(self.places[&test.id.definition()]),
            _ => None,
        };
        let has_stalled = !matches!(interruption.cause, Cause::Crashed(_));
        while self.stopped.is_empty() && self.obstacle.is_none() && !(has_stalled && self.has_seen_slow_run()) {
            let Some(batch) = self.queue.pop_if(|batch| batch.is_suspect) else { break };
            match batch.tests[..] {
                [test] if only_suspect == Some(test) => self.run_alone(test, true, TRIES_ALONE)?,
                _ => self.run(batch)?,
            }
        }
        let ids = |interruption: &Interruption| Vec::from_iter(interruption.running.iter().map(|test| test.id.clone()));
        let is_repeated = earlier.is_some_and(|earlier| ids(earlier) == ids(interruption));
        // The only suspect finishes when run alone, but has interrupted the whole suite twice, so blame it anyway.
        if let Some(test) = only_suspect.filter(|_| self.stopped.is_empty() && is_repeated)
            && !matches!(interruption.cause, Cause::TimedOut(_))
        {
            self.blame(test, interruption, false);
        }
        Ok(())
    }

    fn run_the_rest(&mut self) -> Result<(), RunError> {
        let usual = Duration::try_from_secs_f64(self.reference.seconds).unwrap_or_default();
        let deadline = Instant::now() + TIME_FOR_THE_REST + usual * 3;
        while Instant::now() < deadline && self.obstacle.is_none() {
            let Some(batch) = self.queue.pop() else { break };
            self.run(batch)?;
        }
        Ok(())
    }

    fn add_if_unknown(&mut self, result: &TestResult) {
        let id = result.id.definition();
        if !self.places.contains_key(&id) {
            self.places.insert(id.clone(), self.tests.len());
            let native_name = if result.id.case.is_none() { result.native_name.clone() } else { String::new() };
            self.tests.push(ExpectedTest { id, native_name, cases: vec![None], seconds: None });
            self.results.push(None);
        }
    }

    fn run(&mut self, batch: Batch) -> Result<(), RunError> {
        if let [test] = batch.tests[..] {
            return self.run_alone(test, batch.is_suspect, 1);
        }
        let Watched { result, interruption } = self.start(&batch.tests, self.stall_limit)?;
        match interruption {
            Some(interruption) => self.requeue(batch.tests, &interruption),
            None => self.record(&batch.tests, result),
        }
        Ok(())
    }

    fn run_alone(&mut self, test: usize, is_suspect: bool, tries: u32) -> Result<(), RunError> {
        let mut limit = self.limit_alone(test);
        // Once the change is known to cause hangs, a second stall is enough to confirm another one.
        if self.stopped.iter().any(|stopped| stopped.has_hung_twice)
            && self.tests[test].seconds.is_some_and(|it| it < 0.5)
        {
            limit = limit.min(self.stall_limit).or(limit);
        }
        for tried in 1..=tries {
            let Watched { result, interruption } = self.start(&[test], limit)?;
            let Some(interruption) = interruption else {
                self.record(&[test], result);
                if self.obstacle.is_some() || self.has_seen_slow_run() {
                    break;
                }
                continue;
            };
            let is_own = |running: &TestResult| running.id.definition() == self.tests[test].id;
            let is_guilty = interruption.running.is_empty() || interruption.running.iter().any(is_own);
            match interruption.cause {
                // A hang cannot be distinguished from a test that needs more than `guard.timeout`.
                Cause::TimedOut(timeout) if limit.is_none_or(|limit| limit > timeout) => {
                    self.obstacle = result.err().map(|mut obstacle| {
                        obstacle.cause = format!("during `{}`, {}", self.tests[test].id, obstacle.cause);
                        obstacle
                    });
                }
                Cause::Crashed(_) if is_guilty => self.blame(test, &interruption, false),
                _ if is_guilty => self.blame(test, &interruption, is_suspect && tried == 1),
                _ => {}
            }
            break;
        }
        Ok(())
    }

    /// Whether a completed run paused for more than half the stall limit, which suggests slowness and not a hang.
    fn has_seen_slow_run(&self) -> bool {
        self.stall_limit.is_some_and(|limit| self.longest_stall * 2 > limit)
    }

    fn limit_alone(&self, test: usize) -> Option<Duration> {
        self.tests[test].seconds.map(|seconds| confirmation_limit(self.reference.longest_stall, seconds))
    }

    fn start(&self, tests: &[usize], stall_limit: Option<Duration>) -> Result<Watched, RunError> {
        let tests = tests.iter().map(|&test| &self.tests[test]);
        let chosen: Vec<Chosen> = tests.map(|test| Chosen { id: &test.id, native_name: &test.native_name }).collect();
        let mode = RunMode { stall_limit, runs_only_chosen_tests: true, ..RunMode::default() };
        self.checkout.run_watched(self.unit, self.runner, Some(&chosen), mode)
    }

    fn blame(&mut self, test: usize, interruption: &Interruption, has_hung_twice: bool) {
        let ExpectedTest { id, native_name, .. } = &self.tests[test];
        let is_own = |result: &&TestResult| result.id.definition() == *id;
        let mut guilty = interruption.running.iter().find(is_own).cloned().unwrap_or_else(|| TestResult {
            native_name: native_name.clone(),
            line: self.checkout.index().test(id).map(|parsed| parsed.line),
            ..TestResult::new(id.clone(), Outcome::Failed)
        });
        guilty.outcome = Outcome::Failed;
        guilty.failure = Some(interruption.failure());
        let earlier_cases = interruption.finished.iter().filter(is_own).filter(|result| result.id != guilty.id);
        let mut results: Vec<TestResult> = earlier_cases.cloned().collect();
        results.push(guilty);
        self.results[test] = Some(results);
        self.stopped.push(StoppedTest { id: id.clone(), stall_limit: self.limit_alone(test), has_hung_twice });
    }

    /// Takes the results of a batch that ran to its end.
    fn record(&mut self, batch: &[usize], result: Attempt<SuiteRun>) {
        let suite = match result {
            Ok(suite) => suite,
            Err(obstacle) => return self.obstacle = Some(obstacle),
        };
        self.longest_stall = self.longest_stall.max(suite.longest_stall);
        let mut by_test = self.by_test(&suite.run.results);
        for &test in batch.iter().filter(|_| suite.run.cut_short.is_none()) {
            self.results[test] = Some(by_test.remove(&test).unwrap_or_default());
        }
        for failure in suite.run.load_failures {
            if self.load_failures.iter().all(|known| known.scope != failure.scope) {
                self.load_failures.push(failure);
            }
        }
    }

    fn by_test(&self, results: &[TestResult]) -> FxHashMap<usize, Vec<TestResult>> {
        let mut by_test: FxHashMap<usize, Vec<TestResult>> = FxHashMap::default();
        for result in results {
            if let Some(&test) = self.places.get(&result.id.definition()) {
                by_test.entry(test).or_default().push(result.clone());
            }
        }
        by_test
    }

    /// Records the results of an interrupted batch, and queues its remaining tests with the suspects first.
    fn requeue(&mut self, batch: Vec<usize>, interruption: &Interruption) {
        let running = self.by_test(&interruption.running);
        let mut finished = self.by_test(&interruption.finished);
        let mut left = Vec::new();
        for test in batch {
            // A case that the reference run lacks may take any time.
            let is_new = |case: &TestResult| case.id.case.is_some() && !self.tests[test].cases.contains(&case.id.case);
            if running.get(&test).is_some_and(|cases| cases.iter().any(is_new)) {
                self.tests[test].seconds = None;
            }
            match finished.remove(&test) {
                Some(cases) if cases.len() >= self.tests[test].cases.len() && !running.contains_key(&test) => {
                    self.results[test] = Some(cases);
                }
                _ => left.push(test),
            }
        }

        let named: Vec<usize> = left.extract_if(.., |test| running.contains_key(test)).collect();
        if !named.is_empty() {
            self.enqueue(&left, false);
            return named.iter().for_each(|&test| self.enqueue(&[test], true));
        }
        let is_open = |test: &mut usize| interruption.open_files.contains(&self.tests[*test].id.file);
        let mut suspects: Vec<usize> = left.extract_if(.., is_open).collect();
        if suspects.is_empty() {
            suspects = std::mem::take(&mut left);
        }
        let (first, second) = suspects.split_at(suspects.len() / 2);
        self.enqueue(&left, false);
        self.enqueue(second, true);
        self.enqueue(first, true);
    }

    fn enqueue(&mut self, tests: &[usize], is_suspect: bool) {
        self.queue.extend(tests.rchunks(LARGEST_BATCH).map(|tests| Batch { tests: tests.to_vec(), is_suspect }));
    }

    fn into_suite(self, duration: Duration) -> SuiteRun {
        let not_run = self.results.iter().filter(|results| results.is_none()).count();
        let reason = self.obstacle.map_or("too many tests hang or crash".to_owned(), |obstacle| obstacle.cause);
        let run = TestRun {
            results: self.results.into_iter().flatten().flatten().collect(),
            load_failures: self.load_failures,
            cut_short: (not_run > 0).then(|| format!("{reason}, and {not_run} of the tests did not run")),
            has_stray_error: false,
        };
        SuiteRun { run, seconds: duration.as_secs_f64(), stopped: self.stopped, ..SuiteRun::default() }
    }
}

//! Decides when a background job may start a run: within its time budget, and not while more urgent work waits.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::RunError;
use crate::engine::model::{Cache, CacheKey};

/// Lets a long job stop between two runs, to free its worker. The default never stops it.
#[derive(Clone, Default)]
pub struct Preemption {
    is_requested: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    /// The name under which [`Schedule::resume`] saves results.
    job: Option<String>,
    has_yielded: Arc<AtomicBool>,
}

impl Preemption {
    pub fn when(is_requested: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { is_requested: Some(Arc::new(is_requested)), ..Self::default() }
    }

    /// Names the job. When it restarts under the same name, it gets back the results that it had.
    pub fn resuming(self, job: String) -> Self {
        Self { job: Some(job), ..self }
    }

    /// Fails with [`RunError::Cancelled`] if the job should stop now.
    pub fn yield_point(&self) -> Result<(), RunError> {
        if self.is_requested.as_ref().is_some_and(|is_requested| is_requested()) {
            self.has_yielded.store(true, Ordering::Relaxed);
            return Err(RunError::Cancelled);
        }
        Ok(())
    }

    /// Whether this value or a clone of it has stopped the job.
    pub fn has_yielded(&self) -> bool {
        self.has_yielded.load(Ordering::Relaxed)
    }
}

/// The time that a job may take.
#[derive(Clone, Copy)]
pub struct Budget {
    started: Instant,
    allowed: Duration,
}

impl Budget {
    pub fn new(started: Instant, allowed: Duration) -> Self {
        Self { started, allowed }
    }

    /// The budget without time that was spent before a pause, or is reserved for later work.
    pub fn less(self, time: Duration) -> Self {
        Self { allowed: self.allowed.saturating_sub(time), ..self }
    }

    pub fn left(self) -> Duration {
        self.allowed.saturating_sub(self.started.elapsed())
    }
}

/// A run was not started, because the time budget is used up.
#[derive(Debug)]
pub struct OutOfTime;

/// One job's time budget and preemption.
pub struct Schedule {
    budget: Cell<Option<Budget>>,
    pub(super) preemption: Preemption,
    cache: Arc<dyn Cache>,
    /// How often each run was requested. A repeat may give another result, so each is saved separately.
    asked: RefCell<FxHashMap<CacheKey, u32>>,
    /// After each restart the job makes at least one run, so that a busy server cannot starve it.
    has_run: Cell<bool>,
}

impl Schedule {
    pub fn new(time: Option<Duration>, preemption: Preemption, cache: Arc<dyn Cache>) -> Self {
        let budget = Cell::new(time.map(|time| Budget::new(Instant::now(), time)));
        Self { budget, preemption, cache, asked: RefCell::default(), has_run: Cell::new(false) }
    }

    pub fn is_out_of_time(&self) -> bool {
        self.budget.get().is_some_and(|budget| budget.left().is_zero())
    }

    /// Does the work that `what` identifies, or returns its saved result if the job did it before a pause.
    pub fn resume<T: Serialize + DeserializeOwned, E: From<RunError>>(
        &self,
        what: &impl Serialize,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let Some(job) = &self.preemption.job else { return work() };
        let run = CacheKey::new("paused-job", &(job, what));
        let times = *self.asked.borrow_mut().entry(run.clone()).and_modify(|times| *times += 1).or_default();
        let key = CacheKey::new(run.kind, &(run.digest, times));
        if let Some((took, result)) = self.cache.load::<(Duration, T)>(&key) {
            self.budget.update(|budget| budget.map(|budget| budget.less(took)));
            return Ok(result);
        }
        if self.has_run.replace(true) {
            self.preemption.yield_point()?;
        }
        let began = Instant::now();
        let result = work()?;
        self.cache.save(&key, &(began.elapsed(), &result));
        Ok(result)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use proptest::prelude::*;

    use super::*;

    #[derive(Default)]
    struct Memory(Mutex<FxHashMap<CacheKey, Vec<u8>>>);

    impl Cache for Memory {
        fn read(&self, key: &CacheKey) -> Option<Vec<u8>> {
            self.0.lock().unwrap().get(key).cloned()
        }

        fn write(&self, key: &CacheKey, bytes: &[u8]) {
            self.0.lock().unwrap().insert(key.clone(), bytes.to_vec());
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_job_that_always_has_to_pause_ends_and_repeats_no_run(plan in prop::collection::vec(0..3u8, 1..12)) {
            let (cache, runs) = (Arc::new(Memory::default()), Cell::new(0));
            let attempt = |_| {
                let preemption = Preemption::when(|| true).resuming("job".into());
                let schedule = Schedule::new(None, preemption, cache.clone());
                let run = |what| schedule.resume(what, || Ok::<_, RunError>(runs.replace(runs.get() + 1)));
                plan.iter().map(run).collect::<Result<Vec<usize>, _>>().ok()
            };
            let mut attempts: Vec<_> = (0..plan.len()).map(attempt).collect();
            prop_assert_eq!(attempts.pop(), Some(Some(Vec::from_iter(0..plan.len()))));
            prop_assert!(attempts.iter().all(Option::is_none));
        }
    }
}

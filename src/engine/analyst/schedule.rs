//! When runs may begin: within a time budget, and not while more urgent work waits.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::workshop::Halt;
use crate::engine::model::{Cache, CacheKey};
use crate::engine::runs::RunError;

/// Lets a job stop between two runs. Begun again under the same name, it is handed the results that it had.
#[derive(Clone)]
pub struct Pausing {
    pub job: String,
    pub is_wanted: Arc<dyn Fn() -> bool + Send + Sync>,
}

pub struct Schedule {
    began: Instant,
    /// What is left of the budget after the runs before a pause.
    budget: Cell<Option<Duration>>,
    pausing: Option<Pausing>,
    cache: Arc<dyn Cache>,
    /// How often each run has been asked for, since a repeated one may end otherwise.
    asked: RefCell<FxHashMap<CacheKey, u32>>,
    /// Each stint makes one run at least, so that a busy server cannot starve the job.
    has_run: Cell<bool>,
}

impl Schedule {
    pub fn new(budget: Option<Duration>, pausing: Option<Pausing>, cache: Arc<dyn Cache>) -> Self {
        let (asked, has_run) = Default::default();
        Self { began: Instant::now(), budget: Cell::new(budget), pausing, cache, asked, has_run }
    }

    pub(super) fn is_out_of_time(&self) -> bool {
        self.budget.get().is_some_and(|budget| self.began.elapsed() >= budget)
    }

    /// Does the work that `what` names, unless this job did so before a pause. A pause ends the job as cancelled.
    pub fn resume<T: Serialize + DeserializeOwned, E: From<Halt>>(
        &self,
        what: &impl Serialize,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let Some(pausing) = &self.pausing else { return work() };
        let run = CacheKey::new("paused-job", &(&pausing.job, what));
        let times = *self.asked.borrow_mut().entry(run.clone()).and_modify(|times| *times += 1).or_default();
        let key = CacheKey::new(run.kind, &(run.digest, times));
        if let Some((took, result)) = self.cache.load::<(Duration, T)>(&key) {
            self.budget.update(|budget| budget.map(|budget| budget.saturating_sub(took)));
            return Ok(result);
        }
        if self.has_run.replace(true) && (pausing.is_wanted)() {
            return Err(Halt::Run(RunError::Cancelled).into());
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
            let stint = |_| {
                let pausing = Pausing { job: "job".into(), is_wanted: Arc::new(|| true) };
                let schedule = Schedule::new(None, Some(pausing), cache.clone());
                let run = |what| schedule.resume(what, || Ok::<_, Halt>(runs.replace(runs.get() + 1)));
                plan.iter().map(run).collect::<Result<Vec<usize>, _>>().ok()
            };
            let mut stints: Vec<_> = (0..plan.len()).map(stint).collect();
            prop_assert_eq!(stints.pop(), Some(Some(Vec::from_iter(0..plan.len()))));
            prop_assert!(stints.iter().all(Option::is_none));
        }
    }
}

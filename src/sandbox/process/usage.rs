//! What the services of a checkout use, which counts towards the limits of everything else in it.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::family::Family;

/// Measuring shared memory is slow, so a service's figures may be this old.
const MEASURING_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub processes: u64,
    pub memory: u64,
}

/// By the service's number, with the time of measuring.
#[derive(Default)]
pub struct ServiceUsage(Mutex<BTreeMap<usize, (Usage, Instant)>>);

impl ServiceUsage {
    fn all(&self) -> MutexGuard<'_, BTreeMap<usize, (Usage, Instant)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn record(&self, service: usize, family: &Family) {
        let is_due = self.all().get(&service).is_none_or(|(_, measured)| measured.elapsed() >= MEASURING_INTERVAL);
        if is_due {
            let usage = Usage { processes: family.processes(), memory: family.memory() };
            self.all().insert(service, (usage, Instant::now()));
        }
    }

    pub fn forget(&self, service: usize) {
        self.all().remove(&service);
    }

    pub(super) fn total_without(&self, service: Option<usize>) -> Usage {
        let mut total = Usage::default();
        for (_, (usage, _)) in self.all().iter().filter(|(number, _)| Some(**number) != service) {
            total.processes += usage.processes;
            total.memory += usage.memory;
        }
        total
    }
}

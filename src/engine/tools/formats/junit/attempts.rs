//! Interprets a name that appears twice in a report. The meaning depends on the tool; by default they are two tests.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::Case;
use crate::engine::model::test_run::Outcome;

/// The class under which jest-junit lists a file that does not load, once as an error and once as a failure.
pub const JEST_LOAD_FAILURE: &str = "Test suite failed to run";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Producer {
    /// Lists a failure and its teardown error separately, and lists a retried attempt as if it had passed.
    Pytest,
    /// Lists every attempt with its real outcome.
    Gotestsum,
}

impl Producer {
    /// Identifies the tool from this element's name.
    pub fn signed(tag: &str, name: &str) -> Option<Self> {
        match (tag, name) {
            ("testsuites", "pytest tests") | ("testsuite", "pytest") => Some(Self::Pytest),
            ("property", "go.version") => Some(Self::Gotestsum),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Cases {
    pub producer: Option<Producer>,
    all: Vec<Case>,
    /// The index of each class and name in the current suite.
    places: FxHashMap<(String, String), usize>,
}

impl Cases {
    pub fn add(&mut self, mut case: Case) {
        case.passed_on_retry &= case.outcome == Outcome::Passed;
        if self.producer.is_some() || case.class == JEST_LOAD_FAILURE {
            match self.places.entry((case.class.clone(), case.name.clone())) {
                Entry::Occupied(place) => return merge(&mut self.all[*place.get()], case, self.producer),
                Entry::Vacant(place) => drop(place.insert(self.all.len())),
            }
        }
        self.all.push(case);
    }

    pub fn end_suite(&mut self) {
        self.places = FxHashMap::default();
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn finish(self) -> Vec<Case> {
        self.all
    }
}

fn merge(earlier: &mut Case, later: Case, producer: Option<Producer>) {
    use Outcome::{Errored, Failed, Passed};
    let passed_on_retry = match (producer, earlier.outcome, later.outcome) {
        (Some(Producer::Gotestsum), Failed | Errored, Passed) | (Some(Producer::Pytest), Passed, Passed) => true,
        (_, Failed | Errored, _) => return,
        (_, _, outcome) => earlier.passed_on_retry && outcome == Passed,
    };
    *earlier = Case { passed_on_retry, ..later };
}

//! Collects the selected tests of the head. A test that is selected several times keeps its first reason.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::SelectedTest;
use crate::engine::index::{FileImpact, Impact, Reason, SymbolId, Test};
use crate::engine::model::TestId;
use crate::engine::wording::SelectionReason;

pub(super) struct SelectionBuilder<'a> {
    impact: &'a Impact,
    tests: &'a [Test],
    /// Each test's reason, by the test's index. `None` if it is not selected.
    reasons: Vec<Option<Arc<str>>>,
    /// Tests that the index does not list, such as doctests.
    unparsed: BTreeMap<TestId, SelectedTest>,
    /// Caches the reason's text for each symbol, since thousands of tests may share it.
    worded: FxHashMap<SymbolId, Arc<str>>,
}

impl<'a> SelectionBuilder<'a> {
    pub fn new(impact: &'a Impact) -> Self {
        let tests = impact.head().tests();
        Self {
            impact,
            tests,
            reasons: vec![None; tests.len()],
            unparsed: BTreeMap::new(),
            worded: FxHashMap::default(),
        }
    }

    /// Selects the tests for which `is_wanted`, given the test's index and the test, returns true.
    pub fn add_where(&mut self, reason: impl Display, is_wanted: impl Fn(usize, &Test) -> bool) {
        let reason = Arc::<str>::from(reason.to_string());
        for (place, test) in self.tests.iter().enumerate() {
            if self.reasons[place].is_none() && is_wanted(place, test) {
                self.reasons[place] = Some(Arc::clone(&reason));
            }
        }
    }

    pub fn add_named<'b>(&mut self, reason: impl Display, ids: impl IntoIterator<Item = &'b TestId>) {
        let reason = Arc::<str>::from(reason.to_string());
        for id in ids {
            let namesakes = self.impact.head().tests_in(&id.file).iter();
            for test in namesakes.filter(|test| test.id.name == id.name && test.id.groups == id.groups) {
                let place = self.place(test);
                self.reasons[place].get_or_insert_with(|| Arc::clone(&reason));
            }
        }
    }

    pub fn add_positions(&mut self, reason: impl Display, positions: impl IntoIterator<Item = usize>) {
        let reason = Arc::<str>::from(reason.to_string());
        for position in positions {
            self.reasons[position].get_or_insert_with(|| Arc::clone(&reason));
        }
    }

    /// Selects the tests that the graph links to these files' changes, if `is_wanted` accepts their index.
    pub fn add_reaching<'b>(
        &mut self,
        files: impl IntoIterator<Item = &'b FileImpact>,
        is_wanted: impl Fn(usize) -> bool,
    ) where
        'a: 'b,
    {
        for (test, reason) in self.impact.tests_reaching(files) {
            let place = self.place(test);
            if self.reasons[place].is_none() && is_wanted(place) {
                self.reasons[place] = Some(self.word(reason));
            }
        }
    }

    pub fn add_unparsed(&mut self, id: &TestId, line: u32, reason: impl Display) {
        self.unparsed.entry(id.clone()).or_insert_with(|| SelectedTest {
            id: id.clone(),
            line,
            reason: reason.to_string().into(),
        });
    }

    pub fn has(&self, test: &Test) -> bool {
        self.reasons[self.place(test)].is_some()
    }

    pub fn has_all(&self) -> bool {
        self.reasons.iter().all(Option::is_some)
    }

    /// The number of known tests, whether selected or not.
    pub fn total(&self) -> usize {
        self.tests.len() + self.unparsed.len()
    }

    /// In the order of their files.
    pub fn into_tests(self) -> Vec<SelectedTest> {
        let picked = self
            .tests
            .par_iter()
            .with_min_len(1024)
            .zip(self.reasons)
            .filter_map(|(test, reason)| Some((test, reason?)));
        let picked = picked.map(|(test, reason)| SelectedTest { id: test.id.clone(), line: test.line, reason });
        let mut tests: Vec<SelectedTest> = picked.collect();
        for test in self.unparsed.into_values() {
            tests.insert(tests.partition_point(|other| other.id.file <= test.id.file), test);
        }
        tests
    }

    pub fn place(&self, test: &Test) -> usize {
        self.tests.element_offset(test).expect("a test of the head")
    }

    fn word(&mut self, reason: Reason) -> Arc<str> {
        let (base, head) = (self.impact.base(), self.impact.head());
        match reason {
            Reason::Edited => SelectionReason::Edited.to_string().into(),
            Reason::Reaches(symbol) => {
                let word = || {
                    SelectionReason::Reaches { name: &head.name(symbol), place: &head.location(symbol) }
                        .to_string()
                        .into()
                };
                self.worded.entry(symbol).or_insert_with(word).clone()
            }
            Reason::Reached(symbol) => {
                SelectionReason::Reached { name: &base.name(symbol), path: base.path(symbol.file) }.to_string().into()
            }
            Reason::Requests(endpoint) => {
                SelectionReason::Requests { endpoint: &endpoint.endpoint.name() }.to_string().into()
            }
        }
    }
}

//! Traceability: the requirements that a commit declares, and the tests that verify each.

mod area_file;
mod catalog;
mod conventions;
mod files;
mod front_matter;
mod gherkin;
mod ids;
mod loose_ids;
mod markdown;
mod markers;
mod test_cases;
mod tier;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use catalog::{Catalog, Id, Link, Requirement};
pub use conventions::{AreaSettings, Conventions, IdPattern, TierPaths};
pub use gherkin::{Scenario, scenarios};
pub use markers::{Marker, Markers, Nearness};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
pub use tier::Tier;

use crate::engine::index::{Index, Test};
use crate::engine::model::{Gap, Location, RepoPath, TestId};
use crate::engine::syntax::facts::NoteKind;
use crate::engine::syntax::layout::FileId;

#[derive(Clone, Debug, PartialEq)]
pub struct TracedTest {
    pub id: TestId,
    pub line: u32,
    pub tier: Tier,
    pub is_skipped: bool,
    /// The ids that it names or inherits, sorted, without outdated links.
    pub ids: Vec<Id>,
}

/// One commit's requirements, and the markers that tie code and tests to them.
pub struct Trace {
    catalog: Catalog,
    markers: FxHashMap<FileId, Markers>,
    tests: Vec<TracedTest>,
    /// The indices of the tests that verify each id. Has every id used outside the index, even one with no test.
    verifiers: FxHashMap<Id, Vec<usize>>,
    gaps: Vec<Gap>,
}

impl Trace {
    pub fn new(index: &Index, conventions: Conventions<'_>) -> Self {
        let (found, sources): (_, Vec<FileId>) = (index.tests(), index.sources().collect());
        let catalog = Catalog::read(index.snapshot(), conventions, index.limits().bytes);
        let markers = sources.par_iter().map(|&file| (file, Markers::of(index.facts(file), &catalog))).collect();
        let gaps = catalog.gaps().to_vec();
        let verifiers = catalog.linked().map(|id| (id.clone(), Vec::new())).collect();
        let mut trace = Self { catalog, markers, tests: Vec::new(), verifiers, gaps };
        trace.tests = found.par_iter().map(|test| trace.follow(index, test, conventions.tiers)).collect();
        for file in sources {
            let links = trace.markers[&file].all().map(|marker| (marker.link.clone(), marker.line)).collect();
            trace.record(index.path(file), links);
        }
        trace.add_scenarios(index, conventions.tiers);
        for (at, test) in trace.tests.iter().enumerate() {
            for id in test.ids.iter().flat_map(|id| trace.catalog.verified_by(id)) {
                let tests = trace.verifiers.entry(id).or_default();
                tests.extend((tests.last() != Some(&at)).then_some(at));
            }
        }
        trace.gaps.sort();
        trace.gaps.dedup();
        trace
    }

    fn follow(&self, index: &Index, test: &Test, tiers: &TierPaths) -> TracedTest {
        let (own, suite) = (test.symbol, test.suite);
        let own_markers = self.markers(own.file).map(|markers| markers.of_test(index.facts(own.file), own.symbol));
        let inherited = self.markers(suite.file).map(|markers| markers.of_suite(index.facts(suite.file), suite.symbol));
        let tagged = || {
            let in_notes = index.notes_of_test(test).find_map(|(file, note)| {
                let text = index.facts(file).text(note.text);
                if note.kind == NoteKind::Mark { Tier::of_mark(text) } else { Tier::of_prose(text) }
            });
            in_notes.or_else(|| {
                [&test.id.name].into_iter().chain(test.id.groups.iter().rev()).find_map(|title| Tier::of_prose(title))
            })
        };
        TracedTest {
            id: test.id.clone(),
            line: test.line,
            tier: tiers.decide(&test.id.file, tagged),
            is_skipped: test.skipped,
            ids: current_ids(own_markers.into_iter().chain(inherited).flatten().map(|marker| &marker.link)),
        }
    }

    fn add_scenarios(&mut self, index: &Index, tiers: &TierPaths) {
        let read = |file: &RepoPath, text: &str| -> Vec<_> {
            let follow = |scenario: &Scenario| {
                let links = self.catalog.links_of(scenario);
                let test = TracedTest {
                    id: scenario.id(file),
                    line: scenario.line,
                    tier: tiers.decide(file, || scenario.tags().find_map(Tier::of_mark)),
                    is_skipped: scenario.is_skipped(),
                    ids: current_ids(links.iter().map(|(link, _)| link)),
                };
                (test, links)
            };
            scenarios(text).iter().map(follow).collect()
        };
        let (features, unread) = files::read_files(index.snapshot(), index.limits().bytes, Scenario::is_in, read);
        self.gaps.extend(unread);
        for (test, links) in features.into_iter().flat_map(|(_, scenarios)| scenarios) {
            self.record(&test.id.file, links);
            self.tests.push(test);
        }
    }

    fn record(&mut self, file: &RepoPath, links: Vec<(Link, u32)>) {
        for (link, line) in links {
            self.gaps.extend(link.outdated_at(&Location::new(file.clone(), line)));
            self.verifiers.entry(link.id).or_default();
        }
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// `None` for a file that is not source code.
    pub fn markers(&self, file: FileId) -> Option<&Markers> {
        self.markers.get(&file)
    }

    /// The index's tests in their order, followed by the Gherkin scenarios.
    pub fn tests(&self) -> &[TracedTest] {
        &self.tests
    }

    pub fn into_tests(self) -> Vec<TracedTest> {
        self.tests
    }

    /// The indices of the tests that name an id, or name a test case or design item that covers it. Includes skipped
    /// tests.
    pub fn verifiers(&self, id: &str) -> &[usize] {
        self.verifiers.get(id).map_or(&[], Vec::as_slice)
    }

    /// Whether the commit declares or names this id.
    pub fn knows(&self, id: &str) -> bool {
        self.verifiers.contains_key(id) || self.catalog.requirement(id).is_some()
    }

    pub fn has_ids(&self) -> bool {
        !self.catalog.is_empty() || !self.verifiers.is_empty()
    }

    /// The declared requirements of each area.
    pub fn areas(&self) -> BTreeMap<Arc<str>, Vec<Requirement>> {
        let mut areas: BTreeMap<Arc<str>, Vec<Requirement>> = BTreeMap::new();
        for requirement in self.catalog.requirements() {
            areas.entry(requirement.area.clone()).or_default().push(requirement.clone());
        }
        areas
    }

    /// Returns a requirement for an id that code or tests name but no index declares.
    pub fn undeclared(&self, id: &Id) -> Option<Requirement> {
        (self.verifiers.contains_key(id) && self.catalog.requirement(id).is_none()).then(|| Requirement::undeclared(id))
    }

    pub fn gaps(&self) -> &[Gap] {
        &self.gaps
    }
}

fn current_ids<'a>(links: impl Iterator<Item = &'a Link>) -> Vec<Id> {
    let mut ids: Vec<Id> = links.filter(|link| link.outdated.is_none()).map(|link| link.id.clone()).collect();
    ids.sort();
    ids.dedup();
    ids
}

//! Narrows the test selection with a coverage map.
//!
//! Coverage is used only for functions that run solely during tests, and that are edited or use an edited declaration.
//! Code that runs once is attributed to at most one test, so the dependency graph is still used for imports, shared
//! set-up and caches.

mod caches;
mod data;
mod declarations;
mod functions;
mod own_objects;
mod touched;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

pub(super) use self::functions::edits_only_bodies;
use self::touched::Touched;
use super::builder::SelectionBuilder;
use crate::engine::index::{FileImpact, Impact, Index, SymbolId, UnknownUsers};
use crate::engine::model::coverage::{CoverageMap, Footprint};
use crate::engine::model::{RepoPath, TestId};
use crate::engine::repo::RepoError;
use crate::engine::wording::SelectionReason;

/// The coverage map, joined to the tests of the head.
struct Measured<'a> {
    impact: &'a Impact,
    map: &'a CoverageMap,
    /// Each test's coverage, by the test's index.
    footprints: Vec<Option<&'a Footprint>>,
}

#[derive(Default)]
pub(super) struct Outcome<'a> {
    /// The changed files whose users are known from the coverage map, but not from the dependency graph.
    pub explained: Vec<&'a RepoPath>,
    /// The changed files whose edits were all handled with the coverage map, so that the dependency graph is not
    /// needed.
    pub narrowed: Vec<&'a RepoPath>,
}

/// Selects tests with the map.
pub(super) fn pick<'a>(
    builder: &mut SelectionBuilder<'a>,
    impact: &'a Impact,
    map: &'a CoverageMap,
) -> Result<Outcome<'a>, RepoError> {
    let head = impact.head();
    let measured = Measured { impact, map, footprints: head.tests().iter().map(|test| map.of(&test.id)).collect() };
    let (mut bodies, mut left_to_graph, mut explained) = (Vec::new(), Vec::new(), Vec::new());
    let mut narrowed: BTreeMap<_, Vec<&FileImpact>> = BTreeMap::new();
    let mut declared = Vec::new();
    let mut wholly_narrowed = Vec::new();
    let mut touched = Touched::new(impact.base(), map);
    for file in impact.files().iter().filter(|file| !file.is_cosmetic()) {
        let split = functions::split(impact, file, map)?;
        let mut is_narrowed = !split.bodies.is_empty();
        if split.rest.is_none() && is_narrowed && file.unknown_users == Some(UnknownUsers::NotImported) {
            explained.push(file.path());
        }
        bodies.extend(split.bodies);
        if let Some(edits) = split.rest {
            let rest = declarations::split(impact, &edits, map, &mut touched)?;
            if (rest.changed.len(), rest.removed.len()) != (edits.changed.len(), edits.removed.len()) {
                is_narrowed = true;
                declared.push(edits);
            }
            if rest.is_cosmetic() && rest.detached.is_empty() {
                wholly_narrowed.push(file.path());
            } else {
                left_to_graph.push(rest);
            }
        }
        if is_narrowed {
            narrowed.entry(language_of(head, file.path())).or_default().push(file);
        }
    }
    bodies.extend(touched.bodies);
    bodies.sort_by_key(|body| body.symbol);
    bodies.dedup_by_key(|body| body.symbol);
    builder.add_reaching(&left_to_graph, |_| true);
    for body in &bodies {
        measured.pick_those_that_ran(builder, body.symbol, &body.lines);
    }
    for (test, user) in impact.base().tests_reaching(touched.seeds) {
        builder.add_named(SelectionReason::UsesDeclaration { name: &impact.base().name(user) }, [&test.id]);
    }
    for file in &declared {
        measured.pick_by_file_coverage(builder, file);
    }
    for file in &left_to_graph {
        measured.pick_by_file_coverage(builder, file);
        if data::pick(builder, &measured, file)? {
            explained.extend(impact.files().iter().map(FileImpact::path).find(|path| *path == file.path()));
        }
    }
    for path in impact.files().iter().filter_map(|file| file.change.old_path()) {
        measured.pick_where(builder, SelectionReason::Opened { path }, |footprint| footprint.opened.contains(path));
    }
    for cache in caches::in_front_of(&measured, &bodies)? {
        caches::pick_users(builder, &measured, cache)?;
    }
    for (language, files) in narrowed {
        builder.add_reaching(files, |place| !measured.is_fully_known(place, language));
    }
    for file in &declared {
        measured.pick_one_that_loads(builder, file);
    }
    measured.pick_unparsed(builder, &bodies, &[left_to_graph, declared].concat());
    Ok(Outcome { explained, narrowed: wholly_narrowed })
}

/// Selects the tests that are missing from the coverage map. For a language without coverage data, the dependency graph
/// is used instead.
pub(super) fn pick_unmapped(builder: &mut SelectionBuilder, impact: &Impact, map: &CoverageMap) {
    let files: BTreeSet<&RepoPath> = map.tests.keys().map(|test| &test.file).collect();
    let mapped: BTreeSet<_> = files.into_iter().filter_map(|file| language_of(impact.base(), file)).collect();
    builder.add_where(SelectionReason::Unmapped, |_, test| {
        map.of(&test.id).is_none() && language_of(impact.head(), &test.id.file).is_some_and(|at| mapped.contains(at))
    });
}

fn language_of(index: &Index, path: &RepoPath) -> Option<&'static str> {
    Some(index.language(index.file(path.as_str())?)?.name())
}

impl Measured<'_> {
    fn pick_where(
        &self,
        builder: &mut SelectionBuilder,
        reason: SelectionReason,
        is_wanted: impl Fn(&Footprint) -> bool,
    ) {
        builder.add_where(reason, |place, _| self.footprints[place].is_some_and(&is_wanted));
    }

    /// Selects the tests that ran these lines. `symbol` and `lines` refer to the base.
    fn pick_those_that_ran(&self, builder: &mut SelectionBuilder, symbol: SymbolId, lines: &std::ops::Range<u32>) {
        let (base, path) = (self.impact.base(), self.impact.base().path(symbol.file));
        let name = base.name(symbol);
        self.pick_where(builder, SelectionReason::RanFunction { name: &name, path }, |footprint| {
            footprint.ran(path, lines)
        });
    }

    /// Selects the tests that coverage links to the changed file, including by paths that the graph cannot see.
    fn pick_by_file_coverage(&self, builder: &mut SelectionBuilder, file: &FileImpact) {
        let (base, head) = (self.impact.base(), self.impact.head());
        let Some(old) = file.change.old_path().filter(|path| self.map.executable.contains_key(*path)) else { return };
        for &symbol in file.replaced.iter().filter(|id| id.symbol != 0) {
            self.pick_those_that_ran(builder, symbol, &base.symbol(symbol).lines);
        }
        let symbols = head
            .file(file.path().as_str())
            .into_iter()
            .flat_map(|file| (0..head.facts(file).symbols.len() as u32).map(move |symbol| SymbolId { file, symbol }));
        let linked: FxHashSet<usize> =
            head.tests_reaching(symbols).iter().map(|(test, _)| builder.place(test)).collect();
        builder.add_where(SelectionReason::RanFile { path: old }, |place, _| {
            !linked.contains(&place) && self.footprints[place].is_some_and(|ran| ran.files.contains_key(old))
        });
    }

    /// Makes sure that some selected test loads the file, since an edit may stop it from loading. If none does, selects
    /// one test that ran the file or is certain to load it. If there is no such test, selects every test that may load
    /// it.
    fn pick_one_that_loads(&self, builder: &mut SelectionBuilder, file: &FileImpact) {
        let head = self.impact.head();
        let Some(id) = head.file(file.path().as_str()) else { return };
        let has_run_it = |place: &usize| self.footprints[*place].is_some_and(|ran| ran.files.contains_key(file.path()));
        let mut loaders: Vec<usize> = (0..self.footprints.len()).filter(has_run_it).collect();
        if loaders.is_empty() {
            let loading =
                head.tests_loading(id).into_iter().filter(|test| !test.skipped).map(|test| builder.place(test));
            loaders.extend(loading.filter(|&place| self.footprints[place].is_some()));
        }
        if loaders.is_empty() {
            loaders.extend(head.tests_reaching(head.symbols_of(id)).iter().map(|(test, _)| builder.place(test)));
        } else if loaders.iter().any(|&place| builder.has(&head.tests()[place])) {
            return;
        } else {
            loaders.truncate(1);
        }
        builder.add_positions(SelectionReason::Loads { path: file.path() }, loaders);
    }

    /// Selects tests that are in the map but not in the index. The graph does not know them, so any changed file that
    /// they used counts.
    fn pick_unparsed(&self, builder: &mut SelectionBuilder, bodies: &[functions::Body], left_to_graph: &[FileImpact]) {
        let (base, head) = (self.impact.base(), self.impact.head());
        let is_unparsed = |id: &TestId| base.test(id).is_none() && head.snapshot().contains(id.file.as_str());
        for (id, ran) in self.map.tests.iter().filter(|(id, _)| is_unparsed(id) && head.test(id).is_none()) {
            let mut edited = bodies.iter().map(|body| (base.path(body.symbol.file), &body.lines));
            let mut others = left_to_graph.iter().filter_map(|file| file.change.old_path());
            let touched =
                |path: &&RepoPath| id.file == **path || ran.files.contains_key(*path) || ran.opened.contains(*path);
            let cause = edited.find(|(path, lines)| ran.ran(path, lines)).map(|(path, _)| path);
            if let Some(path) = cause.or_else(|| others.find(touched)) {
                builder.add_unparsed(id, 1, SelectionReason::Used { path });
            }
        }
    }

    /// Whether the map records everything that the test runs in this language. A test that ran no production code does
    /// not qualify, since it may use a server.
    fn is_fully_known(&self, place: usize, language: Option<&str>) -> bool {
        let (base, head) = (self.impact.base(), self.impact.head());
        let is_production = |path: &RepoPath| base.file(path.as_str()).is_some_and(|file| !base.is_test_code(file));
        language_of(head, &head.tests()[place].id.file) == language
            && self.footprints[place].is_some_and(|ran| !ran.is_partial && ran.files.keys().any(is_production))
    }
}

//! The index of one commit: its symbols, endpoints and tests, and the dependency graph between them.
//!
//! The graph is traversed in two ways. Backwards from a change it over-approximates, since a test must never be missed:
//! code that uses a type depends on all its methods. Forwards from an endpoint or test it is narrower, since the chain is
//! shown as evidence: a method counts only once its name has been used, and is direct only if a call leads to it.

mod build_units;
mod calls;
mod causes;
mod changed_lines;
mod contracts;
mod dependencies;
mod described_routes;
mod discovery;
mod docstrings;
mod endpoint_impact;
mod endpoint_pairs;
pub mod endpoints;
mod fact_store;
mod graph;
mod handler_calls;
mod impact;
mod inference;
mod labels;
mod link;
mod link_store;
mod locked_packages;
mod lookup;
mod names;
mod on_demand;
mod packed_edges;
mod reach;
mod readers;
mod rendering;
mod requests;
mod role;
mod start_up;
mod symbol_diff;
mod test_files;
mod trail;
mod unknown_frameworks;
mod unread_routes;
mod users;
mod walk_tables;
mod wiring;

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use causes::{Cause, Confidence, Via};
pub use changed_lines::{ChangedLines, changed_lines};
pub use contracts::ContractChange;
pub use discovery::{GENERATED_TESTS, Test};
pub use endpoint_impact::{EndpointImpact, EndpointStatus};
use endpoints::Routes;
use fact_store::Parsed;
use graph::Graph;
pub use impact::{FileImpact, Impact, Reason, UnknownUsers};
pub use labels::{BUILT_IN_LABELS, has_label, protective_label};
pub use lookup::Meaning;
use names::Names;
use requests::Requests;
pub use role::FileRole;

use crate::engine::languages::builds::BuildGraph;
use crate::engine::languages::{LANGUAGES, Language};
use crate::engine::model::{Cache, Gap, Location, ParseLimits, Progress, RepoPath, TestId, decode_text};
use crate::engine::repo::{RepoError, Snapshot};
use crate::engine::syntax::facts::{Facts, Note, NoteKind, Symbol, Traits};
use crate::engine::syntax::layout::{FileId, Layout, Module, Sources};
use crate::engine::syntax::suites::SuiteFile;
use crate::engine::syntax::{Grammar, Unreadable};
use crate::engine::wording::SourceGap;

/// A symbol of one commit. Symbol 0 is the file itself, and every file has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId {
    pub file: FileId,
    pub symbol: u32,
}

impl SymbolId {
    pub fn module(file: FileId) -> Self {
        Self { file, symbol: 0 }
    }
}

/// Builds indexes, using a cache, parse limits and a progress reporter.
pub struct Indexer<'a> {
    pub cache: Arc<dyn Cache>,
    pub limits: ParseLimits,
    pub progress: &'a dyn Progress,
}

#[derive(Clone)]
struct Source {
    /// Its index in [`LANGUAGES`].
    language: usize,
    grammar: &'static Grammar,
    parsed: Arc<Parsed>,
    is_test_code: bool,
}

/// The index of one commit. Its parts are computed in parallel on first use, so first request them outside any parallel
/// loop.
pub struct Index {
    snapshot: Snapshot,
    cache: Arc<dyn Cache>,
    limits: ParseLimits,
    /// Indexed by [`FileId`]. `None` for a file that is not source code.
    sources: Vec<Option<Source>>,
    /// Indexed by language.
    layouts: Vec<OnceLock<Box<dyn Layout>>>,
    blank: Parsed,
    names: OnceLock<Names>,
    tests: OnceLock<Vec<Test>>,
    graph: OnceLock<Graph>,
    routes: OnceLock<Routes>,
    requests: OnceLock<Requests>,
    exact: OnceLock<walk_tables::Tables>,
    calls: OnceLock<calls::CallGraph>,
    /// Indexed by language.
    builds: Vec<OnceLock<Option<BuildGraph>>>,
}

impl Indexer<'_> {
    pub fn index(&self, snapshot: &Snapshot) -> Result<Index, RepoError> {
        self.index_all([snapshot]).map(|[index]| index)
    }

    /// Also keeps the syntax trees of the test files that have to be parsed, for [`Index::take_suite`].
    pub fn index_with_suites(&self, snapshot: &Snapshot) -> Result<Index, RepoError> {
        self.index_one(snapshot, true, None)
    }

    /// Indexes a commit, reusing the facts of the files that it shares with `known`. This works even without a cache.
    pub fn index_beside(&self, known: &Index, snapshot: &Snapshot) -> Result<Index, RepoError> {
        self.index_one(snapshot, false, Some(known))
    }

    fn index_one(&self, snapshot: &Snapshot, keeps_suites: bool, known: Option<&Index>) -> Result<Index, RepoError> {
        let sources = fact_store::load(self, &[snapshot], keeps_suites, known)?.pop().unwrap_or_default();
        let mut index = self.assemble(snapshot, sources);
        test_files::mark(&mut index);
        Ok(index)
    }

    /// Indexes several commits, loading the blobs that they share only once.
    pub fn index_all<const N: usize>(&self, snapshots: [&Snapshot; N]) -> Result<[Index; N], RepoError> {
        let mut sources = fact_store::load(self, &snapshots, false, None)?.into_iter();
        let mut indexes = snapshots.map(|snapshot| self.assemble(snapshot, sources.next().unwrap_or_default()));
        indexes.as_mut_slice().par_iter_mut().for_each(test_files::mark);
        Ok(indexes)
    }

    fn assemble(&self, snapshot: &Snapshot, sources: Vec<Option<Source>>) -> Index {
        Index {
            snapshot: snapshot.clone(),
            cache: Arc::clone(&self.cache),
            limits: self.limits,
            layouts: LANGUAGES.iter().map(|_| OnceLock::new()).collect(),
            sources,
            blank: Parsed::new(Ok(Facts::blank())),
            names: OnceLock::new(),
            tests: OnceLock::new(),
            graph: OnceLock::new(),
            routes: OnceLock::new(),
            requests: OnceLock::new(),
            exact: OnceLock::new(),
            calls: OnceLock::new(),
            builds: LANGUAGES.iter().map(|_| OnceLock::new()).collect(),
        }
    }
}

/// Queries about files.
impl Index {
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub fn limits(&self) -> ParseLimits {
        self.limits
    }

    pub fn file(&self, path: &str) -> Option<FileId> {
        FileId::find(&self.snapshot, path)
    }

    pub fn path(&self, file: FileId) -> &RepoPath {
        file.path(&self.snapshot)
    }

    /// The files in a language that Sprag knows, in the order of their paths.
    pub fn sources(&self) -> impl Iterator<Item = FileId> {
        (0..).map(FileId).zip(&self.sources).filter_map(|(file, source)| source.as_ref().map(|_| file))
    }

    fn source(&self, file: FileId) -> Option<&Source> {
        self.sources[file.0 as usize].as_ref()
    }

    fn parsed(&self, file: FileId) -> &Parsed {
        self.source(file).map_or(&self.blank, |source| &source.parsed)
    }

    /// The file's facts, or [`Facts::blank`] if it is not source code or could not be read.
    pub fn facts(&self, file: FileId) -> &Facts {
        &self.parsed(file).facts
    }

    /// Takes the parsed test file that [`Indexer::index_with_suites`] kept. A second call returns `None`.
    pub fn take_suite(&self, file: FileId) -> Option<SuiteFile> {
        self.parsed(file).suite.lock().ok()?.take().map(|suite| *suite)
    }

    pub fn unreadable(&self, file: FileId) -> Option<Unreadable> {
        self.parsed(file).unreadable
    }

    pub fn language(&self, file: FileId) -> Option<&'static dyn Language> {
        Some(LANGUAGES[self.source(file)?.language])
    }

    pub fn grammar(&self, file: FileId) -> Option<&'static Grammar> {
        Some(self.source(file)?.grammar)
    }

    pub fn layout(&self, file: FileId) -> Option<&dyn Layout> {
        Some(self.layout_of(self.source(file)?.language))
    }

    fn layout_of(&self, language: usize) -> &dyn Layout {
        &**self.layouts[language].get_or_init(|| LANGUAGES[language].layout(&self.sources_in(language)))
    }

    fn sources_in(&self, language: usize) -> Sources<'_> {
        let files = self.sources().filter(|&file| self.source(file).is_some_and(|source| source.language == language));
        Sources {
            snapshot: &self.snapshot,
            files: files.map(|file| (file, self.path(file), self.facts(file))).collect(),
        }
    }

    /// The layout of each language, if any file is in it.
    fn layouts(&self) -> Vec<Option<&dyn Layout>> {
        let mut is_used = vec![false; LANGUAGES.len()];
        self.sources.iter().flatten().for_each(|source| is_used[source.language] = true);
        is_used
            .into_par_iter()
            .enumerate()
            .map(|(language, is_used)| is_used.then(|| self.layout_of(language)))
            .collect()
    }

    /// The module that an import in `from` names, if it is in the repository.
    pub fn resolve(&self, from: FileId, module: &str) -> Option<Module> {
        self.layout(from)?.resolve(from, module)
    }

    /// The text that the facts' offsets refer to.
    pub fn source_text(&self, file: FileId) -> Result<String, RepoError> {
        let bytes = self.snapshot.repository().read(self.snapshot.entries()[file.0 as usize].blob)?;
        Ok(decode_text(&bytes).into_owned())
    }

    /// Whether the file is a test or serves only tests.
    pub fn is_test_code(&self, file: FileId) -> bool {
        match self.source(file) {
            Some(source) => source.is_test_code,
            None => role::is_test_path(self.path(file)),
        }
    }

    /// Like [`FileRole::of`], which uses only the path, but also recognises a test file with an unusual name.
    pub fn role(&self, file: FileId) -> FileRole {
        if self.is_test_code(file) { FileRole::Test } else { FileRole::of(self.path(file)) }
    }

    /// Returns a gap for each manifest or settings file that does not parse, in the folders above these files.
    pub fn settings_gaps<'a>(&self, files: impl IntoIterator<Item = &'a RepoPath>) -> Vec<Gap> {
        let folders: FxHashSet<&str> = files.into_iter().flat_map(RepoPath::ancestors).collect();
        let mut gaps = Vec::new();
        for path in self.snapshot.files().map(|entry| &entry.path).filter(|path| folders.contains(path.folder())) {
            let error = LANGUAGES.iter().find_map(|language| language.settings_error(&self.snapshot, path));
            // A fixture may be broken on purpose.
            if let Some(line) = error.filter(|_| !role::is_test_path(path)) {
                gaps.push(SourceGap::UnparsedSettings { path, line }.into());
            }
        }
        gaps
    }

    /// Says why a source file was skipped or read only in part, if it was.
    pub fn gap_of(&self, file: FileId) -> Option<Gap> {
        let path = self.path(file);
        match (self.unreadable(file), self.facts(file).syntax_error) {
            (Some(cause), _) => Some(SourceGap::SkippedFile { path, cause: &cause }.into()),
            (_, Some(line)) => Some(SourceGap::UnparsedFile { path, line }.into()),
            _ => None,
        }
    }
}

/// Queries about symbols.
impl Index {
    pub fn symbol(&self, id: SymbolId) -> &Symbol {
        self.facts(id.file).symbol(id.symbol)
    }

    /// The innermost symbol on a line, or the file's module.
    pub fn symbol_at(&self, path: &RepoPath, line: u32) -> Option<SymbolId> {
        let file = self.file(path.as_str())?;
        Some(SymbolId { file, symbol: self.facts(file).symbol_at_line(line) })
    }

    /// `Class.method`, or the file's name for a module.
    pub fn name(&self, id: SymbolId) -> String {
        let name = self.facts(id.file).qualified_name(id.symbol);
        if name.is_empty() { self.path(id.file).file_name().to_owned() } else { name }
    }

    /// Whether a symbol is in test code, or in a part of a file that is compiled only for tests.
    pub fn serves_tests(&self, id: SymbolId) -> bool {
        let facts = self.facts(id.file);
        facts.lineage(id.symbol).any(|at| facts.symbol(at).traits.contains(Traits::TEST_ONLY))
            || self.is_test_code(id.file)
    }

    pub fn location(&self, id: SymbolId) -> Location {
        Location { file: self.path(id.file).clone(), line: self.symbol(id).lines.start }
    }

    fn names(&self) -> &Names {
        self.names.get_or_init(|| Names::new(self))
    }

    fn graph(&self) -> &Graph {
        self.graph.get_or_init(|| wiring::build(self))
    }

    pub fn routes(&self) -> &Routes {
        self.routes.get_or_init(|| endpoints::find(self, &*self.cache))
    }

    /// Whether another file imports, names or uses this one.
    pub fn is_used(&self, file: FileId) -> bool {
        self.graph().is_used[file.0 as usize]
    }

    /// Whether the type is related by inheritance to a class outside the repository, which may then call its methods.
    pub fn is_open_type(&self, id: SymbolId) -> bool {
        self.graph().open_hierarchies().contains(&self.graph().node(id))
    }

    /// Returns these symbols and everything that depends on them, directly or transitively.
    pub fn dependents(&self, symbols: impl IntoIterator<Item = SymbolId>) -> Vec<SymbolId> {
        let graph = self.graph();
        let spread = graph.spread(symbols.into_iter().map(|symbol| graph.node(symbol)), |_| true);
        spread.touched().filter_map(|(node, _)| graph.symbol(node)).collect()
    }
}

/// Queries about tests.
impl Index {
    /// Sorted by file and line. Titles may repeat, so ids need not be unique.
    pub fn tests(&self) -> &[Test] {
        self.tests.get_or_init(|| discovery::find(self))
    }

    pub fn tests_in(&self, path: &RepoPath) -> &[Test] {
        let from = &self.tests()[self.tests().partition_point(|test| test.id.file < *path)..];
        &from[..from.partition_point(|test| test.id.file == *path)]
    }

    /// The tests whose files load this one through imports at their top levels.
    pub fn tests_loading(&self, file: FileId) -> Vec<&Test> {
        let graph = self.graph();
        let is_at_top = |node| graph.symbol(node).is_none_or(|id| id.symbol == 0);
        let start = std::iter::once(graph.node(SymbolId::module(file)));
        let spread = graph.spread(start, |edge| edge.link == graph::Link::Loads && is_at_top(edge.from));
        spread.tests(graph).into_iter().map(|(test, _)| &self.tests()[test]).collect()
    }

    /// The file's doctests, each with its line.
    pub fn doctests_in(&self, file: FileId) -> Vec<(TestId, u32)> {
        let doctests = self.layout(file).and_then(|layout| layout.doctests());
        doctests.map(|doctests| doctests.in_file(file, self.facts(file))).unwrap_or_default()
    }

    /// The definition of a test or of one of its cases.
    pub fn test(&self, id: &TestId) -> Option<&Test> {
        self.tests_in(&id.file).iter().find(|test| test.id.name == id.name && test.id.groups == id.groups)
    }

    /// Returns a test's own notes, followed by those that it inherits from its suites and from the file's header.
    pub fn notes_of_test(&self, test: &Test) -> impl Iterator<Item = (FileId, &Note)> {
        let around = |id: SymbolId| self.facts(id.file).lineage(id.symbol).map(move |symbol| SymbolId { symbol, ..id });
        let mut owners: Vec<SymbolId> = around(test.symbol).collect();
        let suites: Vec<SymbolId> = around(test.suite).filter(|suite| !owners.contains(suite)).collect();
        owners.extend(suites.into_iter().chain([SymbolId::module(test.suite.file)]));
        owners.into_iter().flat_map(|owner| {
            let notes = self.facts(owner.file).notes_of(owner.symbol).iter();
            notes
                .filter(move |note| owner.symbol != 0 || note.kind != NoteKind::Comment)
                .map(move |note| (owner.file, note))
        })
    }
}

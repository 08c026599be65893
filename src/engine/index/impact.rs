//! Works out what a change touches, and which tests can detect it.

use std::sync::OnceLock;

use super::endpoint_impact::{self, AffectedEndpoints, EndpointImpact};
use super::{FileRole, Index, Indexer, SymbolId, Test, docstrings, locked_packages, readers, symbol_diff};
use crate::engine::languages::CONVENTIONS;
use crate::engine::model::{Gap, RepoPath};
use crate::engine::repo::{Change, FileChange, RepoError, Snapshot};
use crate::engine::syntax::ancillary;
use crate::engine::syntax::facts::{Facts, Traits};
use crate::engine::syntax::layout::FileId;
use crate::engine::wording::SourceGap;

/// Why the users of a changed file cannot be determined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnknownUsers {
    #[error("is a manifest or lock file")]
    Dependencies,
    #[error("configures the tests or the build")]
    Tooling,
    #[error("is not code that Sprag can follow, so any test may depend on it")]
    Data,
    #[error("is imported by nothing, so it may be loaded by name")]
    NotImported,
    #[error("may be used by code in a language that Sprag does not read")]
    UnreadLanguage,
}

#[derive(Clone, Debug)]
pub struct FileImpact {
    pub change: FileChange,
    pub role: FileRole,
    /// Symbols of the head that are new or edited. Empty where only comments or layout changed.
    pub changed: Vec<SymbolId>,
    /// Symbols of the base that were edited or removed.
    pub replaced: Vec<SymbolId>,
    /// Symbols of the base that the head lacks under this name and path.
    pub removed: Vec<SymbolId>,
    /// Symbols of the base whose new version is not registered with the same object, or does not run automatically any
    /// more.
    pub detached: Vec<SymbolId>,
    /// For a file that is not code, the symbols of the head that contain a string naming the file. For a lock file, the
    /// symbols that use a changed package.
    pub readers: Vec<SymbolId>,
    pub unknown_users: Option<UnknownUsers>,
    /// Whether builds and tests ignore this file unless code refers to it by name.
    pub is_ancillary: bool,
    /// Whether all of the file's syntax errors, if any, are inside symbols that the change does not touch.
    pub has_known_errors: bool,
}

impl FileImpact {
    pub fn path(&self) -> &RepoPath {
        self.change.path()
    }

    /// Whether only comments or layout changed.
    pub fn is_cosmetic(&self) -> bool {
        self.changed.is_empty() && self.removed.is_empty()
    }

    pub(super) fn on_head(&self) -> impl Iterator<Item = SymbolId> {
        self.changed.iter().chain(&self.readers).copied()
    }
}

/// Why a test can notice a change.
#[derive(Clone, Copy, Debug)]
pub enum Reason<'a> {
    Edited,
    /// It reaches this symbol of the head.
    Reaches(SymbolId),
    /// The test reached this symbol on the base, and the change removed or detached the symbol.
    Reached(SymbolId),
    Requests(&'a EndpointImpact),
}

pub struct Impact {
    base: Index,
    head: Index,
    files: Vec<FileImpact>,
    endpoints: OnceLock<AffectedEndpoints>,
}

impl Impact {
    pub fn new(indexer: &Indexer, base: &Snapshot, head: &Snapshot, change: &Change) -> Result<Self, RepoError> {
        let [base, head] = indexer.index_all([base, head])?;
        indexer.progress.step("Linking", None);
        let mut impact = Self { base, head, files: Vec::new(), endpoints: OnceLock::new() };
        let mut files: Vec<FileImpact> = std::thread::scope(|threads| {
            // Much of linking is single-threaded, so find the routes meanwhile. Use a separate thread, since a pool
            // thread could deadlock waiting for its own work.
            threads.spawn(|| (impact.head.routes(), impact.base.routes()));
            change.files.iter().map(|file| impact.of_file(file)).collect()
        });
        readers::find(&impact.head, &mut files);
        impact.files = files;
        Ok(impact)
    }

    pub fn base(&self) -> &Index {
        &self.base
    }

    pub fn head(&self) -> &Index {
        &self.head
    }

    /// In the order of the change's files.
    pub fn files(&self) -> &[FileImpact] {
        &self.files
    }

    /// The endpoints that the change adds, removes or reaches through code.
    pub fn endpoints(&self) -> &[EndpointImpact] {
        &self.affected().endpoints
    }

    pub(super) fn affected(&self) -> &AffectedEndpoints {
        self.endpoints.get_or_init(|| endpoint_impact::find(self))
    }

    /// The changed file that has this path on the head, or had it before being deleted.
    pub fn file(&self, path: &RepoPath) -> Option<&FileImpact> {
        self.files.binary_search_by(|file| file.path().cmp(path)).ok().map(|at| &self.files[at])
    }

    /// Returns the removed and detached symbols of the base. The head's graph has no edges to them from their users.
    pub(super) fn lost_symbols(&self, file: &FileImpact) -> Vec<SymbolId> {
        file.removed.iter().chain(&file.detached).copied().collect()
    }

    /// Returns gaps for changed files that were not fully parsed, skipped files that something may depend on, and
    /// manifests in the change's parent folders that do not parse.
    pub fn gaps(&self) -> Vec<Gap> {
        let head = &self.head;
        let is_changed = |file| self.file(head.path(file)).is_some_and(|changed| !changed.has_known_errors);
        let is_needed = |file| head.is_used(file) || head.layout(file).is_some_and(|layout| layout.collects(file));
        let flawed =
            head.sources().filter(|&file| head.unreadable(file).is_some() || head.facts(file).syntax_error.is_some());
        let changed = self.files.iter().filter(|file| file.role != FileRole::Docs && !file.is_cosmetic());
        flawed
            .filter(|&file| is_changed(file) || head.unreadable(file).is_some() && is_needed(file))
            .filter_map(|file| head.gap_of(file))
            .chain(self.unread_tests())
            .chain(head.settings_gaps(changed.map(FileImpact::path)))
            .collect()
    }

    /// Returns a gap if there are black-box tests, which run the program from outside, in a format that Sprag cannot
    /// parse.
    fn unread_tests(&self) -> Option<Gap> {
        self.files.iter().find(|file| file.role == FileRole::Source && !file.is_cosmetic())?;
        let mut paths = self.head.snapshot().files().map(|entry| &entry.path);
        let test = paths
            .find(|path| CONVENTIONS.unparsed_test_suffixes.iter().any(|ending| path.as_str().ends_with(ending)))?;
        Some(SourceGap::UnreadTests { example: test }.into())
    }

    /// Returns, in order, the head's tests that can detect the changes to these files. A file with unknown users may
    /// affect other tests too.
    pub fn tests_reaching<'a>(
        &'a self,
        files: impl IntoIterator<Item = &'a FileImpact>,
    ) -> Vec<(&'a Test, Reason<'a>)> {
        let (files, tests): (Vec<&FileImpact>, _) = (files.into_iter().collect(), self.head.tests());
        let mut reasons: Vec<Option<Reason>> = vec![None; tests.len()];
        let mut note = |test: &Test, reason| {
            let at = tests.element_offset(test).expect("a test of the head");
            reasons[at].get_or_insert(reason);
        };
        for (test, cause) in self.head.tests_reaching(files.iter().flat_map(|file| file.on_head())) {
            note(test, if cause == test.symbol { Reason::Edited } else { Reason::Reaches(cause) });
        }
        let lost: Vec<SymbolId> = files.iter().flat_map(|file| self.lost_symbols(file)).collect();
        if !lost.is_empty() {
            for (old, cause) in self.base.tests_reaching(lost) {
                self.head.test(&old.id).into_iter().for_each(|test| note(test, Reason::Reached(cause)));
            }
        }
        let mut paths: Vec<&RepoPath> = files.iter().map(|file| file.path()).collect();
        paths.sort_unstable();
        for endpoint in self.endpoints() {
            if endpoint.causes.iter().any(|cause| paths.binary_search(&&cause.file).is_ok()) {
                self.tests_of(endpoint).into_iter().for_each(|test| note(test, Reason::Requests(endpoint)));
            }
        }
        tests.iter().zip(reasons).filter_map(|(test, reason)| Some((test, reason?))).collect()
    }

    pub fn reaches_a_test(&self, file: &FileImpact) -> bool {
        let graph = self.head.graph();
        graph.leads_to_a_test(file.on_head().map(|symbol| graph.node(symbol)))
            || !self.tests_reaching([file]).is_empty()
    }

    fn of_file(&self, change: &FileChange) -> FileImpact {
        let (base, head) = (&self.base, &self.head);
        let old = change.old_path().and_then(|path| base.file(path.as_str()));
        let new = change.new_path().and_then(|path| head.file(path.as_str()));
        let ids = |file: Option<FileId>, symbols: Vec<u32>| -> Vec<SymbolId> {
            symbols.into_iter().filter_map(|symbol| Some(SymbolId { file: file?, symbol })).collect()
        };
        let all = |index: &Index, file: Option<FileId>| {
            ids(file, file.map_or(0..0, |file| 0..index.facts(file).symbols.len() as u32).collect())
        };
        let is_read = |index: &Index, file: &FileId| index.source(*file).is_some() && index.unreadable(*file).is_none();
        let runs_top_down = new.and_then(|file| head.language(file)).is_some_and(|language| language.runs_top_down());
        let diff = (old.filter(|file| is_read(base, file)).zip(new.filter(|file| is_read(head, file))))
            .map(|(old, new)| (base.facts(old), head.facts(new)))
            // If the change introduces a syntax error, treat the whole file as changed.
            .filter(|(old, new)| new.syntax_error.is_none() || old.syntax_error.is_some())
            .map(|(old, new)| (symbol_diff::diff(old, new, runs_top_down), new))
            .filter(|(diff, _)| diff.changed.first() != Some(&0));
        // A syntax error that the base also has is probably valid code that the grammar does not support. If the error
        // is inside one symbol, only that symbol's dependencies are unknown.
        let is_unparsed = |facts: &Facts, symbol: u32| facts.symbol(symbol).traits.contains(Traits::UNPARSED);
        let has_known_errors = diff.as_ref().is_some_and(|(diff, new)| {
            !is_unparsed(new, 0) && !diff.changed.iter().any(|&symbol| is_unparsed(new, symbol))
        });
        let detached = ids(old, diff.as_ref().map(|(diff, _)| diff.detached.clone()).unwrap_or_default());
        let (mut changed, replaced, removed) = match diff {
            None => (
                all(head, new),
                all(base, old),
                if new.is_none() || change.is_renamed() { all(base, old) } else { Vec::new() },
            ),
            Some((mut diff, facts)) => {
                let had_error = |symbol: u32| {
                    let mut earlier = ids(old, diff.replaced.clone()).into_iter().map(|id| base.symbol(id));
                    earlier.any(|it| it.name == facts.symbol(symbol).name && it.traits.contains(Traits::UNPARSED))
                };
                let has_new_error = diff.changed.iter().any(|&symbol| is_unparsed(facts, symbol) && !had_error(symbol));
                if is_unparsed(facts, 0) || has_new_error || change.is_renamed() {
                    diff.changed.insert(0, 0);
                }
                let removed = if change.is_renamed() { all(base, old) } else { ids(old, diff.removed) };
                (ids(new, diff.changed), ids(old, diff.replaced), removed)
            }
        };
        if let (Some(old), Some(new)) = (old, new) {
            changed.extend(docstrings::changed_and_read(base.facts(old), head, new));
            changed.sort_unstable();
            changed.dedup();
        }
        let role = match (new, old) {
            (Some(new), _) => head.role(new),
            (None, Some(old)) => base.role(old),
            (None, None) => FileRole::of(change.path()),
        };
        let mut file = FileImpact {
            change: change.clone(),
            role,
            changed,
            replaced,
            removed,
            detached,
            readers: Vec::new(),
            unknown_users: None,
            is_ancillary: false,
            has_known_errors,
        };
        if !file.is_cosmetic() {
            let (index, id) = new.map_or((base, old), |new| (head, Some(new)));
            // A documentation site that has its own tests is treated as an ordinary project.
            let has_tests = |site: &str| index.tests().iter().any(|test| test.id.file.is_under(site));
            file.is_ancillary = role != FileRole::Test
                && ancillary::is_ancillary(index.snapshot(), change.path())
                && !ancillary::site_of(index.snapshot(), change.path()).is_some_and(has_tests);
            file.unknown_users = id.filter(|_| !file.is_ancillary).and_then(|id| unknown_users(index, id, role));
        }
        if file.unknown_users == Some(UnknownUsers::Dependencies)
            && let Some(users) = locked_packages::users(base, head, change)
        {
            file.readers = users;
            file.unknown_users = None;
        }
        file
    }
}

fn unknown_users(index: &Index, file: FileId, role: FileRole) -> Option<UnknownUsers> {
    let serves_routes = || index.routes().registrations.iter().any(|position| position.file == file);
    match role {
        FileRole::Docs => None,
        FileRole::Dependencies => Some(UnknownUsers::Dependencies),
        FileRole::Tooling => Some(UnknownUsers::Tooling),
        _ if index.layout(file).is_some_and(|layout| layout.is_build_script(file)) => Some(UnknownUsers::Tooling),
        FileRole::Source if has_unparsed_siblings(index, file) => Some(UnknownUsers::UnreadLanguage),
        _ if index.is_used(file) => None,
        _ if index.source(file).is_none() => Some(UnknownUsers::Data),
        _ if serves_routes() || !index.tests_in(index.path(file)).is_empty() => None,
        _ => Some(UnknownUsers::NotImported),
    }
}

/// Whether the repository has production code in a language that Sprag does not parse and that can use this file, such
/// as Kotlin for a Java file.
fn has_unparsed_siblings(index: &Index, file: FileId) -> bool {
    let Some(siblings) = index.language(file).and_then(|language| language.unparsed_sibling_languages()) else {
        return false;
    };
    let mut paths = index.snapshot().files().map(|entry| &entry.path);
    paths.any(|path| siblings.extensions.contains(&path.extension()) && (siblings.is_production)(path))
}

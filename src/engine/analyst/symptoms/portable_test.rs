//! Ports one version of a test to other commits.

use super::PortStrategy;
use crate::engine::analyst::hints::Hints;
use crate::engine::index::{FileRole, Index, Test};
use crate::engine::languages::recognise;
use crate::engine::model::{RepoPath, decode_text};
use crate::engine::repo::cut;
use crate::engine::repo::{Entry, RepoError};
use crate::engine::runs::Overlay;
use crate::engine::syntax::extract;
use crate::engine::syntax::graft::{Helpers, Version, graft};

pub(super) struct PortableTest<'a> {
    /// The commit that the test comes from.
    index: &'a Index,
    test: &'a Test,
    pub hints: Hints,
}

impl<'a> PortableTest<'a> {
    pub fn new(index: &'a Index, test: &'a Test) -> Self {
        Self { index, test, hints: Hints::of_test(index, test) }
    }

    /// Whether the other commit already has this exact version of the test.
    pub fn is_in(&self, other: &Index) -> Result<bool, RepoError> {
        let source = |index: &Index, test: &Test| {
            let text = index.source_text(test.symbol.file)?;
            Ok::<_, RepoError>(cut(text.as_bytes(), &index.symbol(test.symbol).lines).to_vec())
        };
        other.test(&self.test.id).map_or(Ok(false), |own| Ok(source(other, own)? == source(self.index, self.test)?))
    }

    /// Adds the test to an overlay for another commit. Returns `None` if this strategy cannot be used there.
    pub fn port_to(
        &self,
        to: &Index,
        strategy: PortStrategy,
        mut overlay: Overlay,
    ) -> Result<Option<Overlay>, RepoError> {
        let file = &self.test.id.file;
        let lacks = |path: &RepoPath| !to.snapshot().contains(path.as_str());
        let mut borrowed = self.files(to);
        match strategy {
            PortStrategy::Own => return Ok(to.test(&self.test.id).map(|_| overlay)),
            // Copying a file that also has production code would copy the bug too.
            PortStrategy::Files | PortStrategy::File if FileRole::of(file) != FileRole::Test => return Ok(None),
            // In a file of production code, the helpers are the code under test.
            PortStrategy::GraftWithHelpers if FileRole::of(file) != FileRole::Test => return Ok(None),
            PortStrategy::Files => {}
            PortStrategy::File => borrowed.retain(|entry| entry.path == *file || lacks(&entry.path)),
            PortStrategy::Graft | PortStrategy::GraftWithHelpers => {
                // Copy only the new files that the test needs. Other new code may not compile on this commit, which can
                // break the whole package.
                let is_needed = |path: &RepoPath| self.hints.reaches(path) || recognise(path).is_none() || path == file;
                borrowed.retain(|entry| lacks(&entry.path) && is_needed(&entry.path));
                let helpers =
                    if strategy == PortStrategy::Graft { Helpers::Missing } else { Helpers::MissingOrChanged };
                if helpers == Helpers::MissingOrChanged || !self.is_in(to)? || overlay.written.contains_key(file) {
                    let Some(text) = self.grafted(to, &overlay, helpers)? else { return Ok(None) };
                    overlay.written.insert(file.clone(), Some(text.into_bytes()));
                }
            }
        }
        if lacks(file) {
            // If the file was renamed, delete it under its old name, or everything would be defined twice.
            let since = to.snapshot().repository().diff(to.snapshot().commit(), self.index.snapshot().commit())?;
            overlay.written.extend(since.file(file).and_then(|file| file.old_path()).map(|old| (old.clone(), None)));
        }
        let is_graft = matches!(strategy, PortStrategy::Graft | PortStrategy::GraftWithHelpers);
        let is_grafted = |path: &RepoPath| is_graft && path == file;
        overlay.written.retain(|path, _| is_grafted(path) || borrowed.iter().all(|entry| entry.path != *path));
        Ok(Some(Overlay { borrowed, ..overlay }))
    }

    /// The test's file, helpers and data files that differ in the other commit. Sorted.
    fn files(&self, other: &Index) -> Vec<Entry> {
        let is_needed = |entry: &&Entry| {
            let old = other.snapshot().entry(entry.path.as_str());
            let is_support =
                || self.index.tests_in(&entry.path).is_empty() && (old.is_none() || recognise(&entry.path).is_none());
            old != Some(entry)
                && self.hints.is_test_code(&entry.path)
                && (entry.path == self.test.id.file || self.hints.reaches(&entry.path) || is_support())
        };
        self.index.snapshot().files().filter(is_needed).cloned().collect()
    }

    fn grafted(&self, other: &Index, overlay: &Overlay, helpers: Helpers) -> Result<Option<String>, RepoError> {
        let path = &self.test.id.file;
        let symbol = self.test.symbol;
        let bytes = match overlay.written.get(path) {
            Some(written) => written.clone(),
            None => other.snapshot().read(path.as_str())?,
        };
        let grammar = self.index.grammar(symbol.file).filter(|_| self.index.path(symbol.file) == path);
        let Some(grammar) = grammar else { return Ok(None) };
        let new = self.index.source_text(symbol.file)?;
        let new = Version { text: &new, facts: self.index.facts(symbol.file) };
        let old = match &bytes {
            Some(bytes) => decode_text(bytes),
            // The commit lacks the file. Start from its header alone, since its other tests may not compile on this
            // commit.
            None if FileRole::of(path) == FileRole::Test => new.header().into(),
            None => return Ok(None),
        };
        let Ok(facts) = extract(grammar, &old, self.index.limits()) else { return Ok(None) };
        Ok(graft(new, symbol.symbol, Version { text: &old, facts: &facts }, helpers))
    }
}

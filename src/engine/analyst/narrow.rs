//! Splits a change into parts that can be reverted separately.

use std::ops::Range;

use crate::engine::model::{RepoPath, decode_text};
use crate::engine::repo::{Change, Entry, FileChange, Hunk, RepoError, Repository, cut, splice};
use crate::engine::runs::Overlay;

/// One hunk of the culprit, or a file that it adds, deletes or moves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GuiltyHunk {
    pub file: RepoPath,
    /// In the culprit's file, half-open. Empty where lines were only deleted.
    pub lines: Range<u32>,
    pub removed: String,
    pub added: String,
}

impl GuiltyHunk {
    pub(super) fn read(repository: &Repository, file: &FileChange, hunk: Option<&Hunk>) -> Result<Self, RepoError> {
        let whole = Hunk { old: 1..1, new: 1..1 };
        let hunk = hunk.or(file.hunks.first().filter(|_| !file.is_renamed())).unwrap_or(&whole);
        let text = |entry: &Option<Entry>, lines: &Range<u32>| {
            Ok::<_, RepoError>(decode_text(cut(&content(repository, entry)?, lines)).into_owned())
        };
        let removed = text(&file.old, &hunk.old)?;
        let added = text(&file.new, &hunk.new)?;
        Ok(Self { file: file.path().clone(), lines: hunk.new.clone(), removed, added })
    }

    /// The first and the last line to show. For a deletion, the lines on both sides of it.
    pub fn span(&self) -> (u32, u32) {
        let Range { start, end } = self.lines;
        if start == end { ((start - 1).max(1), start) } else { (start, end - 1) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub file: &'a FileChange,
    /// `None` if the part is the file's addition, deletion or renaming, or a change to a binary file.
    pub hunk: Option<&'a Hunk>,
}

/// Symbolic links, submodules and file modes are left out, since an overlay cannot change them.
pub(super) fn parts(change: &Change) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    for file in change.files.iter().filter(|file| file.old.iter().chain(&file.new).all(Entry::is_file)) {
        let both = file.old.as_ref().zip(file.new.as_ref());
        if both.is_none_or(|(old, new)| old.path != new.path || file.hunks.is_empty() && old.blob != new.blob) {
            parts.push(Part { file, hunk: None });
        }
        parts.extend(file.hunks.iter().filter(|_| both.is_some()).map(|hunk| Part { file, hunk: Some(hunk) }));
    }
    parts
}

/// Adds the reversal of these parts to an overlay. They must be in the order that [`parts`] returns.
pub(super) fn revert(repository: &Repository, parts: &[Part], mut overlay: Overlay) -> Result<Overlay, RepoError> {
    for of_file in parts.chunk_by(|a, b| a.file.path() == b.file.path()) {
        let Part { file, hunk } = of_file[0];
        let old = content(repository, &file.old)?;
        let new = content(repository, &file.new)?;
        let edits = of_file.iter().filter_map(|part| part.hunk).map(|hunk| (hunk.new.clone(), cut(&old, &hunk.old)));
        let text = if file.new.is_none() || file.hunks.is_empty() { old.clone() } else { splice(&new, edits) };
        if hunk.is_none() {
            overlay.written.entry(file.path().clone()).or_insert(None);
        }
        let place = if hunk.is_none() { file.old_path() } else { file.new_path() };
        overlay.written.extend(place.map(|path| (path.clone(), Some(text))));
    }
    Ok(overlay)
}

pub(super) fn content(repository: &Repository, entry: &Option<Entry>) -> Result<Vec<u8>, RepoError> {
    entry.as_ref().map_or(Ok(Vec::new()), |entry| repository.read(entry.blob))
}

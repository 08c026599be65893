//! Splits a change into parts that can be reverted separately.

use std::ops::Range;

use crate::engine::model::{RepoPath, decode_text};
use crate::engine::repo::{Change, Entry, FileChange, Hunk, RepoError, Repository};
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

fn offset(text: &[u8], line: u32) -> usize {
    text.split_inclusive(|&byte| byte == b'\n').take(line.saturating_sub(1) as usize).map(<[u8]>::len).sum()
}

/// These lines, with their endings.
pub(super) fn cut<'a>(text: &'a [u8], lines: &Range<u32>) -> &'a [u8] {
    &text[offset(text, lines.start)..offset(text, lines.end)]
}

/// Replaces ranges of lines. They must be sorted and must not overlap.
pub(super) fn splice<'a>(text: &[u8], edits: impl IntoIterator<Item = (Range<u32>, &'a [u8])>) -> Vec<u8> {
    let mut spliced = Vec::new();
    let mut done = 0;
    for (lines, replacement) in edits {
        spliced.extend_from_slice(&text[done..offset(text, lines.start)]);
        spliced.extend_from_slice(replacement);
        done = offset(text, lines.end);
    }
    spliced.extend_from_slice(&text[done..]);
    spliced
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::repo::hunks_between;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn reverting_every_hunk_gives_the_old_bytes(old in "[ab\r\n\n]{0,30}", new in "[ab\r\n\n]{0,30}") {
            let (old, new) = (old.as_bytes(), new.as_bytes());
            let edits = hunks_between(old, new).into_iter().map(|hunk| (hunk.new, cut(old, &hunk.old)));
            prop_assert_eq!(splice(new, edits), old);
        }
    }
}

//! Builds the patch that reverts a culprit's hunks on a later commit.

use std::ops::Range;

use crate::engine::analyst::narrow::{self, Part, content};
use crate::engine::model::RepoPath;
use crate::engine::repo::{Change, Hunk, RepoError, Repository, hunks_between, unified_diff};
use crate::engine::repo::{cut, splice};
use crate::engine::runs::Overlay;

/// A range of lines in a file of the bad commit, and the text that replaces it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replacement {
    pub file: RepoPath,
    /// Half-open and never empty: for an insertion it includes a neighbouring line.
    pub lines: Range<u32>,
    pub text: String,
}

pub(super) struct Patch {
    pub overlay: Overlay,
    pub diff: String,
    pub replacement: Option<Replacement>,
}

/// Reverts the hunks on the head of `since`. Lines that changed again after the culprit are left alone, so the patch
/// must be tested.
pub(super) fn carry_forward(repository: &Repository, guilty: &[Part], since: &Change) -> Result<Patch, RepoError> {
    let bad = repository.snapshot(since.head)?;
    let mut overlay = Overlay::default();
    for of_file in guilty.chunk_by(|a, b| a.file.path() == b.file.path()) {
        let file = of_file[0].file;
        let path = since.path_on_head(of_file[0].file.path());
        let later = since.file(path);
        if later.is_none() {
            overlay = narrow::revert(repository, of_file, overlay)?;
        } else if of_file[0].hunk.is_some()
            && let Some((later, now)) = later.zip(bad.read(path.as_str())?)
        {
            let old = content(repository, &file.old)?;
            let pieces = of_file.iter().filter_map(|part| part.hunk).flat_map(line_by_line);
            let edits = pieces.filter_map(|piece| Some((moved(&piece.new, &later.hunks)?, cut(&old, &piece.old))));
            let fixed = splice(&now, edits);
            if fixed != now {
                overlay.written.insert(path.clone(), Some(fixed));
            }
        }
    }
    let mut diff = String::new();
    let mut of_empty_files = String::new();
    let mut replacement = None;
    for (path, new) in &overlay.written {
        let old = bad.read(path.as_str())?;
        // An empty file needs a `diff --git` header. These go last, since git would read a following plain diff as part
        // of them.
        match (old.as_deref(), new.as_deref()) {
            (None, Some([])) => of_empty_files += &format!("diff --git a/{path} b/{path}\nnew file mode 100644\n"),
            (Some([]), None) => of_empty_files += &format!("diff --git a/{path} b/{path}\ndeleted file mode 100644\n"),
            (old, new) => diff += &unified_diff(path, old, new),
        }
        let both = old.zip(new.as_ref()).filter(|_| overlay.written.len() == 1);
        replacement = both.and_then(|(old, new)| replacing(path, &old, new));
    }
    Ok(Patch { overlay, diff: diff + &of_empty_files, replacement })
}

fn line_by_line(hunk: &Hunk) -> Vec<Hunk> {
    if hunk.old.len() != hunk.new.len() {
        return vec![hunk.clone()];
    }
    hunk.old.clone().zip(hunk.new.clone()).map(|(old, new)| Hunk { old: old..old + 1, new: new..new + 1 }).collect()
}

/// The position of these lines after the later hunks. `None` if a hunk overlaps them.
fn moved(lines: &Range<u32>, later: &[Hunk]) -> Option<Range<u32>> {
    let before = later.partition_point(|hunk| hunk.old.end <= lines.start);
    let is_cut = later.get(before).is_some_and(|hunk| hunk.old.start < lines.end);
    let start = later[..before].last().map_or(lines.start, |hunk| hunk.new.end + lines.start - hunk.old.end);
    (!is_cut).then(|| start..start + lines.len() as u32)
}

/// One replacement that spans from the first changed line to the last.
fn replacing(file: &RepoPath, old: &[u8], new: &[u8]) -> Option<Replacement> {
    let hunks = hunks_between(old, new);
    let first = hunks.first()?;
    let last = hunks.last()?;
    let mut lines = first.old.start..last.old.end;
    let mut with = first.new.start..last.new.end;
    if lines.is_empty() && lines.start > 1 {
        (lines.start, with.start) = (lines.start - 1, with.start - 1);
    } else if lines.is_empty() {
        (lines.end, with.end) = (lines.end + 1, with.end + 1);
    }
    let text = String::from_utf8(cut(new, &with).to_vec()).ok().filter(|_| !old.is_empty())?;
    Some(Replacement { file: file.clone(), lines, text })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn lines_that_moved_are_the_same_lines(old in "([a-f]\n){4,12}", new in "([a-f]\n){0,12}", start in 1..4u32) {
            let (old, new) = (old.as_bytes(), new.as_bytes());
            if let Some(lines) = moved(&(start..start + 2), &hunks_between(old, new)) {
                prop_assert_eq!(cut(new, &lines), cut(old, &(start..start + 2)));
            }
        }

        #[test]
        fn the_replacement_takes_lines_that_exist_and_gives_the_new_text(old in "([abc]\n){1,9}", new in "([abc]\n){0,9}") {
            prop_assume!(old != new);
            let Replacement { lines, text, .. } = replacing(&"a".into(), old.as_bytes(), new.as_bytes()).unwrap();
            prop_assert!(!lines.is_empty() && lines.end <= old.lines().count() as u32 + 1);
            prop_assert_eq!(splice(old.as_bytes(), [(lines, text.as_bytes())]), new.as_bytes());
        }
    }
}

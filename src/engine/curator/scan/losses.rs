//! Finds the commits that may have deleted the names that tests cannot resolve. It compares only text, and parses
//! nothing.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::orphans::MissingName;
use crate::engine::index::{FileRole, Index};
use crate::engine::languages::IDIOMS;
use crate::engine::model::{BlobId, decode_text};
use crate::engine::repo::{BlobReader, RepoError, Touched, TouchedFile};
use crate::engine::syntax::facts::Name;

/// Two versions are compared this many bytes at a time.
const BLOCK: usize = 32;

/// A commit's place in the log, and a file that it edited or deleted.
type Edit<'a> = (usize, &'a TouchedFile);

/// A missing name, and the file edit that may have deleted it.
pub type Loss<'a> = (&'a MissingName, &'a TouchedFile);

/// In the order of the log.
pub fn find<'a>(
    index: &Index,
    commits: &'a [Touched],
    lost: &[&'a MissingName],
) -> Result<Vec<(&'a Touched, Vec<Loss<'a>>)>, RepoError> {
    let sought = Sought { lost, names: lost.iter().filter_map(|lost| Some(lost.definition()?.0)).collect() };
    let edits = commits.iter().enumerate().flat_map(|(at, commit)| commit.files.iter().map(move |file| (at, file)));
    let mut edits: Vec<Edit> = edits.filter(|(_, file)| file.old.is_some()).collect();
    let sources = edits.iter().filter(|(_, file)| FileRole::of(&file.path) == FileRole::Source);
    index.snapshot().repository().fetch_blobs(sources.flat_map(|(_, file)| [file.old, file.new]).flatten())?;
    // Git stores a file's versions as differences from each other, so they are cheapest to read together.
    edits.par_sort_by_key(|(_, file)| &file.path);
    let of_sources = edits.par_chunk_by(|a, b| a.1.path == b.1.path);
    let of_sources = of_sources.filter(|edits| FileRole::of(&edits[0].1.path) == FileRole::Source);
    let reader = || index.snapshot().repository().reader();
    let found: Vec<_> = of_sources.map_init(reader, |reader, edits| sought.lost_in(index, reader, edits)).collect();
    let mut by_commit: BTreeMap<usize, Vec<Loss>> = BTreeMap::new();
    found.into_iter().flatten().for_each(|(at, lost)| by_commit.entry(at).or_default().push(lost));
    Ok(by_commit.into_iter().map(|(at, lost)| (&commits[at], lost)).collect())
}

/// `holds` for `lending.holds`, `../holds.js` and `example.com/lending/holds`.
pub fn last_name(module: &str) -> &str {
    match module.rsplit_once('/') {
        Some((_, name)) => name.split('.').next().unwrap_or(name),
        None => module.rsplit('.').next().unwrap_or(module),
    }
}

pub fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && !matches!(letter, '_' | '$')).filter(|word| !word.is_empty())
}

/// The whole lines of `old` that remain after removing its common prefix and suffix with `new`.
fn edited_lines<'t>(old: &'t str, new: &str) -> &'t str {
    let same = |(old, new): (&[u8], &[u8])| (old == new).then_some(old.len());
    let kept = old.as_bytes().chunks(BLOCK).zip(new.as_bytes().chunks(BLOCK)).map_while(same).sum();
    let start = memchr::memrchr(b'\n', &old.as_bytes()[..kept]).map_or(0, |at| at + 1);
    let old = &old[start..];
    let new = &new[start..];
    let kept: usize = old.as_bytes().rchunks(BLOCK).zip(new.as_bytes().rchunks(BLOCK)).map_while(same).sum();
    let end = old.len() - kept;
    memchr::memchr(b'\n', &old.as_bytes()[end..]).map_or(old, |at| &old[..end + at])
}

/// The missing names, prepared for searching many blobs.
struct Sought<'s, 'a> {
    lost: &'s [&'a MissingName],
    names: FxHashSet<Name>,
}

impl<'a> Sought<'_, 'a> {
    /// Finds the names that each edit of one file may have deleted. `edits` are sorted newest first.
    fn lost_in(&self, index: &Index, reader: &mut BlobReader, edits: &[Edit<'a>]) -> Vec<(usize, Loss<'a>)> {
        let path = &edits[0].1.path;
        let is_near = |lost: &MissingName| lost.definition().is_some_and(|(_, folder)| path.is_under(folder));
        let is_wanted = self.lost.iter().any(|lost| is_near(lost));
        let mut text_of = |blob: Option<BlobId>| {
            let blob =
                blob.filter(|&blob| is_wanted && reader.size(blob).is_ok_and(|size| size <= index.limits().bytes));
            blob.and_then(|blob| Some(decode_text(reader.read(blob).ok()?).into_owned())).unwrap_or_default()
        };
        let mut found = Vec::new();
        let mut last_read = (None, String::new());
        for &(at, file) in edits {
            let new = if last_read.0 == file.new { last_read.1 } else { text_of(file.new) };
            last_read = (file.old, text_of(file.old));
            let may_lose = !self.mentions(edited_lines(&last_read.1, &new)).is_empty();
            let [old, new] = [&last_read.1, &new].map(|text| self.mentions(if may_lose { text } else { "" }));
            let is_lost = |lost: &&MissingName| match lost {
                MissingName::Module(module) => {
                    file.new.is_none() && path.folder_names().chain([path.stem()]).any(|name| name == last_name(module))
                }
                // Inline tests still mention a deleted name, so compare the number of definitions too.
                MissingName::Definition(name, _) | MissingName::Member(name, _) => {
                    old.get(name).is_some_and(|&defined| new.get(name).is_none_or(|&now| now < defined))
                        && is_near(lost)
                }
            };
            found.extend(self.lost.iter().copied().filter(is_lost).map(|lost| (at, (lost, file))));
        }
        found
    }

    /// The missing names that occur in a text, each with how often it follows a defining keyword.
    fn mentions(&self, text: &str) -> FxHashMap<Name, usize> {
        let mut found = FxHashMap::default();
        let mut before = "";
        for word in identifiers(text) {
            if self.names.contains(&Name::of(word)) {
                *found.entry(Name::of(word)).or_default() += usize::from(IDIOMS.definition_keywords.contains(&before));
            }
            before = word;
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_word_that_is_gone_stood_on_an_edited_line(
            [before, after] in ["[aé \n]{0,80}"; 2],
            [old, new] in ["[abé \n]{0,8}"; 2],
        ) {
            let [old, new] = [old, new].map(|edited| format!("{before}{edited}{after}"));
            for gone in identifiers(&old).filter(|word| !identifiers(&new).any(|kept| kept == *word)) {
                prop_assert!(identifiers(edited_lines(&old, &new)).any(|word| word == gone));
            }
        }
    }
}

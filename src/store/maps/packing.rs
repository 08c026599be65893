//! Encodes a coverage map as text. Each path and each set of lines is stored once, however many tests share it.

use std::hash::Hash;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::engine::model::coverage::{CoverageMap, Footprint, Lines, Ran};
use crate::engine::model::{CommitId, RepoPath, TestId};

/// Seeds the checksum. Raise it when the form changes.
const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Packed {
    parts: Vec<(RepoPath, Arc<Ran>)>,
    tests: Vec<(TestId, PackedFootprint)>,
    at_import: PackedFootprint,
    shared: PackedFootprint,
    executable: Vec<(RepoPath, Lines)>,
    watched: Vec<RepoPath>,
}

#[derive(Serialize, Deserialize)]
struct PackedFootprint {
    /// Indexes into [`Packed::parts`].
    parts: Vec<usize>,
    opened: Vec<RepoPath>,
    is_partial: bool,
}

struct Table<T> {
    items: Vec<T>,
    places: FxHashMap<T, usize>,
}

impl<T: Clone + Eq + Hash> Table<T> {
    fn place(&mut self, item: T) -> usize {
        *self.places.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() - 1
        })
    }
}

pub(super) fn pack(map: &CoverageMap) -> String {
    let mut parts = Table { items: Vec::new(), places: FxHashMap::default() };
    let mut pack = |footprint: &Footprint| PackedFootprint {
        parts: footprint.files.iter().map(|(file, ran)| parts.place((file.clone(), Arc::clone(ran)))).collect(),
        opened: footprint.opened.iter().cloned().collect(),
        is_partial: footprint.is_partial,
    };
    let packed = Packed {
        tests: map.tests.iter().map(|(test, footprint)| (test.clone(), pack(footprint))).collect(),
        at_import: pack(&map.at_import),
        shared: pack(&map.shared),
        parts: parts.items,
        executable: map.executable.clone().into_iter().collect(),
        watched: map.watched.iter().cloned().collect(),
    };
    let mut bytes = postcard::to_stdvec(&packed).expect("a map is plain data");
    bytes.extend(xxh3_64_with_seed(&bytes, VERSION).to_le_bytes());
    BASE64_STANDARD.encode(bytes)
}

pub(super) fn unpack(text: &str, commit: CommitId) -> Option<CoverageMap> {
    let bytes = BASE64_STANDARD.decode(text).ok()?;
    let (bytes, checksum) = bytes.split_last_chunk()?;
    let is_whole = xxh3_64_with_seed(bytes, VERSION) == u64::from_le_bytes(*checksum);
    let Packed { parts, tests, at_import, shared, executable, watched } =
        is_whole.then(|| postcard::from_bytes(bytes).ok())??;
    let unpack = |packed: PackedFootprint| {
        Some(Footprint {
            files: packed.parts.iter().map(|&place| parts.get(place).cloned()).collect::<Option<_>>()?,
            opened: packed.opened.into_iter().collect(),
            is_partial: packed.is_partial,
        })
    };
    Some(CoverageMap {
        tests: tests.into_iter().map(|(test, packed)| Some((test, unpack(packed)?))).collect::<Option<_>>()?,
        at_import: unpack(at_import)?,
        shared: unpack(shared)?,
        executable: executable.into_iter().collect(),
        watched: watched.into_iter().collect(),
        ..CoverageMap::empty(commit)
    })
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_map, btree_set};
    use proptest::prelude::*;

    use super::*;
    use crate::engine::model::coverage::Branch;

    const COMMIT: CommitId = CommitId([7; 20]);

    fn footprint() -> impl Strategy<Value = Footprint> {
        let path = || "[ab書]".prop_map(RepoPath::new);
        let ran = btree_set(1..5u32, 0..4).prop_map(|lines| {
            let branches = lines.iter().take(1).map(|&line| Branch { line, arm: 1 }).collect();
            Arc::new(Ran { lines: lines.into_iter().collect(), branches })
        });
        (btree_map(path(), ran, 0..3), btree_set(path(), 0..2), any::<bool>())
            .prop_map(|(files, opened, is_partial)| Footprint { files, opened, is_partial })
    }

    fn map() -> impl Strategy<Value = CoverageMap> {
        let test = "[xyz]".prop_map(|name| TestId::new("t.py", Vec::new(), name));
        (btree_map(test, footprint(), 0..4), footprint(), footprint()).prop_map(|(tests, at_import, shared)| {
            let executable = shared.files.iter().map(|(file, ran)| (file.clone(), ran.lines.clone())).collect();
            let watched = at_import.opened.clone();
            CoverageMap { tests, at_import, shared, executable, watched, ..CoverageMap::empty(COMMIT) }
        })
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_map_comes_back_whole_or_not_at_all(map in map(), at: prop::sample::Index) {
            let mut text = pack(&map);
            prop_assert_eq!(unpack(&text, COMMIT), Some(map));
            let at = at.index(text.len());
            text.replace_range(at..=at, if &text[at..=at] == "A" { "B" } else { "A" });
            prop_assert_eq!(unpack(&text, COMMIT), None);
        }
    }
}

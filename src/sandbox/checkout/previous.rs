//! Lets a new checkout take over the builds of the previous one, so that compilers redo only what has changed.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;
use crate::engine::tools::{BuildFolder, Ecosystem};
use crate::sandbox::folder::Folder;

/// Moves reusable build output from the `old` checkout to the `new` one, whose folder `at` has just been filled with
/// `snapshot`. Anything that cannot be reused is built again.
pub(super) fn take_over(old: &Folder, new: &Folder, snapshot: &Snapshot, at: &RepoPath) {
    let place = |path: &str| Path::new(at.as_str()).join(path);
    let mut has_changed: BTreeMap<&str, bool> = BTreeMap::new();
    for file in snapshot.files() {
        let is_same = keep_time_if_same(old, new, &place(file.path.as_str())).unwrap_or(false);
        *has_changed.entry(file.path.folder()).or_default() |= !is_same;
    }
    for (folder, has_changed) in has_changed {
        for build in Ecosystem::all().flat_map(|ecosystem| ecosystem.toolset().folders.builds) {
            let name = match build {
                BuildFolder::OfPackage { name, manifest } => {
                    let manifest = RepoPath::new(folder).join(manifest);
                    manifest.is_some_and(|manifest| snapshot.contains(manifest.as_str())).then_some(name)
                }
                BuildFolder::OfFolder { name } => (!has_changed).then_some(name),
            };
            if let Some(name) = name {
                let _ = old.hand_over(&place(folder).join(name), new);
            }
        }
    }
}

/// Compares the content on disk, since tests and patches may have changed the old file.
fn keep_time_if_same(old: &Folder, new: &Folder, path: &Path) -> io::Result<bool> {
    let (old, new) = (old.open(path)?, new.open(path)?);
    let before = old.metadata()?;
    if before.len() != new.metadata()?.len() {
        return Ok(false);
    }
    let (mut one, mut other) = (BufReader::new(&old), BufReader::new(&new));
    loop {
        let block = one.fill_buf()?;
        if block != other.fill_buf()? {
            return Ok(false);
        }
        let length = block.len();
        if length == 0 {
            return new.set_modified(before.modified()?).map(|()| true);
        }
        one.consume(length);
        other.consume(length);
    }
}

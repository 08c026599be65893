//! Reads the files that are searched for requirement ids.

use rayon::iter::Either;
use rayon::prelude::*;

use crate::engine::model::{Gap, RepoPath, decode_text};
use crate::engine::repo::{Entry, Snapshot};
use crate::engine::wording::RequirementGap;

/// Reads the wanted files in parallel. Each file that cannot be read is reported as a gap.
pub fn read_files<T: Send>(
    snapshot: &Snapshot,
    limit: u64,
    is_wanted: impl Fn(&RepoPath) -> bool,
    read: impl Fn(&RepoPath, &str) -> T + Sync,
) -> (Vec<(RepoPath, T)>, Vec<Gap>) {
    let repository = snapshot.repository();
    let wanted: Vec<&Entry> = snapshot.files().filter(|entry| is_wanted(&entry.path)).collect();
    wanted.into_par_iter().partition_map(|Entry { path, blob, .. }| {
        match repository.size(*blob).and_then(|size| (size <= limit).then(|| repository.read(*blob)).transpose()) {
            Ok(Some(bytes)) => Either::Left((path.clone(), read(path, &decode_text(&bytes)))),
            Ok(None) => Either::Right(Gap::from(RequirementGap::FileTooLarge { path, limit_bytes: limit })),
            Err(error) => Either::Right(Gap::from(RequirementGap::UnreadFile { path, error: &error })),
        }
    })
}

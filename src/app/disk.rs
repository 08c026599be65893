//! Keeps this machine's repository folders within their size limits. Everything in them can be recreated.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tokio::task::spawn_blocking;

use crate::app::App;
use crate::github::Mirror;
use crate::sandbox;
use crate::store::{RepoKey, StoreError, free_bytes};
use crate::workflow::Context;

/// Caches are deleted until the disk has this much free, for the database and the next checkout.
pub const RESERVE: u64 = 1 << 30;
/// A folder is renamed with this prefix before it is deleted, so that no job sees a half-deleted one.
const RETIRED: &str = "retired-";

pub async fn prune(app: &App) {
    let parent = app.repositories_dir.clone();
    let limits = &app.settings.limits;
    let [cache, all] = [limits.max_cache_mb, limits.max_data_mb].map(|megabytes| u64::from(megabytes) << 20);
    let _ = spawn_blocking(move || prune_folders(&parent, cache, all)).await;
}

fn prune_folders(parent: &Path, most_cached: u64, most_in_all: u64) {
    let measure = |folder: PathBuf| {
        Context::cache_in(&folder).trim(most_cached);
        (Mirror::last_used(&folder), size(&folder), folder)
    };
    let mut folders: Vec<_> = children(parent).into_iter().map(measure).collect();
    folders.sort();
    let total: u64 = folders.iter().map(|(_, size, _)| size).sum();
    let shortfall = free_bytes(parent).map_or(0, |free| RESERVE.saturating_sub(free));
    let mut excess = total.saturating_sub(most_in_all).max(shortfall);
    for (_, size, folder) in folders {
        if excess > 0 && delete(&folder) {
            tracing::info!(repository = ?folder.file_name().unwrap_or_default(), megabytes = size >> 20, "deleted a repository's folder to free space");
            excess = excess.saturating_sub(size);
        }
    }
}

/// Deletes the folders of removed repositories. Returns false if one is still in use by a job.
pub async fn delete_forgotten_folders(app: &App) -> Result<bool, StoreError> {
    let mut are_all_gone = true;
    for folder in children(&app.repositories_dir) {
        if app.store.installation_of(&RepoKey::new(folder.file_name().unwrap_or_default().display())).await?.is_none() {
            are_all_gone &= spawn_blocking(move || delete(&folder)).await.unwrap_or_default();
        }
    }
    Ok(are_all_gone)
}

/// Returns false if the folder is in use.
fn delete(folder: &Path) -> bool {
    let retired = folder.with_file_name(format!("{RETIRED}{}", uuid::Uuid::new_v4().simple()));
    if !Mirror::retire(folder, &retired) {
        return !folder.exists();
    }
    if let Err(error) = sandbox::remove_tree(&retired) {
        tracing::warn!(%error, folder = %retired.display(), "could not delete a repository's files");
    }
    true
}

fn children(folder: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn size(folder: &Path) -> u64 {
    let mut bytes = 0;
    sandbox::walk(folder, |_, found| {
        bytes += found.blocks() * 512;
        true
    });
    bytes
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    #[test]
    fn the_folders_used_longest_ago_go_first_unless_a_job_has_them_open() {
        let parent = tempfile::tempdir().unwrap();
        let names = ["open", "oldest", "older", "newest"];
        let mut mirrors = Vec::new();
        for (day, name) in (1..).zip(names) {
            let folder = parent.path().join(name);
            mirrors.push(Mirror::open(&folder).unwrap());
            fs::write(folder.join("load"), vec![7; 1 << 20]).unwrap();
            let used = UNIX_EPOCH + Duration::from_hours(24 * day);
            File::open(folder.join("use.lock")).unwrap().set_modified(used).unwrap();
        }
        mirrors.truncate(1);
        prune_folders(parent.path(), u64::MAX, 3 << 20);
        assert_eq!(names.map(|name| parent.path().join(name).exists()), [true, false, false, true]);
        assert_eq!(children(parent.path()).len(), 2);
    }
}

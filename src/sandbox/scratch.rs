use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::folder::remove_tree;
use super::host::children;

const PREFIX: &str = "sprag-scratch-";
/// A marker file that is written after the folder is locked, so that the cleanup of abandoned folders never deletes one
/// that is still being created.
const MARK: &str = "locked";

/// A private folder that is deleted when dropped. If its process is killed, it is deleted when the next scratch folder
/// is created in the same parent.
///
/// All scratch folders have names of the same length, so a cached file can be moved between them by replacing the
/// path's bytes in place.
pub struct Scratch {
    path: PathBuf,
    _lock: File,
}

impl Scratch {
    pub fn new(parent: &Path) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        let parent = parent.canonicalize()?;
        sweep(&parent);
        let private = Permissions::from_mode(0o700);
        let path = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(parent)?.keep();
        let scratch = Self { _lock: File::open(&path)?, path };
        scratch._lock.lock()?;
        File::create(scratch.path.join(MARK))?;
        Ok(scratch)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        delete(&self.path);
    }
}

fn sweep(parent: &Path) {
    let is_ours = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
            && path.symlink_metadata().is_ok_and(|it| it.is_dir() && it.uid() == rustix::process::geteuid().as_raw())
            && path.join(MARK).exists()
    };
    for path in children(parent).into_iter().filter(is_ours) {
        if let Ok(folder) = File::open(&path)
            && folder.try_lock().is_ok()
        {
            delete(&path);
        }
    }
}

/// Deletes the marker file last, so that the next cleanup resumes an interrupted deletion.
fn delete(path: &Path) {
    let contents = children(path).into_iter().filter(|child| !child.ends_with(MARK));
    if let Err(error) = contents.chain([path.to_owned()]).try_for_each(|path| remove_tree(&path)) {
        tracing::warn!(%error, path = %path.display(), "could not delete a scratch folder");
    }
}

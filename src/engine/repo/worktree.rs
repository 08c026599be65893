//! Whether the user's checkout has uncommitted work.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use gix::index::entry::Mode;

use super::Repository;

impl Repository {
    /// Whether tracked files differ from `HEAD`. A bare clone is clean.
    pub fn is_dirty(&self) -> bool {
        let git = self.local();
        self.work_dir()
            .is_some_and(|folder| is_untouched(&git, folder) != Some(true) && git.is_dirty().unwrap_or(false))
    }
}

/// The usual case, told without reading a file: the index is `HEAD`'s tree, and each file has its recorded size and time.
fn is_untouched(git: &gix::Repository, folder: &Path) -> Option<bool> {
    let index = git.open_index().ok()?;
    let staged = index.tree().filter(|tree| tree.num_entries.is_some())?.id;
    let is_as_recorded = |entry: &gix::index::Entry| {
        let path = folder.join(std::ffi::OsStr::from_bytes(entry.path(&index)));
        let (stat, is_executable) = (entry.stat, entry.mode == Mode::FILE_EXECUTABLE);
        path.symlink_metadata().is_ok_and(|file| {
            (file.len() as u32, file.mtime() as u32, file.mtime_nsec() as u32)
                == (stat.size, stat.mtime.secs, stat.mtime.nsecs)
                && (!file.is_file() || (file.mode() & 0o100 != 0) == is_executable)
        })
    };
    Some(staged == git.head_tree_id().ok()? && index.entries().iter().all(is_as_recorded))
}

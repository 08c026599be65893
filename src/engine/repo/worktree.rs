//! Whether the user's checkout has uncommitted work.

use std::fs::File;
use std::path::Path;

use gix::index::entry::Mode;
use rustix::fs::{AtFlags, FileType, statat};

use super::Repository;

impl Repository {
    /// Whether tracked files differ from `HEAD`. A bare clone is clean.
    pub fn is_dirty(&self) -> bool {
        let git = self.local();
        self.work_dir()
            .is_some_and(|folder| is_untouched(&git, folder) != Some(true) && git.is_dirty().unwrap_or(false))
    }
}

/// The fast path, which reads no file: the index matches `HEAD`'s tree, and each file has its recorded size and time.
fn is_untouched(git: &gix::Repository, folder: &Path) -> Option<bool> {
    let (index, folder) = (git.open_index().ok()?, File::open(folder).ok()?);
    let staged = index.tree().filter(|tree| tree.num_entries.is_some())?.id;
    let is_as_recorded = |entry: &gix::index::Entry| {
        let (stat, is_executable) = (entry.stat, entry.mode == Mode::FILE_EXECUTABLE);
        statat(&folder, &**entry.path(&index), AtFlags::SYMLINK_NOFOLLOW).is_ok_and(|file| {
            (file.st_size as u32, file.st_mtime as u32, file.st_mtime_nsec as u32)
                == (stat.size, stat.mtime.secs, stat.mtime.nsecs)
                && (!FileType::from_raw_mode(file.st_mode).is_file() || (file.st_mode & 0o100 != 0) == is_executable)
        })
    };
    Some(staged == git.head_tree_id().ok()? && index.entries().iter().all(is_as_recorded))
}

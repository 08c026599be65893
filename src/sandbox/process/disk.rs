use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use super::family::Family;
use crate::sandbox::folder::walk;

const SHORTEST_PAUSE: Duration = Duration::from_secs(3);
/// Files below a path that is longer than this may be unreachable when walking the tree.
const LONGEST_PATH: usize = 3_800;

/// Enforces the disk limit. Measuring a tree is slow, so it is done periodically, and immediately when free space has
/// dropped enough that the limit may be exceeded.
pub struct DiskWatch<'a> {
    folders: [&'a Path; 2],
    limit: u64,
    used: u64,
    free: [u64; 2],
    next_count: Instant,
}

impl<'a> DiskWatch<'a> {
    pub fn new(folders: [&'a Path; 2], limit: u64) -> Self {
        Self { folders, limit, used: 0, free: folders.map(free_space), next_count: Instant::now() + SHORTEST_PAUSE }
    }

    pub fn is_over_limit(&mut self, family: &Family) -> bool {
        let (free, now) = (self.folders.map(free_space), Instant::now());
        let growth: u64 = self.free.iter().zip(free).map(|(before, now)| before.saturating_sub(now)).sum();
        if self.used + growth > self.limit || now >= self.next_count {
            let estimate = self.used + growth;
            let mut has_hidden_files = false;
            (self.free, self.used) = (free, family.bytes_in_deleted_files());
            for folder in self.folders {
                walk(folder, |path, found| {
                    let is_locked = found.mode() & 0o500 != 0o500 || path.as_os_str().len() > LONGEST_PATH;
                    has_hidden_files |= found.is_dir() && is_locked;
                    // Count at least 512 bytes, since even an empty file uses an inode.
                    self.used += (found.blocks() * 512 / found.nlink().max(1)).max(512);
                    true
                });
            }
            if has_hidden_files {
                self.used = self.used.max(estimate);
            }
            self.next_count = Instant::now() + SHORTEST_PAUSE.max(now.elapsed() * 50);
        }
        self.used > self.limit
    }
}

fn free_space(folder: &Path) -> u64 {
    rustix::fs::statvfs(folder).map_or(0, |disk| disk.f_bfree.saturating_mul(disk.f_frsize))
}

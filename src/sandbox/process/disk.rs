use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use super::family::Family;
use crate::sandbox::folder::walk;

const SHORTEST_PAUSE: Duration = Duration::from_secs(3);

/// Adding up a tree is slow, so it is done now and then, and at once when the free space has dropped by enough.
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
            (self.free, self.used) = (free, family.bytes_in_deleted_files());
            for folder in self.folders {
                walk(folder, |_, found| {
                    // An empty file costs an inode.
                    self.used += (found.blocks() * 512 / found.nlink().max(1)).max(512);
                    true
                });
            }
            self.next_count = Instant::now() + SHORTEST_PAUSE.max(now.elapsed() * 50);
        }
        self.used > self.limit
    }
}

fn free_space(folder: &Path) -> u64 {
    rustix::fs::statvfs(folder).map_or(0, |disk| disk.f_bfree.saturating_mul(disk.f_frsize))
}

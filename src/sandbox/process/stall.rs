//! Notices that a test runner has stopped making progress.

use std::time::{Duration, Instant};

use crate::engine::tools::executor::Watch;

pub struct StallWatch {
    /// With its path as Sprag sees it.
    watch: Watch,
    size: u64,
    last_progress: Instant,
    longest: Duration,
}

impl StallWatch {
    pub fn new(watch: Watch) -> Self {
        Self { watch, size: 0, last_progress: Instant::now(), longest: Duration::ZERO }
    }

    /// Returns the stall limit if the command has made no progress for that long.
    pub(super) fn exceeded_limit(&mut self, bytes_printed: u64) -> Option<Duration> {
        let stall = self.last_progress.elapsed();
        self.longest = self.longest.max(stall);
        let size = match &self.watch.progress_file {
            Some(file) => file.symlink_metadata().map_or(0, |file| file.len()),
            None => bytes_printed,
        };
        if size != self.size {
            self.size = size;
            self.last_progress = Instant::now();
            return None;
        }
        self.watch.stall_limit.filter(|limit| stall >= *limit)
    }

    pub(super) fn longest(&self) -> Duration {
        self.longest.max(self.last_progress.elapsed())
    }

    pub(super) fn dumps_stack_on_quit(&self) -> bool {
        self.watch.dumps_stack_on_quit
    }
}

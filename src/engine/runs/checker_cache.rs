//! Lets an incremental checker start from the cache that it wrote on the base branch.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::{Checkout, Unit};
use crate::engine::model::CacheKey;
use crate::engine::tools::executor::Trust;
use crate::engine::tools::{Checker, ToolContext, ToolError};

/// Checks that finish faster than this are not cached, since copying the cache would cost more time than it saves.
const SHORTEST_CACHED_CHECK: Duration = Duration::from_secs(1);

impl Checkout<'_> {
    /// Restores the base's cache, runs the check, and on the base saves the cache for later changes.
    pub(super) fn with_base_cache<T>(
        &self,
        unit: &Unit,
        checker: &dyn Checker,
        context: &ToolContext,
        check: impl FnOnce() -> Result<T, ToolError>,
    ) -> Result<T, ToolError> {
        let key = CacheKey::new("checker", &self.identity(unit, checker).digest);
        let workspace = context.workspace;
        let folder = workspace.tool_folder().join(format!("checker-{}", hex::encode(&key.digest[..6])));
        let times_file = folder.join("file-times.json");
        let own_times = self.file_times.borrow().clone();
        if workspace.restore(&key) {
            // mypy assumes that a file is unchanged if its size and modification time (in whole seconds) are the same.
            // So discard the cache if the file times of the two checkouts overlap.
            let times: Option<Range<i64>> = workspace.text(&times_file).and_then(|at| serde_json::from_str(&at).ok());
            if times.is_none_or(|times| times.start < own_times.end && own_times.start < times.end) {
                workspace.remove(&folder)?;
            }
        }
        context.use_cache_folder(folder.clone());
        let began = Instant::now();
        let result = check()?;
        if self.trust == Trust::Base && began.elapsed() >= SHORTEST_CACHED_CHECK {
            workspace.write(&times_file, &serde_json::to_vec(&own_times).expect("a range is plain data"))?;
            workspace.keep(&key, &[folder]);
        }
        Ok(result)
    }
}

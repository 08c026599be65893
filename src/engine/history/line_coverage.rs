//! The lines that CI's own coverage tool reported for one commit.

use serde::{Deserialize, Serialize};

use super::RunInfo;
use crate::engine::tools::coverage::LineHits;

/// From one artifact, or one imported file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReportedCoverage {
    pub run: RunInfo,
    /// Identifies the artifact or file within its run.
    pub source: String,
    pub hits: LineHits,
    /// Some of its reports could not be read, so more lines may have run.
    pub is_incomplete: bool,
}

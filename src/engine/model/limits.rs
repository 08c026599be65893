use std::time::Duration;

/// Limits for parsing one source file. A file that exceeds either is skipped and reported as a gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct ParseLimits {
    pub bytes: u64,
    pub time: Duration,
}

impl Default for ParseLimits {
    fn default() -> Self {
        Self { bytes: 2 << 20, time: Duration::from_secs(5) }
    }
}

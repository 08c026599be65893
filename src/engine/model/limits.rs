use std::time::Duration;

/// What one source file may cost. Past either limit the file is skipped, and is a gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct ParseLimits {
    pub bytes: u64,
    pub time: Duration,
}

impl Default for ParseLimits {
    fn default() -> Self {
        Self { bytes: 2 << 20, time: Duration::from_secs(5) }
    }
}

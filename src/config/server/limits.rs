use std::num::NonZeroU32;
use std::time::Duration;

use crate::engine::model::ParseLimits;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "server-limits")]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// The largest webhook body
    #[arg(long, value_name = "MB", env = "SPRAG_MAX_WEBHOOK_MB", default_value = "25")]
    pub max_webhook_mb: NonZeroU32,
    /// The maximum number of open HTTP connections; beyond it, the one that has been quiet longest is closed
    #[arg(long, value_name = "COUNT", env = "SPRAG_MAX_CONNECTIONS", default_value = "512")]
    pub max_connections: NonZeroU32,
    /// How long an HTTP client may take to send a request's headers, or stay idle
    #[arg(long, value_name = "SECONDS", env = "SPRAG_MAX_CLIENT_SECONDS", default_value = "20")]
    pub max_client_seconds: NonZeroU32,
    /// The size limit for fetching one repository
    #[arg(long, value_name = "MB", env = "SPRAG_MAX_REPOSITORY_MB", default_value = "5120")]
    pub max_repository_mb: NonZeroU32,
    /// The largest source file to parse
    #[arg(long, value_name = "MB", env = "SPRAG_MAX_SOURCE_MB", default_value = "2")]
    max_source_mb: NonZeroU32,
    /// The time limit for parsing one file. Parsing Python's symbols is limited by size only
    #[arg(long, value_name = "SECONDS", env = "SPRAG_MAX_PARSE_SECONDS", default_value = "5")]
    max_parse_seconds: NonZeroU32,
    /// The largest .github/sprag.yml
    #[arg(long, value_name = "KB", env = "SPRAG_MAX_SETTINGS_KB", default_value = "256")]
    max_settings_kb: NonZeroU32,
    /// The time limit for a job to fetch and analyse code
    #[arg(long, value_name = "MINUTES", env = "SPRAG_MAX_ANALYSIS_MINUTES", default_value = "15")]
    pub max_analysis_minutes: NonZeroU32,
    /// The memory limit for the process that parses and analyses a repository's files
    #[arg(long, value_name = "MB", env = "SPRAG_MAX_ANALYSIS_MB", default_value = "4096")]
    pub max_analysis_mb: NonZeroU32,
    /// The time limit for one guard
    #[arg(long, value_name = "MINUTES", env = "SPRAG_MAX_GUARD_MINUTES", default_value = "60")]
    pub max_guard_minutes: NonZeroU32,
    /// The time limit for one curation
    #[arg(long, value_name = "MINUTES", env = "SPRAG_MAX_CURATION_MINUTES", default_value = "240")]
    pub max_curation_minutes: NonZeroU32,
    /// How long a guard waits for the repository's own CI
    #[arg(long, value_name = "MINUTES", env = "SPRAG_MAX_CI_MINUTES", default_value = "120")]
    pub max_ci_minutes: u32,
    /// The size limit for one unpacked artifact
    #[arg(long, value_name = "MB", env = "SPRAG_MAX_ARCHIVE_MB", default_value = "2048")]
    pub max_archive_mb: NonZeroU32,
    /// The maximum number of entries in one artifact
    #[arg(long, value_name = "COUNT", env = "SPRAG_MAX_ARCHIVE_ENTRIES", default_value = "10000")]
    pub max_archive_entries: NonZeroU32,
    /// How many times a job's process may crash before the job is abandoned
    #[arg(long, value_name = "N", env = "SPRAG_MAX_CRASHES", default_value = "3")]
    pub max_crashes: NonZeroU32,
    /// The rate limit for writes to GitHub for one installation, after an initial burst of twenty
    #[arg(long, value_name = "N", env = "SPRAG_MAX_WRITES_PER_MINUTE", default_value = "60")]
    pub max_writes_per_minute: NonZeroU32,
    /// The size limit for one repository's cached facts and results
    #[arg(long, value_name = "MB", env = "SPRAG_MAX_CACHE_MB", default_value = "1024")]
    pub max_cache_mb: u32,
    /// The size limit for the clones, caches and dependencies of all repositories on this machine
    #[arg(long, value_name = "MB", env = "SPRAG_MAX_DATA_MB", default_value = "51200")]
    pub max_data_mb: u32,
    /// How long test results are kept
    #[arg(long, value_name = "DAYS", env = "SPRAG_MAX_HISTORY_DAYS", default_value = "730")]
    pub max_history_days: NonZeroU32,
    /// The maximum number of runs in one repository's history; each matrix job counts as one
    #[arg(long, value_name = "N", env = "SPRAG_MAX_HISTORY_RUNS", default_value = "50000")]
    pub max_history_runs: NonZeroU32,
    /// How long a repository's history, register and maintainers' decisions are kept after the App is uninstalled
    #[arg(long, value_name = "DAYS", env = "SPRAG_MAX_REMOVED_DAYS", default_value = "30")]
    max_removed_days: u32,
}

impl Limits {
    pub fn settings_bytes(&self) -> usize {
        (self.max_settings_kb.get() as usize) << 10
    }

    pub fn keep_after_removal(&self) -> Duration {
        Duration::from_hours(24 * u64::from(self.max_removed_days))
    }

    pub fn parsing(&self) -> ParseLimits {
        let time = Duration::from_secs(self.max_parse_seconds.get().into());
        ParseLimits { bytes: u64::from(self.max_source_mb.get()) << 20, time }
    }
}

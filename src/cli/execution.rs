//! The flags of commands that execute code.

use std::path::PathBuf;
use std::time::Duration;

use super::options::RepoArgs;
use crate::engine::model::CommitId;
use crate::sandbox::{Job, JobExecutor, Limits, Mode, Sandbox, Settings, ToolchainSettings};
use crate::workflow::{self, Context};

#[derive(clap::Args)]
pub struct ExecutionArgs {
    /// How the repository's code is run [default: bwrap for the App and to follow a workflow, else none]
    #[arg(long, value_name = "KIND", env = "SPRAG_SANDBOX")]
    sandbox: Option<Mode>,
    /// Extra paths that the sandbox may read, separated by `:`
    #[arg(long, value_name = "PATHS", env = "SPRAG_SANDBOX_MOUNTS", value_delimiter = ':')]
    sandbox_mounts: Vec<String>,
    /// Extra hosts that installs in the sandbox may reach, separated by `,`
    #[arg(long, value_name = "HOSTS", env = "SPRAG_ALLOWED_HOSTS", value_delimiter = ',')]
    allowed_hosts: Vec<String>,
    /// Let installs reach only the allowed hosts and your mirrors, not the public package registries
    #[arg(long, env = "SPRAG_NO_PUBLIC_HOSTS", value_parser = clap::builder::FalseyValueParser::new())]
    no_public_hosts: bool,
    /// The cache of fetched toolchains and database servers [default: `toolchains` in the data folder]
    #[arg(long, value_name = "FOLDER", env = "SPRAG_TOOLCHAINS_DIR")]
    toolchains_dir: Option<PathBuf>,
    /// A mirror of the conda-forge channel, to fetch them from
    #[arg(long, value_name = "URL", env = "SPRAG_CONDA_MIRROR", value_parser = mirror_address)]
    conda_mirror: Option<String>,
    /// Use only the toolchains and database servers that are installed or cached
    #[arg(long, env = "SPRAG_NO_TOOLCHAIN_FETCH", value_parser = clap::builder::FalseyValueParser::new())]
    no_toolchain_fetch: bool,
    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(clap::Args)]
struct LimitArgs {
    /// The upper limit for `guard.timeout`
    #[arg(long, value_name = "SECONDS", env = "SPRAG_MAX_RUN_SECONDS", help_heading = "Limits")]
    #[arg(default_value_t = Limits::default().time.as_secs())]
    max_run_seconds: u64,
    /// The memory limit for one tool run
    #[arg(long, value_name = "MB", env = "SPRAG_MAX_MEMORY_MB", help_heading = "Limits")]
    #[arg(default_value_t = Limits::default().memory >> 20)]
    max_memory_mb: u64,
    /// The process limit for one tool run
    #[arg(long, value_name = "COUNT", env = "SPRAG_MAX_PROCESSES", help_heading = "Limits")]
    #[arg(default_value_t = Limits::default().processes)]
    max_processes: u64,
    /// The disk limit for one checkout and its installed dependencies
    #[arg(long, value_name = "MB", env = "SPRAG_MAX_DISK_MB", help_heading = "Limits")]
    #[arg(default_value_t = Limits::default().disk >> 20)]
    max_disk_mb: u64,
    /// How much output to keep from one tool run
    #[arg(long, value_name = "MB", env = "SPRAG_MAX_OUTPUT_MB", help_heading = "Limits")]
    #[arg(default_value_t = Limits::default().output >> 20)]
    max_output_mb: u64,
    /// The largest report to read
    #[arg(long, value_name = "MB", env = "SPRAG_MAX_REPORT_MB", help_heading = "Limits")]
    #[arg(default_value_t = Limits::default().report >> 20)]
    max_report_mb: u64,
    /// The size limit for one repository's cached dependencies
    #[arg(long, value_name = "MB", env = "SPRAG_MAX_INSTALLS_MB", help_heading = "Limits")]
    #[arg(default_value_t = Limits::default().installs >> 20)]
    max_installs_mb: u64,
    /// The most fetched toolchains and database servers to keep
    #[arg(long, value_name = "MB", env = "SPRAG_MAX_TOOLCHAINS_MB", help_heading = "Limits")]
    #[arg(default_value_t = Limits::default().toolchains >> 20)]
    max_toolchains_mb: u64,
}

/// A login is refused because the address is recorded in each toolchain, where a repository's code can read it.
fn mirror_address(text: &str) -> Result<String, &'static str> {
    let is_plain = |url: url::Url| {
        ["http", "https"].contains(&url.scheme()) && url.username().is_empty() && url.password().is_none()
    };
    if text.is_empty() || url::Url::parse(text).is_ok_and(is_plain) {
        Ok(text.to_owned())
    } else {
        Err("give the channel's http or https address, without a login")
    }
}

impl ExecutionArgs {
    /// `default` is the sandbox to use if the operator has not chosen one.
    pub fn settings(&self, default: Mode) -> Settings {
        Settings {
            mode: self.sandbox.unwrap_or(default),
            limits: self.limits.limits(),
            // An empty entry cannot be made absolute, so it is skipped.
            mounts: self.sandbox_mounts.iter().flat_map(std::path::absolute).collect(),
            allowed_hosts: self.allowed_hosts.clone(),
            without_public_hosts: self.no_public_hosts,
            toolchains: ToolchainSettings {
                folder: self.toolchains_dir.clone(),
                mirror: self.conda_mirror.clone().filter(|mirror| !mirror.is_empty()),
                without_fetching: self.no_toolchain_fetch,
            },
            ..Settings::default()
        }
    }

    /// With no `--sandbox` flag, bubblewrap is used if the plan of `commit` needs it and it starts.
    pub fn executor(
        &self,
        repo: &RepoArgs,
        context: &Context,
        commit: CommitId,
    ) -> Result<JobExecutor, Box<dyn std::error::Error + Send + Sync>> {
        let start = |default: Mode| self.executor_with(repo, context, default, |_| {});
        let executor = start(Mode::None)?;
        if self.sandbox.is_none() && workflow::plan::needs_isolation(context, commit, &repo.settings(), &executor)? {
            match start(Mode::Bwrap) {
                Ok(isolated) => return Ok(isolated),
                Err(error) => tracing::warn!("The workflow is not followed, since {error}"),
            }
        }
        Ok(executor)
    }

    /// `default` is the sandbox to use if the user has not chosen one.
    pub fn executor_with(
        &self,
        repo: &RepoArgs,
        context: &Context,
        default: Mode,
        adjust: impl FnOnce(&mut Settings),
    ) -> Result<JobExecutor, Box<dyn std::error::Error + Send + Sync>> {
        let key = std::env::var_os("SPRAG_PRIVATE_KEY_PATH").map(PathBuf::from);
        let data_dir = repo.data_dir()?;
        let mut settings =
            Settings { hidden: key.into_iter().chain([data_dir.clone()]).collect(), ..self.settings(default) };
        settings.toolchains.default_to(&data_dir);
        adjust(&mut settings);
        let job = Job {
            state_dir: context.state_dir.clone(),
            // Without a sandbox there is no wall between changes to keep up.
            change: if settings.mode == Mode::Bwrap { String::new() } else { "local".into() },
            uses_cache: context.uses_cache,
            ..Job::default()
        };
        Ok(Sandbox::new(settings)?.executor(job))
    }
}

impl LimitArgs {
    fn limits(&self) -> Limits {
        let bytes = |megabytes: u64| megabytes.saturating_mul(1 << 20);
        Limits {
            time: Duration::from_secs(self.max_run_seconds),
            memory: bytes(self.max_memory_mb),
            processes: self.max_processes,
            disk: bytes(self.max_disk_mb),
            output: bytes(self.max_output_mb),
            report: bytes(self.max_report_mb),
            installs: bytes(self.max_installs_mb),
            toolchains: bytes(self.max_toolchains_mb),
        }
    }
}

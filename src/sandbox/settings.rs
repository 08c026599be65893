use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use secrecy::SecretString;

use super::{Fetcher, Host};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Under bubblewrap, away from your files, variables and network
    #[default]
    Bwrap,
    /// With your own rights, in a scratch checkout
    None,
}

/// What one command may cost. Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The ceiling on what a repository's settings may ask for.
    pub time: Duration,
    pub memory: u64,
    pub processes: u64,
    /// The checkout, its installs and its temporary files together.
    pub disk: u64,
    /// Standard output and standard error together.
    pub output: u64,
    pub report: u64,
    /// The disk limit for all cached installs of one repository. Unlike the limits above, it is not per command.
    pub installs: u64,
    /// The disk limit for all downloaded toolchains and servers. It is not per command either.
    pub toolchains: u64,
}

impl Limits {
    /// The time for a command that asks for none.
    pub(super) const USUAL_TIME: Duration = Duration::from_secs(300);

    /// Threads count as a fraction of a process: one JVM has dozens.
    pub(super) const THREADS_PER_PROCESS: u64 = 8;
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(3600),
            memory: 4 << 30,
            processes: 1024,
            disk: 10 << 30,
            output: 16 << 20,
            report: 1 << 30,
            installs: 10 << 30,
            toolchains: 10 << 30,
        }
    }
}

/// The operator's settings.
#[derive(Clone, Default)]
pub struct Settings {
    pub mode: Mode,
    pub limits: Limits,
    /// Further paths that commands may read.
    pub mounts: Vec<PathBuf>,
    /// Paths that are never visible in the sandbox, even inside a mount: the data folder, the private key and the
    /// settings file.
    pub hidden: Vec<PathBuf>,
    /// Masked in output and reports.
    pub secrets: Vec<SecretString>,
    /// What installs may reach besides the public package hosts: `host`, `host:port` or `*.domain`.
    pub allowed_hosts: Vec<String>,
    /// Leaves the public package hosts out, for an operator whose mirrors serve everything.
    pub without_public_hosts: bool,
    pub toolchains: ToolchainSettings,
    pub host: Host,
}

/// How toolchains and servers that the machine lacks are fetched.
#[derive(Clone, Default)]
pub struct ToolchainSettings {
    /// The cache that all repositories share. With none, each has its own in its folder of state.
    pub folder: Option<PathBuf>,
    /// The address of a copy of the conda-forge channel.
    pub mirror: Option<String>,
    /// Uses only what is installed or already in the cache.
    pub without_fetching: bool,
}

impl ToolchainSettings {
    /// Puts the cache in the data folder, unless the operator has named another place.
    pub fn default_to(&mut self, data_dir: &Path) {
        self.folder.get_or_insert_with(|| data_dir.join("toolchains"));
    }
}

/// The work on one change of one repository.
#[derive(Clone, Default)]
pub struct Job {
    /// The repository's own folder of state, for scratch checkouts and cached installs.
    pub state_dir: PathBuf,
    /// Names the change, such as `pr-7`. What its code installs is reused only under the same name or, if
    /// this is empty, for the same commit.
    pub change: String,
    /// When false, installs are shared between the checkouts of this job only.
    pub uses_cache: bool,
    pub grant: Grant,
    /// Brings the submodules and LFS objects that the repository's own stores lack.
    pub fetcher: Option<Arc<dyn Fetcher>>,
}

/// A private registry that the operator has granted to one repository. Only installs get it.
#[derive(Clone, Default)]
pub struct Grant {
    pub hosts: Vec<String>,
    /// Their values are masked in output and reports.
    pub variables: BTreeMap<String, SecretString>,
}

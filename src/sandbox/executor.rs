use std::path::{Path, PathBuf};
use std::sync::Arc;

use secrecy::ExposeSecret;

use super::bwrap::{Bubblewrap, Isolation};
use super::kept::InstallCache;
use super::masking::Secrets;
use super::toolchains::{self, Toolchains};
use super::workspace::ScratchCheckout;
use super::{Job, Mode, Settings};
use crate::engine::model::Cancellation;
use crate::engine::repo::Snapshot;
use crate::engine::tools::executor::{ExecError, Executor, Trust, Workspace};
use crate::engine::tools::provision::{ProvisionError, Toolchain, ToolchainRequest};

/// The operator's settings, tried and found to work.
#[derive(Clone)]
pub struct Sandbox {
    pub(super) settings: Arc<Settings>,
    pub(super) bubblewrap: Option<Bubblewrap>,
}

impl Sandbox {
    /// Fails, with the remedy, if the settings ask for bubblewrap and it does not work here.
    pub fn new(settings: Settings) -> Result<Self, ExecError> {
        let bubblewrap = (settings.mode == Mode::Bwrap).then(|| Bubblewrap::probe(&settings)).transpose()?;
        Ok(Self { settings: Arc::new(settings), bubblewrap })
    }

    /// The address that missing toolchains and servers are fetched from, or why they are not fetched.
    pub fn toolchain_channel(&self) -> Result<&str, &'static str> {
        toolchains::channel(&self.settings)
    }

    /// Looks at the machine's tools anew, so that a server need not restart when they change.
    pub fn executor(&self, job: Job) -> JobExecutor {
        let secrets = self.settings.secrets.iter().chain(job.grant.variables.values());
        JobExecutor(Arc::new(Shared {
            secrets: Secrets::new(secrets.map(ExposeSecret::expose_secret)),
            isolation: self.bubblewrap.clone().map(|bubblewrap| Isolation::new(bubblewrap, &self.settings, &job)),
            store: InstallCache::new(&job, &self.settings),
            toolchains: Toolchains::new(self.settings.clone(), &job),
            scratch_dir: scratch_dir(&job.state_dir),
            settings: self.settings.clone(),
            job,
        }))
    }
}

/// Checkouts are named in `PATH` and `PYTHONPATH`, which cannot hold a folder with a colon in its path.
fn scratch_dir(state_dir: &Path) -> PathBuf {
    if state_dir.to_string_lossy().contains(':') { std::env::temp_dir() } else { state_dir.join("scratch") }
}

#[derive(Clone)]
pub struct JobExecutor(Arc<Shared>);

/// What all checkouts of a job have in common.
pub(super) struct Shared {
    pub settings: Arc<Settings>,
    pub job: Job,
    pub secrets: Secrets,
    pub isolation: Option<Isolation>,
    pub store: Option<InstallCache>,
    pub toolchains: Toolchains,
    pub scratch_dir: PathBuf,
}

impl Executor for JobExecutor {
    fn check_out(&self, snapshot: &Snapshot, trust: Trust) -> Result<Box<dyn Workspace>, ExecError> {
        Ok(Box::new(ScratchCheckout::new(self.0.clone(), snapshot, trust)?))
    }

    fn identity(&self, program: &str) -> Option<String> {
        let settings = &self.0.settings;
        Some(format!("{:?} {}", settings.mode, settings.host.identity(program)?))
    }

    fn is_isolated(&self) -> bool {
        self.0.isolation.is_some()
    }

    fn has_free_core(&self) -> bool {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // The fourth field is `RUNNABLE/ALL`, and counts this thread too. Without `/proc`, the machine counts as idle.
        let runnable = || {
            let load = std::fs::read_to_string("/proc/loadavg").ok()?;
            load.split(' ').nth(3)?.split('/').next()?.parse::<usize>().ok()
        };
        runnable().unwrap_or(1) < cores
    }

    fn toolchain(&self, request: &ToolchainRequest, cancellation: &Cancellation) -> Result<Toolchain, ProvisionError> {
        self.0.toolchains.toolchain(request, cancellation)
    }
}

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use secrecy::ExposeSecret;

use super::checkout::{self, Filled};
use super::executor::Shared;
use super::folder::{Folder, remove_tree, walk};
use super::kept::RestoredInstall;
use super::process::{Run, StallWatch};
use super::scratch::Scratch;
use super::services::Services;
use super::{Limits, bwrap};
use crate::engine::model::test_run::excerpt;
use crate::engine::model::{CacheKey, Cancellation, Gap};
use crate::engine::repo::Snapshot;
use crate::engine::tools::Ecosystem;
use crate::engine::tools::executor::{
    Command, Ending, Environment, ExecError, Finished, Network, Trust, Watch, Workspace,
};
use crate::engine::tools::provision::{ProvisionError, Service, ServiceRequest};

/// Git sets these for its hooks. Passed on, they would point a test's `git` at the user's repository.
const GIT_LOCATIONS: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_PREFIX",
];

pub struct ScratchCheckout {
    shared: Arc<Shared>,
    /// The change whose code this is; none for the base.
    change: Option<String>,
    /// Holds the checkout and the folder beside it.
    top: Folder,
    /// `top`, as commands see it.
    seen_top: PathBuf,
    root: PathBuf,
    tool_folder: PathBuf,
    filled: Filled,
    snapshot: Snapshot,
    /// Commands hold a read lock on this, so that none can replace a folder with a symlink while the install cache is
    /// reading or writing files.
    restored_installs: RwLock<Vec<(CacheKey, RestoredInstall)>>,
    /// The paths below the top that stay when the checkout moves to another commit.
    carried: Mutex<BTreeSet<PathBuf>>,
    /// Declared before `scratch`, so that the services are stopped before the scratch folder is deleted.
    services: Services,
    scratch: Scratch,
}

fn fill(shared: &Shared, top: &Folder, snapshot: &Snapshot, previous: Option<&Folder>) -> Result<Filled, ExecError> {
    ["aside", bwrap::HOME].iter().try_for_each(|folder| fs::create_dir_all(top.0.join(folder)))?;
    let (is_isolated, disk) = (shared.isolation.is_some(), shared.settings.limits.disk);
    checkout::fill(snapshot, &top.0.join("repo"), previous, shared.job.fetcher.as_deref(), is_isolated, disk)
}

fn joined(paths: impl IntoIterator<Item = PathBuf>) -> String {
    paths.into_iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(":")
}

impl ScratchCheckout {
    pub fn new(shared: Arc<Shared>, snapshot: &Snapshot, trust: Trust) -> Result<Self, ExecError> {
        let scratch = Scratch::new(&shared.scratch_dir)?;
        let top = Folder(scratch.path().join("w"));
        let filled = fill(&shared, &top, snapshot, None)?;
        let seen_top = if shared.isolation.is_some() { bwrap::TOP.into() } else { top.0.clone() };
        let (root, tool_folder) = (seen_top.join("repo"), seen_top.join("aside"));
        let named = Some(shared.job.change.clone()).filter(|name| !name.is_empty());
        let change = (trust == Trust::Change).then(|| named.unwrap_or_else(|| snapshot.commit().to_string()));
        let snapshot = snapshot.clone();
        let services = Services::new(shared.clone(), scratch.path().join("services"));
        Ok(Self {
            shared,
            change,
            top,
            seen_top,
            root,
            tool_folder,
            filled,
            snapshot,
            restored_installs: RwLock::default(),
            carried: Mutex::default(),
            services,
            scratch,
        })
    }

    /// A path as commands see it, made relative to the top.
    fn inside(&self, path: &Path) -> io::Result<PathBuf> {
        let outside = |_| io::Error::other(format!("{} is not inside the checkout", path.display()));
        self.root.join(path).strip_prefix(&self.seen_top).map(Path::to_owned).map_err(outside)
    }

    fn is_program(&self, file: &Path) -> bool {
        match self.inside(file) {
            // Do not follow a symlink, since its target may exist only inside the sandbox.
            Ok(inside) => self.top.0.join(inside).symlink_metadata().is_ok_and(|file| !file.is_dir()),
            Err(_) => file.is_file(),
        }
    }

    fn variables(&self, command: &Command, temporary: &Path) -> BTreeMap<String, String> {
        let host = &self.shared.settings.host;
        let mut variables = match &self.shared.isolation {
            Some(isolation) => isolation.variables(command.network),
            None => {
                let mut own = host.variables.clone();
                own.retain(|name, _| !name.starts_with("SPRAG_") && !GIT_LOCATIONS.contains(&name.as_str()));
                for (_, value) in own.iter_mut().filter(|(name, _)| *name != "HOME") {
                    let paths: Vec<_> = value.split(':').map(|path| self.redirected(path.into())).collect();
                    *value = joined(paths);
                }
                own.insert("TMPDIR".into(), temporary.display().to_string());
                own.insert("PWD".into(), self.working_folder(command).display().to_string());
                own
            }
        };
        variables.insert("CI".into(), "true".into());
        variables.extend(command.environment.variables.clone());
        if command.network == Network::PackageHosts {
            let granted = self.shared.job.grant.variables.iter();
            variables.extend(granted.map(|(name, value)| (name.clone(), value.expose_secret().to_owned())));
            if let Some(isolation) = &self.shared.isolation {
                isolation.set_install_variables(&mut variables);
            }
        }
        let own_path = command.environment.path.iter().map(|folder| self.root.join(folder));
        let host_path = host.path().into_iter().map(|folder| self.redirected(folder));
        variables.insert("PATH".into(), joined(own_path.chain(host_path)));
        variables.retain(|name, value| !name.is_empty() && !name.contains(['=', '\0']) && !value.contains('\0'));
        variables
    }

    /// Turns a path into the user's checkout into the same path in this one, if that exists. Otherwise both sides would
    /// run the code that the user has checked out.
    fn redirected(&self, path: PathBuf) -> PathBuf {
        let inside = self.snapshot.repository().work_dir().and_then(|folder| path.strip_prefix(folder).ok());
        let own = inside.map(|inside| self.root.join(inside).components().collect::<PathBuf>());
        own.filter(|own| self.exists(own)).unwrap_or(path)
    }

    fn stall_watch(&self, watch: &Watch) -> io::Result<StallWatch> {
        let file = watch.progress_file.as_ref().map(|file| self.inside(file)).transpose()?;
        Ok(StallWatch::new(Watch { progress_file: file.map(|file| self.top.0.join(file)), ..watch.clone() }))
    }

    /// Waits for running commands first, which would lose their connections.
    fn restart_services(&self, restart: fn(&Services) -> Result<(), ProvisionError>) -> Result<(), ProvisionError> {
        if !self.services.are_touched() {
            return Ok(());
        }
        let _alone = self.restored_installs.write().unwrap_or_else(PoisonError::into_inner);
        restart(&self.services)
    }

    /// Returns the borrowed installs to the cache, except those that lie in `kept`.
    fn return_installs(&mut self, kept: &BTreeSet<PathBuf>) {
        let restored_installs = self.restored_installs.get_mut().unwrap_or_else(PoisonError::into_inner);
        for (_, restored_install) in restored_installs
            .extract_if(.., |(_, restored_install)| !restored_install.roots().iter().any(|root| kept.contains(root)))
        {
            if let Err(error) = restored_install.give_back(&self.top, self.scratch.path()) {
                tracing::debug!(%error, "could not keep a spare copy of an install");
            }
        }
    }

    fn working_folder(&self, command: &Command) -> PathBuf {
        self.root.join(command.folder.as_str()).components().collect()
    }
}

impl Workspace for ScratchCheckout {
    fn root(&self) -> &Path {
        &self.root
    }

    fn tool_folder(&self) -> &Path {
        &self.tool_folder
    }

    fn home(&self) -> Option<PathBuf> {
        self.shared.isolation.as_ref().map(|_| self.seen_top.join(bwrap::HOME))
    }

    fn gaps(&self) -> &[Gap] {
        &self.filled.gaps
    }

    fn write(&self, file: &Path, content: &[u8]) -> io::Result<()> {
        self.top.create(&self.inside(file)?)?.write_all(content)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.top.remove(&self.inside(path)?)
    }

    fn exists(&self, path: &Path) -> bool {
        self.inside(path).is_ok_and(|path| self.top.contains(&path))
    }

    fn open(&self, file: &Path) -> io::Result<Box<dyn BufRead + Send>> {
        let (file, limit) = (self.top.open(&self.inside(file)?)?, self.shared.settings.limits.report);
        if file.metadata()?.len() > limit {
            let remedy = "which the operator can raise with SPRAG_MAX_REPORT_MB";
            return Err(io::Error::other(format!("it is over the limit of {} MB, {remedy}", limit >> 20)));
        }
        Ok(Box::new(BufReader::with_capacity(64 << 10, self.shared.secrets.mask(file.take(limit)))))
    }

    fn files(&self, folder: &Path) -> Vec<PathBuf> {
        let mut files = Vec::new();
        if let Ok(folder) = self.inside(folder).and_then(|folder| self.top.checked(&folder, false)) {
            walk(&folder, |path, found| {
                let inside = path.strip_prefix(&self.top.0).ok().filter(|_| found.is_file());
                files.extend(inside.map(|inside| self.seen_top.join(inside)));
                true
            });
        }
        files.sort();
        files
    }

    fn has_program(&self, program: &str, environment: &Environment) -> bool {
        if program.contains('/') {
            return self.is_program(program.as_ref());
        }
        environment.path.iter().any(|folder| self.is_program(&folder.join(program)))
            || self.shared.settings.host.find(program).is_some()
    }

    fn run(&self, command: &Command, cancellation: &Cancellation) -> Result<Finished, ExecError> {
        let folder = self.working_folder(command);
        let program = match &command.program {
            path if path.contains('/') => folder.join(path).display().to_string(),
            name => name.clone(),
        };
        if cancellation.is_cancelled() {
            return Ok(Finished::unstarted(Ending::Cancelled));
        }
        if !self.has_program(&program, &command.environment) {
            return Ok(Finished::unstarted(Ending::NotFound));
        }
        let arguments = || excerpt(&command.args.join(" "), 200);
        tracing::debug!(commit = self.snapshot.commit().short(), program, arguments = arguments(), "running");
        let _running = self.restored_installs.read().unwrap_or_else(PoisonError::into_inner);
        // Use the system's temporary folder and not the data folder, because the path of a Unix socket must be short.
        let own = Scratch::new(&std::env::temp_dir())?;
        let temporary = own.path().join("tmp");
        fs::create_dir(&temporary)?;
        let limits = self.shared.settings.limits;
        let run = Run {
            stdin: None,
            limits: Limits { time: command.timeout.unwrap_or(Limits::USUAL_TIME).min(limits.time), ..limits },
            folders: [self.scratch.path(), &temporary],
            stdout: command.stdout_file.as_ref().map(|file| self.top.create(&self.inside(file)?)).transpose()?,
            stall_watch: command.watch.as_ref().map(|watch| self.stall_watch(watch)).transpose()?,
            secrets: &self.shared.secrets,
            cancellation,
            service_usage: &self.services.usage,
            service: None,
        };
        let mut process = std::process::Command::new(program);
        process.args(&command.args).current_dir(folder).env_clear().envs(self.variables(command, &temporary));
        match &self.shared.isolation {
            Some(isolation) => {
                let objects = &self.filled.object_folders;
                let mut additions =
                    bwrap::Additions { read_only: self.shared.toolchains.prefixes(), ..Default::default() };
                self.services.connect(&mut additions);
                let places = bwrap::Places {
                    top: &self.top,
                    own: own.path(),
                    temporary: &temporary,
                    objects,
                    snapshot: Some(&self.snapshot),
                    additions: &additions,
                };
                let finished = isolation.run(&process, command.network, &places, run)?;
                // If a service was stopped for exceeding a limit, report that limit instead of a test failure.
                let ending = match (finished.ending, self.services.take_exceeded_limit()) {
                    (ending, None) | (ending @ Ending::Cancelled, _) => ending,
                    (_, Some(limit)) => Ending::OverLimit(limit),
                };
                Ok(Finished { ending, ..finished })
            }
            None => Ok(run.supervise(process)?),
        }
    }

    fn keep(&self, key: &CacheKey, paths: &[PathBuf]) {
        let Some(store) = &self.shared.store else { return };
        let mut restored_installs = self.restored_installs.write().unwrap_or_else(PoisonError::into_inner);
        let paths: Vec<_> = paths.iter().filter_map(|path| self.inside(path).ok()).collect();
        match store.keep(key, self.change.as_deref(), &self.top, &paths) {
            Ok(restored_install) => restored_installs.push((key.clone(), restored_install)),
            Err(error) => tracing::warn!(%error, "could not cache an install"),
        }
    }

    fn restore(&self, key: &CacheKey) -> bool {
        let Some(store) = &self.shared.store else { return false };
        let mut restored_installs = self.restored_installs.write().unwrap_or_else(PoisonError::into_inner);
        store
            .restore(key, self.change.as_deref(), &self.top, self.scratch.path())
            .map(|restored_install| restored_installs.push((key.clone(), restored_install)))
            .is_some()
    }

    fn carry_over(&self, key: &CacheKey, paths: &[PathBuf]) {
        let restored_installs = self.restored_installs.read().unwrap_or_else(PoisonError::into_inner);
        let mut carried = self.carried.lock().unwrap_or_else(PoisonError::into_inner);
        carried.extend(
            restored_installs
                .iter()
                .filter(|(own, _)| own == key)
                .flat_map(|(_, restored_install)| restored_install.roots())
                .cloned(),
        );
        carried.extend(paths.iter().filter_map(|path| self.inside(path).ok()));
    }

    fn move_to(&mut self, snapshot: &Snapshot) -> Result<(), ExecError> {
        let services = self.scratch.path().join("services");
        self.services = Services::new(self.shared.clone(), services.clone());
        remove_tree(&services)?;
        let carried = self.carried.get_mut().unwrap_or_else(PoisonError::into_inner).clone();
        self.return_installs(&carried);

        let previous = Folder(self.scratch.path().join("previous"));
        fs::rename(&self.top.0, &previous.0)?;
        self.filled = fill(&self.shared, &self.top, snapshot, Some(&Folder(previous.0.join("repo"))))?;
        self.snapshot = snapshot.clone();
        for path in &carried {
            previous.hand_over(path, &self.top)?;
        }
        for downloads in Ecosystem::all().flat_map(|ecosystem| ecosystem.toolset().folders.downloads) {
            previous.hand_over(&Path::new(bwrap::HOME).join(downloads), &self.top)?;
        }
        Ok(remove_tree(&previous.0)?)
    }

    fn start_service(&self, request: &ServiceRequest, cancellation: &Cancellation) -> Result<Service, ProvisionError> {
        self.services.start(request, cancellation)
    }

    fn save_service_data(&self) -> Result<(), ProvisionError> {
        self.restart_services(Services::save)
    }

    fn reset_service_data(&self) -> Result<(), ProvisionError> {
        self.restart_services(Services::reset)
    }
}

impl Drop for ScratchCheckout {
    fn drop(&mut self) {
        self.return_installs(&BTreeSet::new());
    }
}

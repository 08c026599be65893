//! One database server, in a sandbox of its own.
//!
//! A repository's code can make a server do anything, so Sprag never reads what one writes nor connects to it.
//! Copying its data, waiting for it and creating its users are left to a script in the same sandbox.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{fs, io};

use super::RELAY;
use crate::engine::model::Cancellation;
use crate::engine::tools::executor::{Ending, ExecError, Finished, Limit, Network};
use crate::engine::tools::provision::{ProvisionError, ServiceKind, ServiceRequest};
use crate::sandbox::Limits;
use crate::sandbox::bwrap::{self, Additions, Places};
use crate::sandbox::executor::Shared;
use crate::sandbox::folder::{Folder, remove_tree};
use crate::sandbox::process::{Run, ServiceUsage};
use crate::sandbox::scratch::Scratch;
use crate::sandbox::toolchains::Entry;

const LIFECYCLE: &str = include_str!("scripts/lifecycle.sh");
/// The paths at which a server sees its socket folder, and the folder through which Sprag asks it to stop.
const SOCKETS: &str = "/run/sprag/sockets";
const SIGNALS: &str = "/run/sprag/signals";
/// The user id that a server runs under. PostgreSQL and MySQL refuse to run as root, and Sprag may be running as root.
const USER_ID: &str = "999";
/// How long a server may take to start or to stop.
const START_STOP_TIMEOUT: Duration = Duration::from_secs(120);

/// The only ones of a repository's variables that reach a server.
const IMAGE_VARIABLES: [&str; 11] = [
    "POSTGRES_USER",
    "POSTGRES_PASSWORD",
    "POSTGRES_DB",
    "POSTGRES_HOST_AUTH_METHOD",
    "REDIS_PASSWORD",
    "MYSQL_ROOT_PASSWORD",
    "MYSQL_USER",
    "MYSQL_PASSWORD",
    "MYSQL_DATABASE",
    "MONGO_INITDB_ROOT_USERNAME",
    "MONGO_INITDB_ROOT_PASSWORD",
];

fn script(kind: ServiceKind) -> String {
    let own = match kind {
        ServiceKind::Postgresql => include_str!("scripts/postgresql.sh"),
        ServiceKind::Redis | ServiceKind::Valkey => include_str!("scripts/redis.sh"),
        ServiceKind::Mysql => include_str!("scripts/mysql.sh"),
        ServiceKind::Mongodb => include_str!("scripts/mongodb.sh"),
    };
    [own, LIFECYCLE].concat()
}

/// The data that a server starts with.
#[derive(Clone, Copy)]
pub enum Data {
    /// Only the users and databases that the image would create.
    New,
    /// The data that the server had when it stopped. A copy is saved before it starts.
    Save,
    /// The copy that [`Data::Save`] made.
    Restore,
}

/// All that is needed to start a server, again and again.
pub struct Server {
    pub shared: Arc<Shared>,
    pub request: ServiceRequest,
    /// Its place among the services of its checkout.
    pub number: usize,
    pub usage: Arc<ServiceUsage>,
    /// Where its packages are installed.
    pub prefix: PathBuf,
    /// For its data and its socket.
    pub folder: PathBuf,
    /// The file of the relay's script.
    pub relay: PathBuf,
}

impl Server {
    /// Holds its socket, which is named `socket`.
    pub fn sockets(&self) -> PathBuf {
        self.folder.join("sockets")
    }

    /// Returns an initialised data folder. All repositories share it, so it must contain nothing specific to this
    /// repository.
    pub fn template(&self, version: &str, cancellation: &Cancellation) -> Result<Entry, ProvisionError> {
        let kind = self.request.kind;
        let name = format!("{}-{version}-data-{:x}", kind.name(), xxhash_rust::xxh3::xxh3_64(script(kind).as_bytes()));
        self.shared.toolchains.cache.open_or_make(&name, cancellation, |path| {
            let mut process = self.spawn("initialize", path.to_owned(), BTreeMap::new(), None)?;
            let has_ended = process.wait(cancellation, |_| false)?;
            let finished = process.end()?;
            if finished.succeeded() { Ok(()) } else { Err(self.failure(&finished, has_ended)) }
        })
    }

    /// Returns once the server answers.
    pub fn start(&self, data: Data, template: &Entry, cancellation: &Cancellation) -> Result<Process, ProvisionError> {
        let action = match data {
            Data::New => "new",
            Data::Save => "save",
            Data::Restore => "restore",
        };
        let mut variables = self.request.variables.clone();
        variables.retain(|name, value| IMAGE_VARIABLES.contains(&name.as_str()) && !value.contains('\0'));
        let mut process = self.spawn(action, self.folder.join("top"), variables, Some(template.path.as_path()))?;
        let has_ended = process.wait(cancellation, Process::is_ready)?;
        if process.is_ready() && !has_ended { Ok(process) } else { Err(self.failure(&process.end()?, has_ended)) }
    }

    fn failure(&self, finished: &Finished, has_ended: bool) -> ProvisionError {
        let output = finished.last_lines(200);
        let is_error = |line: &&str| ["error", "fatal"].iter().any(|word| line.to_lowercase().contains(word));
        let line = output.lines().find(is_error).or_else(|| output.lines().last()).unwrap_or("no output");
        let cause = match finished.ending {
            _ if !has_ended => format!("it did not answer within {} s", START_STOP_TIMEOUT.as_secs()),
            Ending::Exited(_) => line.trim().chars().take(300).collect(),
            ending => format!("it {ending}"),
        };
        let kind = self.request.kind;
        ProvisionError::Unavailable(format!("{kind} did not start: {cause}. Check its version and variables"))
    }

    /// Runs the script. `top` is the only writable folder whose contents outlive it.
    fn spawn(
        &self,
        action: &str,
        top: PathBuf,
        variables: BTreeMap<String, String>,
        template: Option<&Path>,
    ) -> io::Result<Process> {
        let own = Scratch::new(&std::env::temp_dir())?;
        let [temporary, signals, passwd] = ["tmp", "signals", "passwd"].map(|name| own.path().join(name));
        let sockets = self.sockets();
        [&top, &temporary, &signals, &sockets].into_iter().try_for_each(fs::create_dir_all)?;
        fs::write(&passwd, format!("sprag:x:{USER_ID}:{USER_ID}::/tmp:/bin/sh\n"))?;

        let mut additions = Additions::default();
        additions.read_only.extend([self.prefix.as_path()].into_iter().chain(template).map(Path::to_owned));
        additions.options.extend(["--uid", USER_ID, "--gid", USER_ID].map(OsString::from));
        // MongoDB's allocator counts the processors there.
        additions.mount("--ro-bind-try", Path::new("/sys/devices/system/cpu"), "/sys/devices/system/cpu");
        additions.mount("--ro-bind", &passwd, "/etc/passwd");
        additions.mount("--ro-bind", &self.relay, RELAY);
        additions.mount("--ro-bind", &signals, SIGNALS);
        additions.mount("--bind", &sockets, SOCKETS);

        let system = [self.prefix.join("bin"), "/usr/bin".into(), "/bin".into()];
        let path = std::env::join_paths(system.into_iter().chain(self.shared.settings.host.path()));
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &script(self.request.kind), "service", action]).current_dir(bwrap::TOP);
        command.envs(variables).envs(template.map(|template| ("TEMPLATE", template)));
        command.envs([("HOME", "/tmp"), ("LANG", "C.UTF-8"), ("SOCKETS", SOCKETS), ("RELAY", RELAY)]);
        command.env("SOCKET", format!("{SOCKETS}/socket")).env("STOP_FILE", format!("{SIGNALS}/stop"));
        command.env("PATH", path.map_err(io::Error::other)?);

        let (shared, usage, number) = (self.shared.clone(), self.usage.clone(), self.number);
        let (kill, own_path) = (Cancellation::default(), own.path().to_owned());
        let cancellation = kill.clone();
        // bubblewrap exits when the thread that started it ends, so each server gets its own thread.
        let thread = thread::Builder::new().name("service".into()).spawn(move || {
            let isolation =
                shared.isolation.as_ref().ok_or_else(|| ExecError::Unavailable("services need it".into()))?;
            let top = Folder(top);
            let run = Run {
                stdin: None,
                limits: Limits { time: Duration::MAX, output: 1 << 20, ..shared.settings.limits },
                folders: [&top.0, &temporary],
                stdout: None,
                stall_watch: None,
                secrets: &shared.secrets,
                cancellation: &cancellation,
                service_usage: &usage,
                service: Some(number),
            };
            let places = Places {
                top: &top,
                own: &own_path,
                temporary: &temporary,
                objects: &[],
                snapshot: None,
                additions: &additions,
            };
            let finished = isolation.run(&command, Network::Loopback, &places, run);
            usage.forget(number);
            finished
        })?;
        Ok(Process { kill, thread: Some(thread), own })
    }

    pub fn delete_files(&self) {
        if let Err(error) = remove_tree(&self.folder) {
            tracing::debug!(%error, "could not delete the files of a service");
        }
    }
}

/// A running script. It is killed when dropped.
pub struct Process {
    kill: Cancellation,
    thread: Option<JoinHandle<Result<Finished, ExecError>>>,
    own: Scratch,
}

impl Process {
    fn is_ready(&self) -> bool {
        self.own.path().join("tmp/ready").symlink_metadata().is_ok()
    }

    fn has_ended(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Waits for the condition, for the script's end, or until time is up. Returns whether the script has ended.
    fn wait(&self, cancellation: &Cancellation, condition: impl Fn(&Self) -> bool) -> Result<bool, ProvisionError> {
        let deadline = Instant::now() + START_STOP_TIMEOUT;
        while !self.has_ended() && !condition(self) && Instant::now() < deadline {
            if cancellation.is_cancelled() {
                return Err(ProvisionError::Cancelled);
            }
            thread::sleep(Duration::from_millis(10));
        }
        Ok(self.has_ended())
    }

    fn end(&mut self) -> Result<Finished, ExecError> {
        self.kill.cancel();
        match self.thread.take().map(JoinHandle::join) {
            Some(Ok(finished)) => finished,
            _ => Ok(Finished::unstarted(Ending::Cancelled)),
        }
    }

    /// Lets the server write out its data first.
    pub fn shut_down(self) -> Result<(), ProvisionError> {
        fs::write(self.own.path().join("signals/stop"), "")?;
        self.wait(&Cancellation::default(), |_| false).map(drop)
    }

    /// Returns the resource limit that stopped the server, if any. Later calls return `None`.
    pub fn take_exceeded_limit(&mut self) -> Option<Limit> {
        match self.has_ended().then(|| self.end())?.ok()?.ending {
            Ending::OverLimit(limit) => Some(limit),
            _ => None,
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

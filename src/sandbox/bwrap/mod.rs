//! Isolates a command with bubblewrap.

mod credentials;
mod installations;
mod seccomp;
mod view;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use self::view::View;
use super::folder::Folder;
use super::host::{Host, VERSION_SELECTORS};
use super::network::{self, Mirrors, Proxy, Routes};
use super::process::Run;
use super::scratch::Scratch;
use super::{Job, Limits, Settings};
use crate::engine::repo::Snapshot;
use crate::engine::tools::Ecosystem;
use crate::engine::tools::executor::{Ending, ExecError, Finished, Network};

/// The path at which commands see their checkout. It is the same for every checkout, so cached installs need not be
/// relocated.
pub const TOP: &str = "/sprag";
/// The sandbox's home folder, relative to [`TOP`].
pub const HOME: &str = "home";
/// The path at which commands see the git object folders that their checkout borrows. Each is mounted in a numbered
/// subfolder.
pub const OBJECTS: &str = "/run/sprag/objects";
/// Their `/etc/hosts`, without the names of services.
pub const HOSTS: &str = "127.0.0.1 localhost sprag\n::1 localhost\n";
const CONTROL: &str = "/run/sprag/control";

const ISOLATION: [&str; 8] = [
    "--unshare-all",
    "--unshare-user",
    "--die-with-parent",
    "--new-session",
    "--cap-drop",
    "ALL",
    "--hostname",
    "sprag",
];

/// A bubblewrap executable that has been verified to work.
#[derive(Clone)]
pub struct Bubblewrap {
    program: PathBuf,
    /// Extra flags that only newer versions of bubblewrap support.
    further_flags: &'static [&'static str],
}

impl Bubblewrap {
    pub fn probe(settings: &Settings) -> Result<Self, ExecError> {
        let unavailable = |cause: String| {
            ExecError::Unavailable(format!("{cause}. For code that you trust, the sandbox `none` does without it"))
        };
        let program = settings.host.find("bwrap");
        let program = program.ok_or_else(|| unavailable("`bwrap` is not on PATH. Install bubblewrap".into()))?;
        if let Some(missing) = settings.mounts.iter().find(|mount| !mount.is_absolute()) {
            let cause = format!("{} in SPRAG_SANDBOX_MOUNTS is not an absolute path", missing.display());
            return Err(ExecError::Unavailable(cause));
        }
        let scratch = Scratch::new(&std::env::temp_dir())?;
        let mut cause = String::new();
        for further_flags in [&["--disable-userns"][..], &[]] {
            let bubblewrap = Self { program: program.clone(), further_flags };
            let trial =
                ["--ro-bind", "/", "/", "--proc", "/proc", "--size", "4096", "--tmpfs", "/dev", "/bin/sh", "-c", ":"];
            match bubblewrap
                .command(scratch.path())
                .and_then(|mut bwrap| bwrap.args(trial).stdin(Stdio::null()).output())
            {
                Ok(done) if done.status.success() => return Ok(bubblewrap),
                Ok(done) => cause = String::from_utf8_lossy(&done.stderr).trim().to_owned(),
                Err(error) => cause = error.to_string(),
            }
        }
        Err(unavailable(format!(
            "bubblewrap does not start ({cause}). It needs version 0.7 and unprivileged user namespaces; \
             docs/sandbox.md says how to allow them"
        )))
    }

    /// Builds the bubblewrap command. It gets none of the repository's variables, because one such as `LD_PRELOAD`
    /// would take effect outside the sandbox. `private` is a folder that the sandboxed command cannot write to.
    pub fn command(&self, private: &Path) -> io::Result<Command> {
        let filter = private.join("seccomp");
        fs::write(&filter, seccomp::filter()?)?;
        // bubblewrap reads the filter from a descriptor, which the shell opens for it alone.
        let mut command = Command::new("/bin/sh");
        command.env_clear().args(["-c", r#"exec "$@" 3<"$0""#]).arg(filter).arg(&self.program);
        command.args(ISOLATION).args(self.further_flags).args(["--seccomp", "3"]);
        Ok(command)
    }
}

/// The folders of one run, as Sprag sees them.
pub struct Places<'a> {
    pub top: &'a Folder,
    /// Holds what Sprag makes for this run.
    pub own: &'a Path,
    pub temporary: &'a Path,
    pub objects: &'a [PathBuf],
    /// The commit that is checked out, or `None` for a service.
    pub snapshot: Option<&'a Snapshot>,
    pub additions: &'a Additions,
}

/// What toolchains and services add to the sandbox of one run.
#[derive(Default)]
pub struct Additions {
    /// Folders that show under their own paths.
    pub read_only: Vec<PathBuf>,
    /// Extra options for bubblewrap. Their mounts are layered on top of the standard ones.
    pub options: Vec<OsString>,
    /// A program, with its arguments, that starts the command.
    pub wrapper: Vec<OsString>,
}

impl Additions {
    pub fn mount(&mut self, option: &str, source: &Path, target: &str) {
        self.options.extend([OsStr::new(option), source.as_os_str(), OsStr::new(target)].map(OsStr::to_owned));
    }
}

pub struct Isolation {
    bubblewrap: Bubblewrap,
    view: View,
    mirrors: Mirrors,
    routes: Arc<Routes>,
    variables: BTreeMap<String, String>,
    perl: Option<PathBuf>,
    prlimit: Option<PathBuf>,
}

impl Isolation {
    pub fn new(bubblewrap: Bubblewrap, settings: &Settings, job: &Job) -> Self {
        let (host, mirrors) = (&settings.host, Mirrors::of(&settings.host));
        let hidden: Vec<_> = settings.hidden.iter().chain([&job.state_dir]).cloned().collect();
        Self {
            bubblewrap,
            view: View::new(host, &settings.mounts, mirrors.certificates(), &hidden),
            routes: Arc::new(Routes::new(settings, &mirrors, &job.grant)),
            mirrors,
            variables: plain_variables(host),
            perl: host.find("perl"),
            prlimit: host.find("prlimit"),
        }
    }

    pub fn variables(&self, network: Network) -> BTreeMap<String, String> {
        self.variables.clone().into_iter().chain(self.mirrors.variables(network)).collect()
    }

    pub fn set_install_variables(&self, variables: &mut BTreeMap<String, String>) {
        network::set_install_variables(variables, &self.routes, CONTROL);
    }

    /// Runs `inner`, whose paths are those of the sandbox.
    pub fn run(&self, inner: &Command, network: Network, places: &Places, run: Run) -> Result<Finished, ExecError> {
        let control = places.own.join("control");
        fs::create_dir(&control)?;
        for (name, text) in self.mirrors.home_files(network) {
            // Errors are ignored: if the repository's code has put a symlink in this path, it only breaks its own
            // installs.
            let file = places.top.create(&Path::new(HOME).join(name));
            let _ = file.and_then(|mut file| file.write_all(text.as_bytes()));
        }
        let mut outer = self.bubblewrap.command(places.own)?;
        self.mount(&mut outer, places, &control, run.limits)?;
        if let Some(prlimit) = &self.prlimit {
            // Set the kernel's limits to twice Sprag's, so that Sprag's monitor triggers first and can report which
            // limit was exceeded.
            let Limits { processes, disk, .. } = run.limits;
            let tasks = processes.saturating_mul(2 * Limits::THREADS_PER_PROCESS);
            let tasks =
                tasks.min(rustix::process::getrlimit(rustix::process::Resource::Nproc).maximum.unwrap_or(tasks));
            let size = disk.saturating_mul(2);
            outer.arg(prlimit).args(["--core=0".into(), format!("--nproc={tasks}"), format!("--fsize={size}")]);
        }
        outer.args(&places.additions.wrapper);
        let relay = || {
            let ecosystems = places.snapshot.map(|snapshot| network::ecosystems_in_use(snapshot, inner));
            self.relay(&mut outer, &control, &ecosystems.unwrap_or_default())
        };
        let proxy = (network == Network::PackageHosts).then(relay).transpose()?;
        fs::write(control.join("start"), start_script(inner))?;
        outer.arg("/bin/sh").arg(format!("{CONTROL}/start"));

        let finished = run.supervise(outer)?;
        if finished.ending == Ending::Exited(1) && finished.stderr.starts_with("bwrap: ") {
            return Err(ExecError::Unavailable(finished.stderr.lines().take(1).collect()));
        }
        Ok(Finished { refused_hosts: proxy.map(|proxy| proxy.refused()).unwrap_or_default(), ..finished })
    }

    fn mount(&self, outer: &mut Command, places: &Places, control: &Path, limits: Limits) -> io::Result<()> {
        let shared_memory = (limits.memory / 4).max(4096).to_string();
        outer.args(["--proc", "/proc", "--dev", "/dev", "--size", &shared_memory, "--tmpfs", "/dev/shm"]);
        // New for each run: bubblewrap makes mount points in it, and would follow a link that was left there.
        outer.arg("--bind").arg(places.temporary).arg("/tmp");
        let Additions { read_only, options, .. } = places.additions;
        if !self.view.has_anything_under("/var/tmp") && !read_only.iter().any(|path| path.starts_with("/var/tmp")) {
            outer.args(["--symlink", "/tmp", "/var/tmp"]);
        }
        self.view.mount(outer, control, read_only)?;
        outer.args(options);
        outer.arg("--bind").arg(&places.top.0).arg(TOP).arg("--ro-bind").arg(control).arg(CONTROL);
        for (number, folder) in places.objects.iter().enumerate() {
            outer.arg("--ro-bind").arg(folder).arg(format!("{OBJECTS}/{number}"));
            // Hide the `alternates` file. Otherwise every git command would warn that the folders listed in it are
            // missing.
            if folder.join("info/alternates").is_file() {
                outer.arg("--ro-bind").arg(control.join("empty")).arg(format!("{OBJECTS}/{number}/info/alternates"));
            }
        }
        outer.args(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/", "--"]);
        Ok(())
    }

    /// Starts the proxy, and puts the relay that leads to it before the command.
    fn relay(&self, outer: &mut Command, control: &Path, ecosystems: &[Ecosystem]) -> Result<Proxy, ExecError> {
        let missing = || ExecError::Unavailable("installs need `perl`, which is not on PATH. Install it".into());
        fs::write(control.join("relay.pl"), network::RELAY)?;
        outer.arg(self.perl.as_ref().ok_or_else(missing)?).arg(format!("{CONTROL}/relay.pl"));
        outer.arg(format!("127.0.0.1:{}", network::PORT)).arg(format!("{CONTROL}/proxy")).arg("--");
        Ok(Proxy::start(control, self.routes.clone(), ecosystems)?)
    }
}

fn home() -> String {
    format!("{TOP}/{HOME}")
}

/// The base variables of a sandboxed command. Apart from mirrors, the only information that they take from the
/// operator's environment is where the tools are.
///
/// As on GitHub's runners, neither `TERM` nor `NO_COLOR` is set. Either would change what tests of coloured output see.
fn plain_variables(host: &Host) -> BTreeMap<String, String> {
    let fixed = [("HOME", &*home()), ("TMPDIR", "/tmp"), ("LANG", "C.UTF-8"), ("USER", "sprag")]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
    let selectors = VERSION_SELECTORS.iter().filter_map(|name| Some((name.to_string(), host.get(name)?.to_owned())));
    let homes =
        installations::manager_homes(host).map(|(name, folder)| (name.to_owned(), folder.display().to_string()));
    fixed.into_iter().chain(selectors).chain(homes).collect()
}

/// A shell script that sets the variables and starts the command. It is passed as a file because arguments are visible
/// in the machine's process list, which would expose a grant's secret variables.
fn start_script(inner: &Command) -> Vec<u8> {
    let quoted = |word: &[u8]| {
        [b" '", &word.split(|byte| *byte == b'\'').collect::<Vec<_>>().join(&b"'\\''"[..])[..], b"'"].concat()
    };
    let mut script = b"cd".to_vec();
    script.extend(quoted(inner.get_current_dir().map_or(OsStr::new(TOP), Path::as_os_str).as_bytes()));
    script.extend(b" || exit 127\nexec /usr/bin/env -i -- \"PWD=$PWD\"");
    for (name, value) in inner.get_envs() {
        script.extend(quoted(&[name.as_bytes(), b"=", value.unwrap_or_default().as_bytes()].concat()));
    }
    for word in [inner.get_program()].into_iter().chain(inner.get_args()) {
        script.extend(quoted(word.as_bytes()));
    }
    script
}

//! Starts Sprag itself as a child process, without the server's environment variables. Under bubblewrap, the child can
//! access only a few folders, and has neither the GitHub App's private key nor a network.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::bwrap::Bubblewrap;
use super::masking::Secrets;
use super::process::{Run, ServiceUsage};
use super::scratch::Scratch;
use super::{Limits, Sandbox};
use crate::engine::model::Cancellation;
use crate::engine::tools::executor::Finished;

/// What the dynamic loader needs.
const LIBRARIES: [&str; 7] =
    ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache", "/nix/store", "/gnu/store"];
/// On Linux this stays the running program even if an upgrade has replaced its file.
const OWN_PROGRAM: &str = "/proc/self/exe";

pub struct OwnProcess {
    /// `None` if the operator has turned the sandbox off, or it does not work here.
    bubblewrap: Option<Bubblewrap>,
    hidden: Vec<PathBuf>,
    scratch: Scratch,
    /// Paths to mount read-only. These and `writable` have the same path inside the sandbox as outside it.
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
}

impl OwnProcess {
    pub fn new(sandbox: Option<&Sandbox>) -> io::Result<Self> {
        // Use the system's temporary folder, not the data folder, because the path of a Unix socket must be short.
        let scratch = Scratch::new(&std::env::temp_dir())?;
        fs::create_dir(scratch.path().join("tmp"))?;
        let bubblewrap = sandbox.and_then(|sandbox| sandbox.bubblewrap.clone());
        let hidden = sandbox.map(|sandbox| sandbox.settings.hidden.clone()).unwrap_or_default();
        Ok(Self { bubblewrap, hidden, scratch, readable: Vec::new(), writable: Vec::new() })
    }

    /// The path of the Unix socket that the child connects to. Listen on it before calling `run`.
    pub fn socket(&self) -> PathBuf {
        self.scratch.path().join("socket")
    }

    /// Runs `sprag VERB SOCKET` and waits for it to exit. There is no time limit; use `cancellation` to stop it.
    pub fn run(&self, verb: &str, memory: u64, cancellation: &Cancellation) -> io::Result<Finished> {
        let temporary = self.scratch.path().join("tmp");
        let (mut command, stdin) = match &self.bubblewrap {
            Some(bubblewrap) => (self.isolated(bubblewrap, &temporary)?, Some(File::open(OWN_PROGRAM)?)),
            None if Path::new(OWN_PROGRAM).exists() => (Command::new(OWN_PROGRAM), None),
            None => (Command::new(std::env::current_exe()?), None),
        };
        command.arg(verb).arg(self.socket()).env_clear().env("TMPDIR", &temporary);
        command.envs(std::env::var_os("RUST_LOG").map(|filter| ("RUST_LOG", filter)));
        let run = Run {
            limits: Limits { time: Duration::MAX, memory, output: 64 << 10, ..Limits::default() },
            folders: [self.scratch.path(), &temporary],
            stdin,
            stdout: None,
            stall_watch: None,
            secrets: &Secrets::new(std::iter::empty()),
            cancellation,
            service_usage: &ServiceUsage::default(),
            service: None,
        };
        run.supervise(command)
    }

    /// Builds the bubblewrap command. The caller passes Sprag's executable as standard input, and the command runs it
    /// as `/proc/self/fd/0`, so the executable's folder need not be mounted.
    fn isolated(&self, bubblewrap: &Bubblewrap, temporary: &Path) -> io::Result<Command> {
        let mut bwrap = bubblewrap.command(self.scratch.path())?;
        bwrap.args(["--proc", "/proc", "--dev", "/dev"]);
        for folder in LIBRARIES {
            bwrap.args(["--ro-bind-try", folder, folder]);
        }
        for path in self.hidden.iter().filter(|path| LIBRARIES.iter().any(|folder| path.starts_with(folder))) {
            match path.is_dir() {
                true => bwrap.arg("--tmpfs").arg(path),
                false => bwrap.args(["--ro-bind", "/dev/null"]).arg(path),
            };
        }
        for path in self.readable.iter().chain([&self.socket()]) {
            bwrap.arg("--ro-bind").arg(path).arg(path);
        }
        for path in self.writable.iter().map(PathBuf::as_path).chain([temporary]) {
            bwrap.arg("--bind").arg(path).arg(path);
        }
        bwrap.args(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/", "--", "/proc/self/fd/0"]);
        Ok(bwrap)
    }
}

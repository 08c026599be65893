//! One `sprag serve` or `sprag worker` process, whose GitHub is the stand-in.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::hub::{self, Hub};

/// Long enough for a loaded machine. Only a failing test waits so long.
const PATIENCE: Duration = Duration::from_secs(180);

/// Polls until `state` gives a value. `None` if it never does.
pub fn eventually<T>(mut state: impl FnMut() -> Option<T>) -> Option<T> {
    let began = Instant::now();
    while began.elapsed() < PATIENCE {
        if let Some(found) = state() {
            return Some(found);
        }
        // Polling a slow job often would take the processor from it.
        std::thread::sleep((began.elapsed() / 8).clamp(Duration::from_millis(25), Duration::from_millis(400)));
    }
    None
}

pub struct Server {
    pub url: String,
    pub process: Child,
    log: PathBuf,
}

impl Server {
    /// `program verb` with its state in `folder`, and nothing of the caller's own settings or proxies.
    pub fn command(program: &Path, verb: &str, hub: &Hub, folder: &Path) -> Command {
        let mut command = Command::new(program);
        let is_foreign =
            |name: &str| name.starts_with("SPRAG_") || name.to_lowercase().ends_with("_proxy") || name == "RUST_LOG";
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_foreign)) {
            command.env_remove(name);
        }
        command.arg(verb).stdin(Stdio::null()).env("SPRAG_DATA_DIR", folder.join("data"));
        command.env("SPRAG_GITHUB_API_URL", &hub.url).env("SPRAG_LISTEN", "127.0.0.1:0");
        command.env("SPRAG_APP_ID", hub::APP_ID.to_string()).env("SPRAG_PRIVATE_KEY", hub::private_key());
        command.env("SPRAG_WEBHOOK_SECRET", hub::WEBHOOK_SECRET);
        command
    }

    /// Starts it, and points the stand-in's webhooks at it if it is a server.
    pub fn start(command: &mut Command, hub: &Hub, folder: &Path) -> Self {
        // Its first check for missed deliveries must wait until webhooks can reach it.
        let mut world = hub.world();
        let log = folder.join(format!("{}.log", uuid::Uuid::new_v4()));
        let process = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
        let mut server = Self { url: String::new(), process, log };
        let address = || {
            assert!(server.process.try_wait().unwrap().is_none(), "it did not start: {}", server.log());
            Some(server.log().split_once("listening on ")?.1.split_once(['\n', '"'])?.0.to_owned())
        };
        server.url = eventually(address).expect("it listens");
        if command.get_args().next() == Some("serve".as_ref()) {
            world.webhook_url = Some(format!("{}/webhook", server.url));
        }
        server
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        let answer = hub::http_client().get(format!("{}{path}", self.url)).send().unwrap();
        (answer.status().as_u16(), answer.text().unwrap())
    }

    /// Whether no job waits or runs. The lanes are counted one after another, so a job may pass between two.
    pub fn is_idle(&self) -> bool {
        let is_empty = |line: &&str| line.starts_with("sprag_open_jobs") && line.ends_with(" 0");
        (0..2).all(|_| self.get("/metrics").1.lines().filter(is_empty).count() == 3)
    }

    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
        self.process.wait().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

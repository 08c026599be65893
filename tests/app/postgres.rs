//! A real PostgreSQL on loopback, for as long as one test needs it.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

const NOBODY: u32 = 65534;

pub struct Postgres {
    pub url: String,
    port: u16,
    folder: TempDir,
}

impl Postgres {
    pub fn start() -> Self {
        let (folder, password) = (TempDir::new().unwrap(), uuid::Uuid::new_v4().simple().to_string());
        std::fs::write(folder.path().join("password"), &password).unwrap();
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let mut this = Self { url: String::new(), port: 0, folder };
        assert!(
            this.run(
                "initdb",
                &["-U", "sprag", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-sync"]
            )
        );
        // Another test may take the port between the choice and the start.
        let has_started = (0..5).any(|_| {
            this.port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            this.resume()
        });
        assert!(has_started, "{:?}", std::fs::read_to_string(this.folder.path().join("log")));
        this.url = format!("postgres://sprag:{password}@127.0.0.1:{}/postgres", this.port);
        this
    }

    pub fn resume(&self) -> bool {
        let options = format!("-h 127.0.0.1 -p {} -k ''", self.port);
        self.run("pg_ctl", &["start", "-l", "log", "-o", &options])
    }

    pub fn stop(&self) {
        self.run("pg_ctl", &["stop", "-m", "immediate"]);
    }

    fn run(&self, program: &str, args: &[&str]) -> bool {
        let mut command = Command::new(locate(program));
        command.args(["-D", "data"]).args(args).current_dir(&self.folder).env("LC_ALL", "C").stdout(Stdio::null());
        // It refuses to run as root.
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.status().expect("PostgreSQL is installed: run scripts/install-test-tools app").success()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Debian keeps the server's programs off `PATH`.
pub fn locate(program: &str) -> PathBuf {
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let candidates = versions.map(|version| version.path().join("bin").join(program));
    candidates.filter(|path| path.exists()).max().unwrap_or_else(|| Path::new(program).into())
}

//! The stand-in, a database and a folder, for processes of Sprag to run on.

use std::process::{Child, Command};

use serde_json::json;
use sprag::testing::store::{BlockingStore, Database, Lane};
use tempfile::TempDir;

use crate::hub::{Hub, Thread};
use crate::postgres::Postgres;
use crate::server::Server;
use crate::support::{binary, tools_dir, tools_path};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Backend {
    SQLite,
    PostgreSQL,
}

pub struct Site {
    pub hub: Hub,
    postgres: Option<Postgres>,
    folder: TempDir,
}

impl Site {
    pub fn new(backend: Backend) -> Self {
        // Not in /tmp, which may be memory, where syncing costs nothing.
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        Self { hub: Hub::start(), postgres: (backend == Backend::PostgreSQL).then(Postgres::start), folder }
    }

    /// With the repository that `load` tells of, and this many pull requests, all closed.
    pub fn for_load(backend: Backend, pulls: usize) -> Self {
        let (site, end) = (Self::new(backend), json!({"ref": "main", "sha": "7".repeat(40)}));
        let (repo, closed) =
            (site.hub.create_repo("shop", &[]), json!({"state": "closed", "title": "", "head": end, "base": end}));
        site.hub.world().repos[repo]
            .threads
            .resize_with(pulls, || Thread { pull: Some(closed.clone()), ..Thread::default() });
        site
    }

    /// `sprag verb`, with the settings that it has by default.
    pub fn command(&self, verb: &str) -> Command {
        let mut command = Server::command(&binary(), verb, &self.hub, self.folder.path());
        command.env("PATH", tools_path()).env("SPRAG_SANDBOX_MOUNTS", tools_dir());
        command.envs(self.postgres.iter().map(|postgres| ("SPRAG_DATABASE_URL", &postgres.url)));
        command
    }

    pub fn start(&self, command: &mut Command) -> Server {
        Server::start(command, &self.hub, self.folder.path())
    }

    /// As the database has them, which works with no process running.
    pub fn open_jobs(&self) -> usize {
        let sqlite = Database::Sqlite(self.folder.path().join("data"));
        let database =
            self.postgres.as_ref().map_or(sqlite, |postgres| Database::Postgres(postgres.url.as_str().into()));
        BlockingStore::open(database).unwrap().run(async |store| store.open_jobs(Lane::Events).await).unwrap() as usize
    }
}

/// In MB. `VmRSS` is what it holds now, and `VmHWM` the most so far.
pub fn memory(process: &Child, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap();
    let kilobytes = status.split_once(&format!("{field}:")).unwrap().1.split_whitespace().next().unwrap();
    kilobytes.parse::<f64>().unwrap() / 1024.0
}

//! The fixture of an end-to-end test: the GitHub stand-in, the sample shop on it, and a Sprag server.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::{FileType, Mode, OFlags};
use serde_json::Value;
use tempfile::TempDir;

use crate::hub::{Files, Hub, Pull};
use crate::proofs::{QUICK_RUNNER, QUICK_SETTINGS};
use crate::sample::{PRICES, SHOP, WRONG_TAX, tax};
use crate::server::{Server, eventually};
use crate::support::{binary, tools_dir, tools_path};

pub const SETTINGS: &str = ".github/sprag.yml";
/// For stories that need no test run.
pub const NO_GUARD: (&str, &str) = (SETTINGS, "stages: [scan, scope]\n");
pub const UNGUARDED: [&str; 3] = ["skipped", "success", "success"];
pub const SHORT_LEASE: (&str, &str) = ("SPRAG_LEASE_SECONDS", "5");
/// For stories with many test runs.
pub const QUICK: [(&str, &str); 2] = [(SETTINGS, QUICK_SETTINGS), QUICK_RUNNER];
pub const RIGHT_TAX: &str = "net * 120 // 100";
pub const GREEN: [&str; 3] = ["success"; 3];
pub const CAUGHT: [&str; 3] = ["failure", "success", "neutral"];

pub struct Story {
    pub server: Server,
    pub hub: Hub,
    pub repo: usize,
    pub folder: TempDir,
    command: Command,
}

impl Story {
    /// `changes` are made to the shop's `main` first.
    pub fn begin(changes: Files) -> Self {
        Self::with_settings(changes, &[])
    }

    pub fn with_settings(changes: Files, variables: &[(&str, &str)]) -> Self {
        Self::with_command(changes, |hub, folder| {
            let mut command = command(hub, folder);
            command.envs(variables.iter().copied());
            command
        })
    }

    pub fn with_command(changes: Files, make: impl FnOnce(&Hub, &Path) -> Command) -> Self {
        let (hub, folder) = (Hub::start(), TempDir::new().unwrap());
        let repo = hub.create_repo("shop", &[SHOP, changes].concat());
        let mut command = make(&hub, folder.path());
        Self { server: Server::start(&mut command, &hub, folder.path()), hub, repo, folder, command }
    }

    pub fn restart(&mut self) {
        self.server = Server::start(&mut self.command, &self.hub, self.folder.path());
    }

    /// Runs a statement on the server's SQLite file, and returns its rows' first column.
    pub fn sql(&self, statement: &str) -> Vec<String> {
        let database = sprag::testing::store::Database::Sqlite(self.folder.path().join("data"));
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let query = sqlx::query_scalar(sqlx::AssertSqlSafe(statement));
            query.fetch_all(&mut crate::store::connect(&database).await).await.unwrap()
        })
    }

    /// Copies the database while the server runs.
    pub fn back_up(&self) {
        let has_looked = || self.sql("SELECT 'yes' FROM delivery_checks").pop();
        self.until("it has looked for missed deliveries", has_looked);
        let backup = self.folder.path().join("backup.db");
        let _ = std::fs::remove_file(&backup);
        self.sql(&format!("VACUUM INTO '{}'", backup.display()));
    }

    /// Restores a backup by the steps in the manual.
    pub fn restore(&mut self) {
        self.server.stop(rustix::process::Signal::KILL);
        let data = self.folder.path().join("data");
        std::fs::copy(self.folder.path().join("backup.db"), data.join("sprag.db")).unwrap();
        for name in ["sprag.db-wal", "sprag.db-shm"] {
            let _ = std::fs::remove_file(data.join(name));
        }
        self.restart();
    }

    pub fn open(&self, expression: &str) -> Pull {
        self.hub.open_pull(self.repo, &[(PRICES, &tax(expression))])
    }

    #[track_caller]
    pub fn until<T>(&self, what: &str, mut state: impl FnMut() -> Option<T>) -> T {
        let found = eventually(|| {
            assert_eq!(self.hub.world().violations, [""; 0], "{}", self.server.log());
            state()
        });
        found.unwrap_or_else(|| panic!("expected: {what}\n{}", self.server.log()))
    }

    /// Waits until all jobs are done, then asserts that no check run is open and that the stand-in noted no violation.
    #[track_caller]
    pub fn settle(&self) {
        self.until("no job is left", || self.server.is_idle().then_some(()));
        let world = self.hub.world();
        assert_eq!(world.violations, [""; 0]);
        for run in world.repos.iter().flat_map(|repo| &repo.check_runs) {
            assert_eq!(run["status"], "completed", "{}", self.server.log());
        }
    }

    pub fn runs_on(&self, head: &str) -> Vec<Value> {
        self.hub.world().repos[self.repo].check_runs.iter().filter(|run| run["head_sha"] == head).cloned().collect()
    }

    /// The newest run of that check on the pull request's head; null if there is none.
    pub fn check(&self, pull: Pull, name: &str) -> Value {
        let runs = self.runs_on(&self.hub.head(pull));
        runs.into_iter().rfind(|run| run["name"] == format!("sprag / {name}")).unwrap_or_default()
    }

    /// The conclusions of guard, scan and scope, once all jobs are done.
    #[track_caller]
    pub fn conclusions(&self, pull: Pull) -> [String; 3] {
        self.settle();
        ["guard", "scan", "scope"].map(|name| self.check(pull, name)["conclusion"].as_str().unwrap_or("none").into())
    }

    pub fn report(&self, pull: Pull, name: &str) -> String {
        self.check(pull, name)["output"]["summary"].as_str().unwrap().into()
    }

    /// The comments that Sprag wrote.
    pub fn comments(&self, on: Pull) -> Vec<String> {
        let mut world = self.hub.world();
        let own = world.thread(on).comments.iter().filter(|comment| comment["user"]["type"] == "Bot");
        own.map(|comment| comment["body"].as_str().unwrap().into()).collect()
    }

    #[track_caller]
    pub fn summary(&self, pull: Pull) -> String {
        let mut summaries = self.comments(pull);
        summaries.retain(|comment| comment.contains("<!-- sprag:summary -->"));
        assert_eq!(summaries.len(), 1, "{summaries:#?}");
        summaries.remove(0)
    }

    pub fn inline_comments(&self, pull: Pull) -> Vec<Value> {
        self.hub.world().thread(pull).review_comments.clone()
    }

    /// Comments, and returns the answer; empty if there is none.
    #[track_caller]
    pub fn ask(&self, on: Pull, user: &str, command: &str) -> String {
        let before = self.comments(on).len();
        self.hub.comment(on, user, command);
        self.settle();
        let answers =
            self.comments(on).split_off(before).into_iter().filter(|body| body.starts_with("<!-- sprag:answer"));
        answers.map(|answer| answer.split_once('\n').unwrap().1.to_owned()).collect()
    }

    /// Asserts that a pull request with the wrong tax has the expected result, and that nothing was posted twice.
    #[track_caller]
    pub fn assert_caught_once(&self, pull: Pull) {
        assert_eq!(self.conclusions(pull), CAUGHT, "{}", self.server.log());
        assert!(self.summary(pull).contains("test_a_total_includes_tax"));
        let counts =
            (self.runs_on(&self.hub.head(pull)).len(), self.comments(pull).len(), self.inline_comments(pull).len());
        assert_eq!(counts, (3, 1, 1));
    }

    /// Opens a pull request with the wrong tax, and returns while its tests are paused.
    pub fn open_and_hold(&self) -> (Pull, Hold) {
        self.hold(|test| self.hub.open_pull(self.repo, &[(PRICES, &tax(WRONG_TAX)), (Hold::TEST, test)]))
    }

    /// Returns once the test that is passed to `start` is paused.
    pub fn hold<T>(&self, start: impl FnOnce(&str) -> T) -> (T, Hold) {
        let folder = tempfile::tempdir_in(self.folder.path().join("mount")).unwrap().keep();
        let (pipe, released) = (folder.join("pipe"), folder.join("released"));
        rustix::fs::mknodat(rustix::fs::CWD, &pipe, FileType::Fifo, Mode::from_raw_mode(0o666), 0).unwrap();
        let test = format!(
            "import os\n\n\ndef test_held():\n    assert os.path.exists({released:?}) or not open({pipe:?}).read(0xffff).strip()\n"
        );
        let started = start(&test);
        // A pipe can be opened like this only while someone reads it.
        let open = || rustix::fs::open(&pipe, OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).ok();
        (started, Hold { pipe: self.until("the tests run", open).into(), released })
    }
}

pub fn command(hub: &Hub, folder: &Path) -> Command {
    command_of(&binary(), "serve", hub, folder)
}

pub fn command_of(program: &Path, verb: &str, hub: &Hub, folder: &Path) -> Command {
    std::fs::create_dir_all(folder.join("mount")).unwrap();
    let mut command = Server::command(program, verb, hub, folder);
    command.current_dir(folder);
    let mounts = std::env::join_paths([tools_dir(), folder.join("mount")]).unwrap();
    command.env("PATH", tools_path()).env("SPRAG_SANDBOX_MOUNTS", mounts).env("SPRAG_MAX_WRITES_PER_MINUTE", "6000");
    command
}

pub fn without_app(mut command: Command) -> Command {
    command.env_remove("SPRAG_APP_ID").env_remove("SPRAG_PRIVATE_KEY").env("SPRAG_WEBHOOK_SECRET", "");
    command
}

/// A test in the sandbox that waits on a pipe.
pub struct Hold {
    pipe: File,
    released: PathBuf,
}

impl Hold {
    pub const TEST: &str = "tests/test_held.py";

    pub fn is_waiting(&self) -> bool {
        rustix::io::write(&self.pipe, b" ").is_ok()
    }

    pub fn release(self) {
        std::fs::write(self.released, "").unwrap();
    }
}

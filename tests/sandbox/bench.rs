//! A repository with an executor.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use sprag::testing::engine::model::Cancellation;
use sprag::testing::engine::repo::{Repository, Snapshot};
use sprag::testing::engine::tools::executor::{Command, Executor, Finished, Trust, Workspace};
use sprag::testing::sandbox::{Job, JobExecutor, Mode, Sandbox, Settings};

use crate::support::{Checkout, toolchain_cache, tools_path};

pub const BOTH_MODES: [Mode; 2] = [Mode::None, Mode::Bwrap];

pub struct Bench {
    pub repo: Checkout,
    pub settings: Settings,
    pub job: Job,
}

impl Bench {
    pub fn new(mode: Mode, files: &[(&str, &str)]) -> Self {
        let repo = Checkout::with(files);
        let settings = Settings { mode, hidden: vec![repo.data_dir()], ..Settings::default() };
        let job =
            Job { state_dir: repo.data_dir().join("state"), change: "pr-1".into(), uses_cache: true, ..Job::default() };
        let mut bench = Self { repo, settings, job };
        bench.settings.toolchains.folder = Some(toolchain_cache());
        bench.set("PATH", tools_path().to_str().unwrap());
        bench
    }

    pub fn set(&mut self, variable: &str, value: &str) {
        self.settings.host.variables.insert(variable.into(), value.into());
    }

    pub fn put_on_path(&mut self, folder: &Path) {
        self.set("PATH", &format!("{}:{}", folder.display(), self.settings.host.variables["PATH"]));
    }

    pub fn executor(&self) -> JobExecutor {
        Sandbox::new(self.settings.clone()).unwrap().executor(self.job.clone())
    }

    pub fn snapshot(&self) -> Snapshot {
        let repository = Repository::open(&self.repo.path()).unwrap();
        repository.snapshot(repository.resolve("HEAD").unwrap()).unwrap()
    }

    pub fn check_out(&self, trust: Trust) -> Box<dyn Workspace> {
        self.executor().check_out(&self.snapshot(), trust).unwrap()
    }

    pub fn run(&self, command: &Command) -> Finished {
        run(&*self.check_out(Trust::Change), command)
    }
}

pub fn run(workspace: &dyn Workspace, command: &Command) -> Finished {
    workspace.run(command, &Cancellation::default()).unwrap()
}

/// What a shell line prints. It must succeed.
#[track_caller]
pub fn shell(workspace: &dyn Workspace, line: &str) -> String {
    let finished = run(workspace, &Command::shell(line));
    assert!(finished.succeeded(), "{line}: {finished:?}");
    finished.stdout.trim().to_owned()
}

pub fn write(file: &Path, text: &str) {
    use std::os::unix::fs::PermissionsExt;
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, text).unwrap();
    if text.starts_with("#!") {
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    }
}

/// Whether a process has this word among its arguments.
pub fn is_running(word: &str) -> bool {
    let lines = fs::read_dir("/proc").unwrap().flatten().filter_map(|it| fs::read(it.path().join("cmdline")).ok());
    lines.into_iter().any(|line| line.split(|byte| *byte == 0).any(|argument| argument == word.as_bytes()))
}

#[track_caller]
pub fn wait_until(what: &str, is_so: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_so() {
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

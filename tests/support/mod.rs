//! Scratch git repositories, and a way to call the binary on them.
#![allow(dead_code, reason = "each test binary uses another part")]

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// Settings for a repository that installs nothing.
pub const OWN_TOOLS: (&str, &str) = (".github/sprag.yml", "guard:\n  setup: []\n");

/// The program under test: this build, unless `SPRAG_BIN` names another.
pub fn binary() -> PathBuf {
    std::env::var_os("SPRAG_BIN").map_or_else(|| env!("CARGO_BIN_EXE_sprag").into(), PathBuf::from)
}

/// Where `scripts/test` installs the tools that tests run: one prefix, with a `bin/`, for each ecosystem.
pub fn tools_dir() -> PathBuf {
    let default = || dirs::cache_dir().expect("a cache folder").join("sprag-tests");
    std::env::var_os("SPRAG_TEST_TOOLS").map_or_else(default, PathBuf::from)
}

/// Keeps the toolchains and database servers that tests fetch, from one run to the next.
pub fn toolchain_cache() -> PathBuf {
    tools_dir().join("fetched")
}

/// `PATH` with those tools first.
pub fn tools_path() -> OsString {
    let prefixes = fs::read_dir(tools_dir()).into_iter().flatten().flatten();
    let mut folders: Vec<PathBuf> =
        prefixes.map(|prefix| prefix.path().join("bin")).filter(|bin| bin.is_dir()).collect();
    folders.sort();
    folders.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()));
    std::env::join_paths(folders).unwrap()
}

/// The text without its first line break and the indentation that all its lines share.
pub fn dedent(text: &str) -> String {
    let Some(text) = text.strip_prefix('\n') else { return text.to_owned() };
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let shared = text.lines().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    text.trim_end().lines().map(|line| format!("{}\n", line.get(shared..).unwrap_or(""))).collect()
}

/// Property test settings: quick, and the same cases on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(0x5eed), failure_persistence: None, ..Config::default() }
}

/// A git repository on the branch `main`, with a data folder of its own.
pub struct Checkout {
    root: TempDir,
}

pub struct Answer {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Answer {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("status {}: {}", self.status, self.stderr))
    }
}

impl Checkout {
    pub fn empty() -> Self {
        let checkout = Self { root: TempDir::new().unwrap() };
        fs::create_dir(checkout.path()).unwrap();
        checkout.git(&["init", "-q", "-b", "main"]);
        checkout
    }

    /// These files on `main`, and the branch `topic` checked out.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let checkout = Self::empty();
        checkout.commit(files);
        checkout.branch();
        checkout
    }

    /// A folder of `fixtures/` on `main`, and the branch `topic` checked out.
    pub fn of_fixture(name: &str) -> Self {
        let checkout = Self::empty();
        copy_tree(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name), &checkout.path());
        checkout.commit(&[]);
        checkout.branch();
        checkout
    }

    pub fn path(&self) -> PathBuf {
        self.root.path().join("repo")
    }

    pub fn data_dir(&self) -> PathBuf {
        self.root.path().join("data")
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let identity = ["-c", "user.name=dev", "-c", "user.email=dev@example.com", "-c", "gc.auto=0"];
        let mut git = Command::new("git");
        git.args(identity).args(args).current_dir(self.path()).env("GIT_CONFIG_GLOBAL", "/dev/null");
        let done = git.output().expect("git is installed");
        assert!(done.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&done.stderr));
        String::from_utf8_lossy(&done.stdout).trim().to_owned()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let target = self.path().join(name);
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::write(target, content).unwrap();
    }

    /// Writes the files, dedented, and commits the whole tree. Returns the commit.
    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        for (name, text) in files {
            self.write(name, dedent(text));
        }
        self.git(&["add", "--all", "--force"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "Change"]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// Replaces the first `old` in a file, and commits.
    #[track_caller]
    pub fn edit(&self, name: &str, old: &str, new: &str) -> String {
        let text = fs::read_to_string(self.path().join(name)).unwrap();
        assert!(text.contains(old), "{old:?} is not in {name}");
        self.write(name, text.replacen(old, new, 1));
        self.commit(&[])
    }

    pub fn delete(&self, name: &str) -> String {
        fs::remove_file(self.path().join(name)).unwrap();
        self.commit(&[])
    }

    /// Starts `topic` afresh from `main`.
    pub fn branch(&self) {
        self.git(&["checkout", "-q", "-B", "topic", "main"]);
    }

    /// The binary, ready to run in this checkout with the test tools.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut sprag = Command::new(binary());
        sprag.args(args).current_dir(self.path()).stdin(Stdio::null());
        sprag.env("SPRAG_DATA_DIR", self.data_dir()).env("PATH", tools_path()).env("SPRAG_SANDBOX_MOUNTS", tools_dir());
        sprag.env("SPRAG_TOOLCHAINS_DIR", toolchain_cache());
        sprag
    }

    #[track_caller]
    pub fn sprag(&self, args: &[&str]) -> Answer {
        answer(&mut self.command(args))
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.sprag(&[args, &["--format", "json"]].concat()).json()
    }
}

#[track_caller]
pub fn answer(sprag: &mut Command) -> Answer {
    let done = sprag.output().unwrap();
    let [stdout, stderr] = [done.stdout, done.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let status = done.status.code().filter(|code| (0..=3).contains(code));
    Answer { status: status.unwrap_or_else(|| panic!("sprag crashed, {}: {stderr}", done.status)), stdout, stderr }
}

/// One text field of each row of a JSON list, sorted.
#[track_caller]
pub fn column(rows: &Value, field: &str) -> Vec<String> {
    let rows = rows.as_array().expect("a list");
    let mut values: Vec<String> = rows.iter().map(|row| row[field].as_str().expect("text").to_owned()).collect();
    values.sort();
    values
}

pub fn copy_tree(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy_tree(&entry.path(), &target);
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

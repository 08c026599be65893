//! What the curator is timed on. Sources come from PyPI, into Cargo's temporary folder.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::support::{Checkout, OWN_TOOLS, copy_tree};
use crate::timed;

/// As many as the search for orphans reads.
const COMMITS: usize = 2_000;
const FILES_A_COMMIT: usize = 4;
const FLASK_NEEDS: &str = "flask==3.1.3 werkzeug==3.1.5 click==8.1.8 asgiref==3.14.0 python-dotenv==1.2.4 \
    greenlet==3.5.6 pytest==8.4.2 coverage==7.18.0";

fn tools() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("curator-bench");
    if !folder.join("bin/pytest").exists() {
        timed(Command::new("python3").args(["-m", "venv"]).arg(&folder));
        timed(Command::new(folder.join("bin/pip")).arg("install").args(FLASK_NEEDS.split_whitespace()));
    }
    folder
}

fn release(name: &str, version: &str) -> Checkout {
    let (folder, source, repo) = (tools(), format!("{name}-{version}"), Checkout::empty());
    if !folder.join(&source).exists() {
        let download = format!("bin/pip download --no-deps --no-binary {name} {name}=={version}");
        let line = format!("{download} && tar xzf {source}.tar.gz --no-same-owner");
        timed(Command::new("sh").args(["-c", &line]).current_dir(&folder));
    }
    copy_tree(&folder.join(source), &repo.path());
    repo.commit(&[OWN_TOOLS]);
    repo
}

/// A release has no log, so it is given one: each commit adds a line to a few of its modules and tests.
pub fn django() -> Checkout {
    let repo = release("django", "5.2.20");
    let listing = repo.git(&["ls-files", "django/*.py", "tests/*.py"]);
    let read = |file| Some((file, std::fs::read(repo.path().join(file)).ok().filter(|text| text.len() > 4_000)?));
    let mut files: Vec<(&str, Vec<u8>)> = listing.lines().filter_map(read).collect();
    let mut import = Command::new("git");
    let mut import =
        import.args(["fast-import", "--quiet"]).current_dir(repo.path()).stdin(Stdio::piped()).spawn().unwrap();
    let (mut stream, mut chance) = (import.stdin.take().unwrap(), fastrand::Rng::with_seed(1));
    for commit in 0..COMMITS {
        let time = jiff::Timestamp::now().as_second() + commit as i64;
        let parent = if commit == 0 { "from refs/heads/main^0\n" } else { "" };
        write!(stream, "commit refs/heads/main\ncommitter dev <dev@example.com> {time} +0000\ndata 0\n{parent}")
            .unwrap();
        for _ in 0..FILES_A_COMMIT {
            let at = chance.usize(..files.len());
            let (path, text) = &mut files[at];
            writeln!(text, "REVISION_{commit} = {commit}").unwrap();
            writeln!(stream, "M 100644 inline {path}\ndata {}", text.len()).unwrap();
            stream.write_all(text).unwrap();
        }
    }
    drop(stream);
    assert!(import.wait().unwrap().success());
    repo.git(&["reset", "-q", "--hard"]);
    repo.git(&["repack", "-qadf"]);
    repo
}

/// With the `PATH` on which its suite runs.
pub fn flask() -> (Checkout, OsString) {
    let mut path = tools().join("bin").into_os_string();
    path.extend([":".into(), std::env::var_os("PATH").unwrap_or_default()]);
    (release("flask", "3.1.3"), path)
}

/// 1,000 functions with four tests each, of which the first makes the others redundant.
pub fn large() -> Checkout {
    let repo = Checkout::empty();
    let code = "def fare@(zones):\n    if zones > 3:\n        return zones * 2\n    return @\n\n\n";
    let tests = "def test_all@():\n    assert fares.fare@(3) == @\n    assert fares.fare@(4) == 8\n    assert fares.fare@(5) > 9\n\n\n\
        def test_near@():\n    assert fares.fare@(1) == @\n\n\n\
        def test_far@():\n    assert fares.fare@(9) > 9\n\n\n\
        def test_two@():\n    assert fares.fare@(2) == @\n    assert fares.fare@(6) == 12\n\n\n";
    for module in 0..50 {
        let each = |text: &str| (0..20).map(|at| text.replace('@', &at.to_string())).collect::<String>();
        repo.write(&format!("src/fares{module}.py"), each(code));
        repo.write(
            &format!("tests/test_fares{module}.py"),
            format!("import fares{module} as fares\n\n\n{}", each(tests)),
        );
    }
    repo.commit(&[OWN_TOOLS, ("pytest.ini", "[pytest]\npythonpath = src\n")]);
    repo
}

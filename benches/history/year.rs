//! A year of a suite that grows, is renamed in places, and now and then fails. Each run has its own commit.

use std::fmt::Write as _;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

pub const RUNS: usize = 3_650;
pub const TESTS: usize = FILES * EACH;
/// It breaks for three runs in every hundred.
pub const WATCHED: &str = "tests/test_part_0.py::test_case_1";

const FILES: usize = 200;
const EACH: usize = 20;
/// So often a file gains a test, and every fifth time its first test is renamed.
const RUNS_AN_EDIT: usize = 10;

/// The names of a file's tests at a run.
fn tests(file: usize, run: usize) -> impl Iterator<Item = String> {
    let edits = (run / RUNS_AN_EDIT + FILES - file) / FILES;
    let renames = if file.is_multiple_of(5) { edits } else { 0 };
    (0..EACH + edits)
        .map(move |nth| if nth == 0 { format!("test_first_{renames}") } else { format!("test_case_{nth}") })
}

/// The commits, oldest first.
pub fn create(folder: &Path) -> Vec<String> {
    let start = jiff::Timestamp::now().as_second() - 366 * 86_400;
    let mut stream = String::new();
    for run in 0..RUNS {
        let time = start + run as i64 * 8_640;
        let _ = write!(stream, "commit refs/heads/main\ncommitter dev <dev@example.com> {time} +0000\ndata 0\n");
        let mut put = |path: String, text: String| {
            let _ = write!(stream, "M 100644 inline {path}\ndata {}\n{text}\n", text.len());
        };
        for file in 0..FILES {
            if run == 0 || run % FILES == file {
                put(format!("shop/part_{file}.py"), format!("def price(count):\n    return count * {run}\n"));
            }
            if run == 0 || run.is_multiple_of(RUNS_AN_EDIT) && run / RUNS_AN_EDIT % FILES == file {
                let test = |(nth, name)| format!("\n\ndef {name}():\n    assert price({nth}) >= {nth} * {file}\n");
                let bodies: String = tests(file, run).enumerate().map(test).collect();
                put(format!("tests/test_part_{file}.py"), format!("from shop.part_{file} import price\n{bodies}"));
            }
        }
    }
    std::fs::create_dir_all(folder).expect("a scratch folder");
    git(folder, &["init", "-q", "-b", "main"], "");
    git(folder, &["fast-import", "--quiet"], &stream);
    git(folder, &["reset", "-q", "--hard"], "");
    git(folder, &["rev-list", "--reverse", "main"], "").lines().map(str::to_owned).collect()
}

pub fn report(run: usize) -> String {
    let (mut xml, mut chance) = (String::from("<testsuite name=\"pytest\">"), fastrand::Rng::with_seed(run as u64));
    for file in 0..FILES {
        for (nth, name) in tests(file, run).enumerate() {
            let fails = if (file, nth) == (0, 1) { (1..4).contains(&(run % 100)) } else { chance.u32(..2_000) == 0 };
            let child = match () {
                () if fails => "<failure message=\"assert 4 &gt;= 7\">tests/test_part.py:12: AssertionError</failure>",
                () if nth == 7 && file.is_multiple_of(4) => "<skipped/>",
                () => "",
            };
            let time = chance.u32(100..999);
            let _ = writeln!(
                xml,
                "<testcase classname=\"tests.test_part_{file}\" name=\"{name}\" time=\"0.{time}\">{child}</testcase>"
            );
        }
    }
    xml + "</testsuite>"
}

fn git(folder: &Path, args: &[&str], input: &str) -> String {
    let mut git = Command::new("git");
    git.args(args).current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
    let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("git is installed");
    git.stdin.take().expect("a pipe").write_all(input.as_bytes()).expect("git reads");
    let done = git.wait_with_output().expect("git ends");
    assert!(done.status.success(), "git {args:?}");
    String::from_utf8_lossy(&done.stdout).into_owned()
}

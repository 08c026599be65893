//! A generated Python project, and a release of it from the tag `v1` to `main`.
//!
//! Each requirement has one function and five tests, two of which also name another requirement of the area. Nine
//! commits in ten edit such a function, and the tenth a helper that has no id.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;
use std::process::{Command, Stdio};

pub const COMMITS: usize = 1000;
pub const REQUIREMENTS: usize = 2000;
pub const TESTS: usize = 5 * REQUIREMENTS;

const IN_AREA: usize = 20;
const IN_MODULE: usize = 4;
const MODULES: usize = REQUIREMENTS / IN_MODULE;

pub fn create(folder: &Path) {
    assert!(Command::new("git").args(["init", "-q", "-b", "main"]).arg(folder).status().expect("git").success());
    let mut git = Command::new("git");
    let mut git = git.args(["fast-import", "--quiet"]).current_dir(folder).stdin(Stdio::piped()).spawn().expect("git");
    git.stdin.take().expect("a pipe").write_all(history().as_bytes()).expect("git reads the history");
    assert!(git.wait().expect("git ends").success());
    assert!(Command::new("git").args(["reset", "-q", "--hard"]).current_dir(folder).status().expect("git").success());
}

fn history() -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut edits, mut helper_edits) = (vec![0; REQUIREMENTS], vec![0; MODULES]);
    let mut files = vec![("pytest.ini".to_owned(), "[pytest]\npythonpath = .\n".to_owned())];
    files.extend((0..REQUIREMENTS / IN_AREA).map(area));
    files.extend((0..MODULES).flat_map(|number| [module(number, &edits, 0), tests(number, &mut random)]));
    let mut stream = commit(0, "Begin", &files) + "reset refs/tags/v1\nfrom :1\n";
    for number in 1..=COMMITS {
        let (requirement, message) = if number % 10 == 0 {
            let requirement = random.usize(..REQUIREMENTS / 10);
            helper_edits[requirement / IN_MODULE] += 1;
            (requirement, "Tidy a helper".to_owned())
        } else {
            let requirement = random.usize(..REQUIREMENTS);
            edits[requirement] += 1;
            (requirement, format!("Change the rule of REQ-{requirement}"))
        };
        let edited = requirement / IN_MODULE;
        stream += &commit(number, &message, &[module(edited, &edits, helper_edits[edited])]);
    }
    stream
}

fn commit(number: usize, message: &str, files: &[(String, String)]) -> String {
    let (mark, time) = (number + 1, 1_700_000_000 + number);
    let mut text = format!("commit refs/heads/main\nmark :{mark}\ncommitter dev <dev@example.com> {time} +0000\n");
    let _ = writeln!(text, "data {}\n{message}", message.len());
    for (path, content) in files {
        let _ = writeln!(text, "M 100644 inline {path}\ndata {}\n{content}", content.len());
    }
    text
}

fn area(number: usize) -> (String, String) {
    let line = |id| format!("- **REQ-{id}** An order that meets rule {id} is priced by that rule.\n");
    (format!("project/requirements/area_{number}.md"), (number * IN_AREA..).take(IN_AREA).map(line).collect())
}

fn module(number: usize, edits: &[usize], helper_edits: usize) -> (String, String) {
    let mut text = format!("def rounded(amount):\n    return round(amount + {helper_edits}, 2)\n");
    for id in (number * IN_MODULE..).take(IN_MODULE) {
        let body = format!(
            "total = sum(line.price * line.count for line in order)\n    return rounded(total + {})",
            edits[id]
        );
        let _ = write!(text, "\n\n# REQ-{id}\ndef rule_{id}(order):\n    {body}\n");
    }
    (format!("shop/rules_{number}.py"), text)
}

fn tests(number: usize, random: &mut fastrand::Rng) -> (String, String) {
    let mut text = format!("from shop import rules_{number}\n");
    for (id, case) in (number * IN_MODULE..).take(IN_MODULE).flat_map(|id| (0..5).map(move |case| (id, case))) {
        let other = id / IN_AREA * IN_AREA + random.usize(..IN_AREA);
        let ids = if case < 2 { format!("REQ-{id}, REQ-{other}") } else { format!("REQ-{id}") };
        let body = format!("order = []\n    assert rules_{number}.rule_{id}(order) >= 0");
        let _ = write!(text, "\n\ndef test_rule_{id}_{case}():\n    \"\"\"{ids}\"\"\"\n    {body}\n");
    }
    let tier = ["unit", "unit", "integration", "e2e"][number % 4];
    (format!("tests/{tier}/test_rules_{number}.py"), text)
}

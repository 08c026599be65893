//! `sprag guard`, with the real runners, type checkers and linters.

mod checkers;
mod comparing;
mod custom;
mod django;
mod early;
mod environments;
mod evidence;
mod excuses;
mod flaky;
mod interruptions;
mod maven;
mod more_checkers;
mod more_installs;
mod more_runners;
mod newest;
mod node;
mod plans;
mod report;
mod running;
mod steps;
#[path = "../support/mod.rs"]
mod support;
mod unreliable;

use serde_json::Value;
use support::{Checkout, column};

type Files<'a> = &'a [(&'a str, &'a str)];

/// One rerun shows all that most stories need, in half the time.
const SETTINGS: (&str, &str) = (".github/sprag.yml", "guard:\n  setup: []\n  reruns: 1\n  new_test_reruns: 0\n");
const FARE: &str = "def fare(zones):\n    return 2 + zones\n";
const WRONG_FARE: (&str, &str) = ("fare.py", "def fare(zones):\n    return 2 + 2 * zones\n");
const FARE_TESTS: &str = "
    from fare import fare

    def test_base_price():
        assert fare(0) == 2

    def test_each_zone_adds_one():
        zones = 3
        assert fare(zones) == 5, 'a zone costs one'
";
const TRAM: Files = &[("pytest.ini", "[pytest]\n"), ("fare.py", FARE), ("tests/test_fare.py", FARE_TESTS)];

/// The base on `main`, where later files replace earlier ones, and the change on a branch.
fn propose(base: &[Files], change: Files) -> Checkout {
    let repo = Checkout::with(&[&[SETTINGS], base.concat().as_slice()].concat());
    repo.commit(change);
    repo
}

/// The report, which must have this verdict and its exit status.
#[track_caller]
fn guard(repo: &Checkout, verdict: &str) -> Value {
    let answer = repo.sprag(&["guard", "--format", "json"]);
    let status = match verdict {
        "fail" => 1,
        "inconclusive" => 3,
        _ => 0,
    };
    let report = answer.json();
    assert_eq!((report["verdict"].as_str(), answer.status), (Some(verdict), status), "{report:#}");
    report
}

/// Each class that has tests, with their names: `regressions: a, b; added: c`.
fn classes(report: &Value) -> String {
    let all = ["regressions", "new_failures", "pre_existing", "improved", "flaky", "added", "removed", "newly_skipped"];
    let named = all.map(|class| (class, column(&report["tests"][class], "name").join(", ")));
    let filled = named.iter().filter(|(_, names)| !names.is_empty());
    filled.map(|(class, names)| format!("{class}: {names}")).collect::<Vec<_>>().join("; ")
}

#[track_caller]
fn assert_gap(report: &Value, kind: &str, words: &str) {
    let mut gaps = report["gaps"].as_array().unwrap().iter();
    assert!(gaps.any(|gap| gap["kind"] == kind && text(&gap["message"]).contains(words)), "{:#}", report["gaps"]);
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// What a failure's command prints in the checkout. It must fail.
#[track_caller]
fn reproduce(repo: &Checkout, failure: &Value) -> String {
    reproduce_with(repo, failure, support::tools_path())
}

#[track_caller]
fn reproduce_with(repo: &Checkout, failure: &Value, path: std::ffi::OsString) -> String {
    // The tools are on `PATH` here, and not among a package's own.
    let line = text(&failure["reproduce"]).replace("npx ", "");
    let mut shell = std::process::Command::new("sh");
    let done = shell.args(["-c", &line]).current_dir(repo.path()).env("PATH", path);
    let done = done.env("NO_COLOR", "1").output().unwrap();
    let printed = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
    assert_eq!(done.status.code(), Some(1), "{line}: {printed}");
    printed
}

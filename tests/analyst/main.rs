//! `sprag bisect`, `analyze` and `risk`, with real repositories and runners.

mod analyze;
mod bad_input;
mod benchmarks;
mod bisect;
mod carrying;
mod fixes;
mod misleading;
mod moving;
mod register;
mod risk;
#[path = "../support/mod.rs"]
mod support;

use serde_json::Value;
use support::Checkout;

/// A small runner of the repository's own, for the tests that need many runs.
const SETTINGS: &str =
    "guard:\n  setup: []\n  reruns: 1\n  tests: [{command: python3 -S run_tests.py, report: junit.xml}]\n";
const RUNNER: (&str, &str) = ("run_tests.py", include_str!("../../fixtures/app/run_tests.py"));
/// Lets Sprag detect the runner.
const DETECTED: (&str, &str) = (".github/sprag.yml", "guard:\n  setup: []\n  reruns: 1\n");
const TEST: &str = "tests/test_fare.py::test_three_zones";
const TESTS: (&str, &str) = (
    "tests/test_fare.py",
    "from fare import fare\n\ndef test_no_zone():\n    assert fare(0) == 2\n\ndef test_three_zones():\n    assert fare(3) == 5, fare(3)\n",
);
const RIGHT: &str = "2 + zones";
const WRONG: &str = "2 + 2 * zones";

/// A repository on `main` whose one commit has these files, where later ones replace earlier ones.
fn project(files: &[(&str, &str)]) -> (Checkout, String) {
    let repo = Checkout::empty();
    repo.write("fare.py", fare(0, RIGHT));
    let good = repo.commit(&[&[(".github/sprag.yml", SETTINGS), RUNNER], files].concat());
    (repo, good)
}

/// The edition is on line 2 and the formula on line 4.
fn fare(edition: usize, formula: &str) -> String {
    format!("def fare(zones):\n    edition = {edition}\n\n    return {formula}\n")
}

/// One commit for each formula.
fn editions(repo: &Checkout, formulas: &[&str]) -> Vec<String> {
    (1..).zip(formulas).map(|(edition, formula)| repo.commit(&[("fare.py", &fare(edition, formula))])).collect()
}

#[track_caller]
fn bisect(repo: &Checkout, good: &str, test: &str) -> Value {
    repo.json(&["bisect", "--good", good, "--test", test])
}

#[track_caller]
fn culprit(report: &Value) -> &str {
    report["culprit"]["commit"].as_str().unwrap_or_else(|| panic!("no culprit: {report:#}"))
}

/// `file:line` of each guilty hunk.
fn hunks(report: &Value) -> Vec<String> {
    let place = |hunk: &Value| format!("{}:{}", hunk["file"].as_str().unwrap(), hunk["start_line"]);
    report["hunks"].as_array().unwrap().iter().map(place).collect()
}

/// `type severity` of each regression.
fn kinds(report: &Value) -> Vec<String> {
    let kind = |row: &Value| format!("{} {}", row["type"].as_str().unwrap(), row["severity"].as_str().unwrap());
    let mut kinds: Vec<String> = report["regressions"].as_array().unwrap().iter().map(kind).collect();
    kinds.sort();
    kinds
}

/// A report without what differs from run to run.
fn steady(report: &str) -> String {
    let without = |text: &str, pattern, name| regex::Regex::new(pattern).unwrap().replace_all(text, name).into_owned();
    without(&without(report, r"\b[0-9a-f]{7}\b", "[commit]"), r"\d{4}-\d\d-\d\d", "[date]")
}

//! The curator: what it lists, what it proves, and how it edits.

#[path = "../support/mod.rs"]
mod support;

mod constants;
mod edits;
mod forks;
mod gate;
mod listing;
mod log;
mod look_alikes;
mod mutants;
mod orphans;
mod proofs;
mod quarterly;

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use support::{Checkout, OWN_TOOLS};

type Files<'a> = &'a [(&'a str, &'a str)];

const PYTEST: (&str, &str) = ("pytest.ini", "[pytest]\npythonpath = .\n");

fn project(files: Files) -> Checkout {
    let repo = Checkout::empty();
    repo.commit(&[&[OWN_TOOLS], files].concat());
    repo
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or("none").to_owned()
}

/// `class name` for each finding, in the order of the source.
fn listed(repo: &Checkout) -> Vec<String> {
    let report = repo.json(&["curate", "scan"]);
    let findings = report["findings"].as_array().unwrap().iter();
    findings.map(|row| format!("{} {}", text(&row["class"]), text(&row["name"]))).collect()
}

fn read(repo: &Checkout, name: &str) -> String {
    std::fs::read_to_string(repo.path().join(name)).unwrap()
}

fn out(repo: &Checkout) -> PathBuf {
    repo.path().with_file_name("proposals")
}

struct Pass {
    report: Value,
    by_name: BTreeMap<String, Value>,
}

impl Pass {
    /// Runs a pass, and applies its patches in the order that it gives.
    #[track_caller]
    fn apply(repo: &Checkout, args: &[&str]) -> Self {
        let report = repo.json(&[&["curate"], args, &["--out", out(repo).to_str().unwrap()]].concat());
        assert_eq!(repo.git(&["status", "--porcelain"]), "");
        for patch in report["patches"].as_array().unwrap() {
            repo.git(&["apply", out(repo).join(text(&patch["file"])).to_str().unwrap()]);
        }
        let by_name =
            report["decisions"].as_array().unwrap().iter().map(|row| (text(&row["name"]), row.clone())).collect();
        Self { report, by_name }
    }

    fn with_action(&self, action: &str) -> Vec<&str> {
        self.by_name.iter().filter(|(_, row)| row["action"] == action).map(|(name, _)| name.as_str()).collect()
    }

    #[track_caller]
    fn assert_actions(&self, action: &str, names: &[&str]) {
        assert_eq!(self.with_action(action), names, "{:#}", self.report);
    }

    fn to_confirm(&self) -> Vec<&str> {
        self.by_name
            .iter()
            .filter(|(_, row)| row["needs_confirmation"] == true)
            .map(|(name, _)| name.as_str())
            .collect()
    }

    #[track_caller]
    fn assert_stopped(&self, name: &str, condition: &str, words: &str) {
        let row = self.by_name.get(name).unwrap_or_else(|| panic!("no decision on {name}: {:#}", self.report));
        let unmet = row["gates"].as_array().unwrap().iter().find(|gate| gate["met"] == false);
        assert!(
            unmet.is_some_and(|gate| gate["condition"] == condition && text(&gate["evidence"]).contains(words)),
            "{row:#}"
        );
        assert_ne!(row["action"], "remove");
    }
}

fn ago(days: i64) -> String {
    (Timestamp::now() - SignedDuration::from_hours(24 * days)).to_string()
}

/// Records one run of the tests of one module or class on `HEAD`.
fn record(repo: &Checkout, module: &str, passed: &[&str], failed: &[&str], days_ago: i64) {
    let case = |name: &&str, child: &str| format!("<testcase classname='{module}' name='{name}'>{child}</testcase>");
    let cases = passed.iter().map(|name| case(name, "")).chain(failed.iter().map(|name| case(name, "<failure/>")));
    let report = repo.path().with_file_name("report.xml");
    std::fs::write(&report, format!("<testsuite name='pytest'>{}</testsuite>", cases.collect::<String>())).unwrap();
    let answer = repo.sprag(&["history", "import", report.to_str().unwrap(), "--at", &ago(days_ago)]);
    assert_eq!(answer.status, 0, "{}", answer.stderr);
}

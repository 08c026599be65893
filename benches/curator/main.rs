//! The curator's speed bars. A word chooses one of them: `scan`, `flask` or `large`.
//! Needs `scripts/install-test-tools python coverage`, and PyPI.

mod projects;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::ffi::OsString;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use support::Checkout;

const ROUNDS: usize = 5;
const HIGHEST_SCAN_RATIO: f64 = 2.0;
const MAX_PLAIN_RUNS: f64 = 60.0;
const BUDGET_SECONDS: u32 = 120;

fn main() -> ExitCode {
    // Cargo passes `--bench`.
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let bars = [("scan", scan as fn() -> bool), ("flask", flask), ("large", large)];
    let chosen = bars.into_iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name));
    if chosen.filter(|(_, holds)| !holds()).count() == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// A cold `curate scan` of Django may cost twice a cold `scan`.
fn scan() -> bool {
    let repo = projects::django();
    let cold = |args: &[&str]| timed(&mut repo.command(&[args, &["--no-cache", "--format", "json"]].concat())).0;
    // The two take turns, so that a busy machine slows both alike.
    let rounds = [(); ROUNDS].map(|()| [cold(&["scan", "--base=HEAD~1"]), cold(&["curate", "scan"])]);
    let [scan, curate] = [0, 1].map(|side| median(rounds.map(|round| round[side])));
    println!("Django: cold scan {scan:.2} s, cold curate scan {curate:.2} s, {:.2} times as long", curate / scan);
    curate <= HIGHEST_SCAN_RATIO * scan
}

/// A quarterly pass on Flask's suite must decide every test within 60 plain runs of it.
fn flask() -> bool {
    let (repo, path) = projects::flask();
    let (plain, seconds, late) = quarterly("Flask", &repo, &path, &[]);
    seconds <= MAX_PLAIN_RUNS * plain && late == 0
}

/// On 4,000 tests it ends within its budget, and names what it had no time to prove.
fn large() -> bool {
    let budget = ["--budget", &BUDGET_SECONDS.to_string()];
    let (_, seconds, late) = quarterly("Generated", &projects::large(), &support::tools_path(), &budget);
    seconds <= BUDGET_SECONDS.into() && late > 0
}

/// The seconds of a plain run and of the pass, and how many tests it had no time for.
fn quarterly(name: &str, repo: &Checkout, path: &OsString, flags: &[&str]) -> (f64, f64, usize) {
    let [report, out] = ["report.xml", "out"].map(|name| repo.path().with_file_name(name).display().to_string());
    let pytest = |args: &[&str]| {
        timed(
            Command::new("pytest")
                .arg("-q")
                .args(args)
                .current_dir(repo.path())
                .env("PATH", path)
                .env("PYTHONPATH", "src"),
        )
        .0
    };
    // One real report, dated back, stands in for a history.
    pytest(&["--junitxml", &report]);
    for days in (1..=120).step_by(4) {
        let at = (Timestamp::now() - SignedDuration::from_hours(24 * days)).to_string();
        timed(&mut repo.command(&["history", "import", &report, "--at", &at]));
    }
    let plain = median([(); ROUNDS].map(|()| pytest(&[])));
    let mut pass = repo.command(&[&["curate", "quarterly", "--out", &out, "--format", "json"], flags].concat());
    let (seconds, printed) = timed(pass.env("PATH", path));
    let answer: Value = serde_json::from_slice(&printed).expect("a report");
    let decisions = answer["decisions"].as_array().expect("decisions");
    let late =
        decisions.iter().filter(|row| row["reason"].as_str().is_some_and(|text| text.contains("time budget"))).count();
    let summary = &answer["summary"];
    println!(
        "{name}: {} tests, plain run {plain:.2} s, quarterly pass {seconds:.0} s, {:.0} times as long; \
         {} faults seeded, {} tests removed, {} folded, {late} out of time",
        decisions.len(),
        seconds / plain,
        summary["faults_seeded"],
        summary["remove"],
        summary["fold"],
    );
    let ledger = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("curator-{name}"));
    support::copy_tree(out.as_ref(), &ledger);
    println!("  its ledger and patches: {}", ledger.display());
    (plain, seconds, late)
}

fn timed(command: &mut Command) -> (f64, Vec<u8>) {
    let start = Instant::now();
    let done = command.stdin(Stdio::null()).output().expect("the program starts");
    let seconds = start.elapsed().as_secs_f64();
    let [stdout, stderr] = [&done.stdout, &done.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    // A pass that ran out of time ends with 3.
    assert!(matches!(done.status.code(), Some(0 | 3)), "{command:?}: {stdout}{stderr}");
    (seconds, done.stdout)
}

fn median(mut times: [f64; ROUNDS]) -> f64 {
    times.sort_by(f64::total_cmp);
    times[ROUNDS / 2]
}

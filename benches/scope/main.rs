//! `sprag scope` against `sprag scan` on one release. Scope may take at most twice as long.

mod release;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

const ROUNDS: usize = 5;
const HIGHEST_RATIO: f64 = 2.0;

fn main() -> ExitCode {
    let folder = tempfile::tempdir().expect("a scratch folder");
    release::create(&folder.path().join("repo"));
    describe(folder.path());

    println!("\n| Cache | Format | scan | scope | Ratio |\n|---|---|---|---|---|");
    let mut holds = true;
    for (cache, flags) in [("none", &["--no-cache"][..]), ("warm", &[])] {
        for format in ["text", "json"] {
            let [scan, scope] = medians(folder.path(), &[flags, &["--format", format]].concat());
            let ratio = scope.as_secs_f64() / scan.as_secs_f64();
            println!("| {cache} | {format} | {} ms | {} ms | {ratio:.2} |", scan.as_millis(), scope.as_millis());
            holds &= ratio <= HIGHEST_RATIO;
        }
    }
    if holds { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn sprag(folder: &Path, analysis: &str) -> Command {
    let mut command = Command::new(support::binary());
    command.args([analysis, "--base", "v1", "--head", "main"]);
    command.current_dir(folder.join("repo")).env("SPRAG_DATA_DIR", folder.join("data"));
    command
}

/// Shows that the work being timed is the intended one, and warms the cache.
fn describe(folder: &Path) {
    let output = sprag(folder, "scope").args(["--format", "json"]).output().expect("sprag starts");
    let report: Value = serde_json::from_slice(&output.stdout).expect("a report");
    let count = |list: &str| report[list].as_array().map_or(0, Vec::len);
    assert_eq!((&report["verdict"], &report["range"]["commits"]), (&"ship-ready".into(), &release::COMMITS.into()));
    assert!((1..release::TESTS).contains(&count("selected_tests")));
    println!("{} commits, {} requirements, {} tests", release::COMMITS, release::REQUIREMENTS, release::TESTS);
    let (changes, areas, selected) = (count("attributions"), count("impacted_areas"), count("selected_tests"));
    println!("{changes} changes in {areas} areas select {selected} tests; proven fewest: {}", report["proven_fewest"]);
}

/// The two take turns, so that a busy machine slows both alike.
fn medians(folder: &Path, flags: &[&str]) -> [Duration; 2] {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (analysis, times) in ["scan", "scope"].into_iter().zip(&mut times) {
            let start = Instant::now();
            let status = sprag(folder, analysis).args(flags).stdout(Stdio::null()).status().expect("sprag starts");
            times.push(start.elapsed());
            assert!(status.success(), "sprag {analysis} ended with {status}");
        }
    }
    times.map(|mut times| {
        times.sort();
        times[ROUNDS / 2]
    })
}

//! The curator's two speed bars, on a checkout of your choice:
//!
//! - `cargo bench --bench curator -- scan DIR`: a cold `curate scan` may cost twice a cold `scan` of the last commit.
//! - `cargo bench --bench curator -- quarterly DIR COMMAND`: a quarterly pass may take 500 plain runs of the suite, which
//!   is the shell command. It must write JUnit XML to `$REPORT`; that report, dated back, stands in for a history.

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

const ROUNDS: usize = 5;
const HIGHEST_SCAN_RATIO: f64 = 2.0;
const MOST_PLAIN_RUNS: f64 = 500.0;

fn main() -> ExitCode {
    // Cargo passes `--bench`.
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let scratch = tempfile::tempdir().expect("a scratch folder");
    let holds = match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["scan", checkout] => scan(checkout, scratch.path()),
        ["quarterly", checkout, suite] => quarterly(checkout, suite, scratch.path()),
        words => {
            eprintln!("Pass `scan DIR`, or `quarterly DIR COMMAND`. Nothing was measured.");
            words.is_empty()
        }
    };
    if holds { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn scan(checkout: &str, scratch: &Path) -> bool {
    // The two take turns, so that a busy machine slows both alike.
    let round = |_| {
        [["scan", "--base=HEAD~1"], ["curate", "scan"]]
            .map(|command| sprag(checkout, scratch, &[&command[..], &["--no-cache"]].concat()).0)
    };
    let rounds: Vec<[f64; 2]> = (0..ROUNDS).map(round).collect();
    let [scan, curate] = [0, 1].map(|at| median(rounds.iter().map(|round| round[at]).collect()));
    println!(
        "| Cold scan | Cold curate scan | Ratio |\n|---|---|---|\n| {scan:.2} s | {curate:.2} s | {:.2} |",
        curate / scan
    );
    curate <= HIGHEST_SCAN_RATIO * scan
}

fn quarterly(checkout: &str, suite: &str, scratch: &Path) -> bool {
    let (report, out) = (scratch.join("report.xml").display().to_string(), scratch.join("out").display().to_string());
    let plain_run = |_| {
        let (start, mut shell) = (Instant::now(), Command::new("sh"));
        shell
            .args(["-c", suite])
            .env("REPORT", &report)
            .current_dir(checkout)
            .stdout(Stdio::null())
            .status()
            .expect("a shell starts");
        start.elapsed().as_secs_f64()
    };
    let plain = median((0..ROUNDS).map(plain_run).collect());
    for days in (1..=120).step_by(4) {
        let at = (Timestamp::now() - SignedDuration::from_hours(24 * days)).to_string();
        sprag(checkout, scratch, &["history", "import", &report, "--at", &at]);
    }
    let (pass, answer) = sprag(checkout, scratch, &["curate", "quarterly", "--out", &out]);
    let (summary, ratio) = (&answer["summary"], pass / plain);
    println!("| Cases | Plain run | Quarterly pass | Ratio | Faults | Removed |\n|---|---|---|---|---|---|");
    println!(
        "| {} | {plain:.2} s | {pass:.0} s | {ratio:.0} | {} | {} |",
        summary["before"]["tests"], summary["faults_seeded"], summary["remove"]
    );
    answer["gaps"].as_array().into_iter().flatten().for_each(|gap| println!("{}", gap["message"]));
    ratio <= MOST_PLAIN_RUNS
}

fn sprag(checkout: &str, scratch: &Path, args: &[&str]) -> (f64, Value) {
    let (start, mut sprag) = (Instant::now(), Command::new(env!("CARGO_BIN_EXE_sprag")));
    sprag.args(args).args(["--repo", checkout, "--format", "json"]).env("SPRAG_DATA_DIR", scratch.join("data"));
    let done = sprag.output().expect("sprag starts");
    let seconds = start.elapsed().as_secs_f64();
    (
        seconds,
        serde_json::from_slice(&done.stdout).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&done.stderr))),
    )
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

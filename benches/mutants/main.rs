//! `sprag mutants` from a cold start, against each language's own mutation tool on the same change. It may take half as
//! long. A word chooses one peer. Needs PyPI, npm and crates.io.

mod projects;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use projects::Project;
use support::Checkout;

const ROUNDS: usize = 3;
const HIGHEST_RATIO: f64 = 0.5;

fn main() -> ExitCode {
    // Cargo passes `--bench`.
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    println!("| Peer | Change | Peer's time | Sprag's | Ratio | Sprag's mutants |\n|---|---|---|---|---|---|");
    let chosen = projects::ALL.iter().filter(|project| wanted.iter().all(|word| project.peer.contains(word)));
    if chosen.filter(|project| !holds(project)).count() == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn holds(project: &Project) -> bool {
    let mut tried = 0;
    // The two take turns, so that a busy machine slows both alike. Each run has a new repository, and so no cache.
    let rounds = [(); ROUNDS].map(|()| {
        let repo = project.checkout();
        let peer = timed(Command::new("sh").args(["-ec", &project.command()]), &repo, project).0;
        let repo = project.checkout();
        let (own, printed) = timed(&mut repo.command(&["mutants", "--format", "json"]), &repo, project);
        let report: serde_json::Value = serde_json::from_slice(&printed).expect("a report");
        // A mutant may hang, as it does for the peer. None may be left out for lack of time.
        let is_complete = support::column(&report["gaps"], "kind").iter().all(|kind| kind == "timed-out");
        assert!(report["killed"] != 0 && is_complete, "{report:#}");
        tried = report["tried"].as_u64().expect("a count");
        [peer, own]
    });
    let [peer, own] = [0, 1].map(|side| {
        let mut times = rounds.map(|round| round[side]);
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    });
    let Project { peer: name, file, lines, .. } = project;
    let change = format!("`{file}:{}-{}`", lines.start(), lines.end());
    println!("| {name} | {change} | {peer:.1} s | {own:.1} s | {:.2} | {tried} |", own / peer);
    own <= HIGHEST_RATIO * peer
}

fn timed(command: &mut Command, repo: &Checkout, project: &Project) -> (f64, Vec<u8>) {
    command.current_dir(repo.path()).env("PATH", project.path()).stdin(Stdio::null());
    let start = Instant::now();
    let done = command.output().expect("the program starts");
    let seconds = start.elapsed().as_secs_f64();
    let [stdout, stderr] = [&done.stdout, &done.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(done.status.success(), "{command:?}: {stdout}{stderr}");
    (seconds, done.stdout)
}

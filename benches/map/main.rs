//! `sprag map` against one plain run of the same suite with coverage. It may take twice as long.
//! Needs `scripts/install-test-tools python node coverage`, Go, Maven and npm's registry.

mod projects;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

use projects::{Project, TESTS};
use support::Checkout;

const ROUNDS: usize = 3;
const HIGHEST_RATIO: f64 = 2.0;

fn main() -> ExitCode {
    // Cargo passes `--bench`; any other word chooses runners by name.
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    println!("| Runner | Plain run with coverage | `sprag map` | Ratio |\n|---|---|---|---|");
    let mut holds = true;
    for project in projects::ALL.iter().filter(|project| wanted.iter().all(|word| project.runner.contains(word))) {
        let [plain, map] = medians(project);
        println!("| {} | {plain:.2} s | {map:.2} s | {:.2} |", project.runner, map / plain);
        holds &= map <= HIGHEST_RATIO * plain;
    }
    if holds { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// The two take turns, so that a busy machine slows both alike. The first round fills the caches, and is not counted.
fn medians(project: &Project) -> [f64; 2] {
    let (repo, peers) = (project.create(), tempfile::tempdir().expect("a scratch folder"));
    let mut path = peers.path().join("node_modules/.bin").into_os_string();
    path.extend([":".into(), support::tools_path()]);
    if !project.peers.is_empty() {
        run(Command::new("npm").args(["install", "--silent", "--prefix"]).arg(peers.path()).args(project.peers));
    }
    let rounds: Vec<_> =
        (0..=ROUNDS).map(|_| [plain(&repo, project, &path, peers.path()), map(&repo, &path)]).skip(1).collect();
    [0, 1].map(|side| {
        let mut times: Vec<f64> = rounds.iter().map(|round| round[side]).collect();
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    })
}

/// In a fresh folder and with no tool's cache of it, as in CI and as under Sprag. Below `peers`, Node finds those.
fn plain(repo: &Checkout, project: &Project, path: &OsString, peers: &Path) -> f64 {
    let scratch = tempfile::tempdir_in(peers).expect("a scratch folder");
    let folder = scratch.path().join("repo");
    repo.git(&["clone", "-q", ".", &folder.to_string_lossy()]);
    let mut shell = Command::new("sh");
    shell.args(["-ec", project.plain]).current_dir(folder).env("TOOLS", support::tools_dir());
    run(shell.env("PATH", path).env("TMPDIR", scratch.path()).env("CI", "true")).0
}

fn map(repo: &Checkout, path: &OsString) -> f64 {
    let (seconds, printed) = run(repo.command(&["map", "--format", "json"]).env("PATH", path));
    let report: serde_json::Value = serde_json::from_slice(&printed).expect("a report");
    assert!(report["tests"] == TESTS && report["results"]["passed"] == TESTS, "{report:#}");
    seconds
}

fn run(command: &mut Command) -> (f64, Vec<u8>) {
    let start = Instant::now();
    let done = command.output().expect("the program starts");
    let seconds = start.elapsed().as_secs_f64();
    let [stdout, stderr] = [&done.stdout, &done.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(done.status.success(), "{command:?}: {stdout}{stderr}");
    (seconds, done.stdout)
}

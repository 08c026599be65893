//! A passing `sprag guard`, with the base's results cached, against one bare run of the same tools. It may take 1.15
//! times as long, plus one second. Needs `scripts/install-test-tools base python node`.

mod first_failure;
mod projects;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use projects::Project;

const ROUNDS: usize = 5;
const HIGHEST_RATIO: f64 = 1.15;
const ALLOWANCE_SECONDS: f64 = 1.0;

fn main() -> ExitCode {
    // Cargo passes `--bench`; any other word chooses projects by name, and `first` the time to the first failure.
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    println!("| Project | Sandbox | Bare | Guard | Ratio | Limit |\n|---|---|---|---|---|---|");
    let mut holds = true;
    for (name, create) in projects::ALL.iter().filter(|(name, _)| wanted.iter().all(|word| name.contains(word))) {
        let project = create();
        for sandbox in ["none", "bwrap"] {
            let [bare, guard] = medians(&project, sandbox);
            let limit = HIGHEST_RATIO * bare + ALLOWANCE_SECONDS;
            println!("| {name} | {sandbox} | {bare:.2} s | {guard:.2} s | {:.2} | {limit:.2} s |", guard / bare);
            holds &= guard <= limit;
        }
    }
    if wanted.iter().all(|word| word == "first") {
        holds &= first_failure::measure();
    }
    if holds { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// The two take turns, so that a busy machine slows both alike. Each round judges a new commit.
fn medians(project: &Project, sandbox: &str) -> [f64; 2] {
    guard(project, sandbox);
    let mut times = [Vec::new(), Vec::new()];
    for round in 0..ROUNDS {
        project.change(&format!("{sandbox}_{round}"));
        times[0].push(bare(project));
        times[1].push(guard(project, sandbox));
    }
    times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    })
}

/// In a checkout that holds the dependencies and no tool's cache, as in CI.
fn bare(project: &Project) -> f64 {
    project.repo.git(&["clean", "-fdxq", "--exclude=node_modules"]);
    let scratch = tempfile::tempdir().expect("a scratch folder");
    let mut shell = Command::new("sh");
    shell.args(["-ec", project.bare]).current_dir(project.repo.path()).stdout(Stdio::null());
    shell.env("PATH", support::tools_path()).env("TMPDIR", scratch.path()).env("CI", "true");
    let start = Instant::now();
    let done = shell.output().expect("a shell starts");
    let seconds = start.elapsed().as_secs_f64();
    assert!(done.status.success(), "{}: {}", project.bare, String::from_utf8_lossy(&done.stderr));
    seconds
}

fn guard(project: &Project, sandbox: &str) -> f64 {
    let start = Instant::now();
    let report = project.repo.json(&["guard", "--sandbox", sandbox]);
    let seconds = start.elapsed().as_secs_f64();
    let statuses = [&report["verdict"], &report["types"]["status"], &report["lint"]["status"]];
    assert!(statuses == ["pass"; 3] && report["tests"]["after"]["passed"] == project.tests, "{report:#}");
    seconds
}

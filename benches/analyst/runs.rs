//! Test runs to find the commit, against `git bisect run` on the same histories.
//!
//! Sprag also runs both ends, the bad one three times. `git bisect` takes them on trust, so whoever wants as much from
//! it needs two runs more. The bar is met if Sprag needs fewer both between the ends and with them.

use std::process::Command;

use rayon::prelude::*;

use crate::history::{History, TEST};
use crate::{sprag, support};

const LENGTHS: [usize; 3] = [50, 200, 800];
const REACHED_PERCENTS: [usize; 3] = [1, 5, 25];
const SEEDS: u64 = 10;
const GITS_ENDS: f64 = 2.0;

/// Averages.
#[derive(Clone, Copy, Default)]
struct Runs {
    git: f64,
    sprag_between: f64,
    sprag_all: f64,
}

pub fn measure() -> bool {
    println!("| Commits | Code that the test reaches | git, between the ends | Sprag | git, with the ends | Sprag |");
    println!("|---|---|---|---|---|---|");
    let mut all = Vec::new();
    for (length, percent) in LENGTHS.into_iter().flat_map(|length| REACHED_PERCENTS.map(|percent| (length, percent))) {
        let seeds = (0..SEEDS).into_par_iter().map(|seed| 1000 * (length + percent) as u64 + seed);
        let runs: Vec<Runs> = seeds.map(|seed| count(&History::seeded(seed, length, percent))).collect();
        row(&format!("{length} | {percent}%"), &runs);
        all.extend(runs);
    }
    let Runs { git, sprag_between, sprag_all } = row(&format!("All {} |", all.len()), &all);
    sprag_between < git && sprag_all < git + GITS_ENDS
}

fn row(label: &str, runs: &[Runs]) -> Runs {
    let mean = |part: fn(&Runs) -> f64| runs.iter().map(part).sum::<f64>() / runs.len() as f64;
    let (git, sprag_between, sprag_all) = (mean(|at| at.git), mean(|at| at.sprag_between), mean(|at| at.sprag_all));
    println!("| {label} | {git:.1} | {sprag_between:.1} | {:.1} | {sprag_all:.1} |", git + GITS_ENDS);
    Runs { git, sprag_between, sprag_all }
}

fn count(History { repo, good, culprit }: &History) -> Runs {
    let report = sprag(repo, &["bisect", "--good", good, "--test", TEST]);
    let is_candidate = report["candidates"].as_array().unwrap().contains(&culprit.as_str().into());
    assert!(report["culprit"]["commit"] == *culprit || is_candidate, "the culprit is {culprit}: {report:#}");
    let (trail, bad) = (report["trail"].as_array().unwrap(), repo.git(&["rev-parse", "HEAD"]));
    let between = trail.iter().filter(|step| step["commit"] != *good && step["commit"] != bad).count();

    let script = "echo >> ../runs; rm -f junit.xml; python3 -BS run_tests.py; status=$?; test -f junit.xml || exit 125; exit $status";
    repo.write("../runs", "");
    repo.git(&["bisect", "start", &bad, good]);
    let mut git = Command::new("git");
    git.args(["bisect", "run", "sh", "-c", script]).current_dir(repo.path()).env("PATH", support::tools_path());
    git.output().expect("git is installed");
    assert!(is_candidate || repo.git(&["rev-parse", "refs/bisect/bad"]) == *culprit);
    let git = std::fs::metadata(repo.path().join("../runs")).unwrap().len();
    Runs { git: git as f64, sprag_between: between as f64, sprag_all: trail.len() as f64 }
}

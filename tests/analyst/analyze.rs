use serde_json::Value;

use crate::support::{Checkout, column};
use crate::{SETTINGS, TESTS, project};

/// `type severity` of each regression.
fn kinds(report: &Value) -> Vec<String> {
    let kind = |row: &Value| format!("{} {}", row["type"].as_str().unwrap(), row["severity"].as_str().unwrap());
    let mut kinds: Vec<String> = report["regressions"].as_array().unwrap().iter().map(kind).collect();
    kinds.sort();
    kinds
}

fn benchmarked(output: &str) -> (Checkout, String) {
    let settings = format!("{SETTINGS}benchmarks: [{{command: cat figures.txt, format: go}}]\n");
    project(&[TESTS, (".github/sprag.yml", &settings), ("figures.txt", output)])
}

#[test]
fn time_and_memory_are_judged_and_bisected_apart() {
    let (repo, good) = benchmarked("BenchmarkFare-2 9 100 ns/op 64 B/op 0 allocs/op 50 MB/s\n");
    let slower = repo.edit("figures.txt", "100 ns", "115 ns");
    repo.edit("figures.txt", "50 MB", "90 MB");
    let larger = repo.edit("figures.txt", "64 B", "128 B");

    let report = repo.json(&["analyze", "--base", &good]);

    assert_eq!(kinds(&report), ["memory high", "performance medium"], "{report:#}");
    assert_eq!([0, 1].map(|at| &report["regressions"][at]["culprit"]["commit"]), [&larger, &slower]);
    assert!(column(&report["gaps"], "message").iter().any(|gap| gap.contains("(allocs/op)` has a baseline of zero")));
    assert_eq!(repo.json(&["bisect", "--good", &good, "--metric", "BenchmarkFare (MB/s)"])["status"], "not-reproduced");
}

#[test]
fn a_benchmark_that_prints_nonsense_is_inconclusive() {
    let (repo, good) = benchmarked("BenchmarkFare 9 100 ns/op\n");
    repo.commit(&[("figures.txt", "BenchmarkFare 9 NaN ns/op\n")]);
    let answer = repo.sprag(&["analyze", "--base", &good]);
    assert!(answer.status == 3 && answer.stdout.contains("gave no number for `BenchmarkFare`"), "{}", answer.stdout);
}

//! Benchmarks, with what the real tools have printed.

use super::*;
use crate::support::column;

fn benchmarked(format: &str, command: &str, output: &str) -> (Checkout, String) {
    let settings = format!("{SETTINGS}benchmarks: [{{command: '{command}', format: {format}}}]\n");
    project(&[TESTS, (DETECTED.0, &settings), ("figures.txt", output)])
}

fn printing(format: &str, output: &str) -> (Checkout, String) {
    benchmarked(format, "cat figures.txt", output)
}

#[test]
fn each_tools_report_is_read() {
    macro_rules! recorded {
        ($($format:literal: $file:literal),*) => {
            [$(($format, include_str!(concat!("../../fixtures/analyst/benchmarks/", $file)))),*]
        };
    }
    let reports = recorded![
        "pytest-benchmark": "pytest.json", "hyperfine": "hyperfine.json", "go": "go.txt",
        "criterion": "criterion.txt", "criterion": "bencher.txt", "json": "own.txt"
    ];
    let mut read = String::new();
    for (format, output) in reports {
        let (repo, good) = benchmarked(format, "echo Warming up; cp figures.txt $BENCHMARK_REPORT", output);
        editions(&repo, &[RIGHT]);
        for row in repo.json(&["analyze", "--base", &good])["benchmarks"].as_array().unwrap() {
            let better = if row["bigger_is_better"] == true { ", the more the better" } else { "" };
            read += &format!("{format}: {} = {} {}{better}\n", row["metric"], row["current"], row["unit"]);
        }
    }
    insta::assert_snapshot!(read);
}

#[test]
fn time_and_memory_are_judged_and_bisected_apart() {
    let (repo, good) = printing("go", "pkg: bus\nBenchmarkFare-2 9 100 ns/op 64 B/op 0 allocs/op 50 MB/s\n");
    let slower = repo.edit("figures.txt", "100 ns", "115 ns");
    repo.edit("figures.txt", "50 MB", "90 MB");
    let larger = repo.edit("figures.txt", "64 B", "128 B");

    let report = repo.json(&["analyze", "--base", &good]);

    assert_eq!(kinds(&report), ["memory high", "performance medium"], "{report:#}");
    assert_eq!([0, 1].map(|at| culprit(&report["regressions"][at])), [&larger, &slower]);
    assert!(column(&report["gaps"], "message").iter().any(|gap| gap.contains("(allocs/op)` has a baseline of zero")));
    assert_eq!(repo.json(&["bisect", "--good", &good, "--metric", "BenchmarkFare (MB/s)"])["status"], "not-reproduced");
}

#[test]
fn a_metric_is_bisected_on_a_machine_that_keeps_slowing_down() {
    let clock = tempfile::NamedTempFile::new().unwrap();
    let script = format!(
        "printf . >> {0:?}\necho \"[{{\\\"name\\\": \\\"sale\\\", \\\"value\\\": $(( ($(wc -c < {0:?}) + 60) * $(tail -1 figures.txt) ))}}]\"\n",
        clock.path()
    );
    let (repo, _) = benchmarked("json", "sh bench.sh", "");
    let cost = |edition: usize, cost: usize| {
        repo.commit(&[("bench.sh", &script), ("figures.txt", &format!("{edition}\n\n{cost}\n"))])
    };
    let commits: Vec<String> = (0..8).map(|edition| cost(edition, if edition < 6 { 10 } else { 15 })).collect();

    let report = repo.json(&["bisect", "--good", &commits[0], "--metric", "sale"]);

    assert_eq!((culprit(&report), hunks(&report)), (&*commits[6], vec!["figures.txt:3".to_owned()]));
    assert_eq!(report["fix"]["verified"], true);
}

#[test]
fn a_benchmark_that_prints_nonsense_is_inconclusive() {
    for (format, sound, nonsense, words) in [
        ("go", "BenchmarkFare 9 100 ns/op\n", "BenchmarkFare 9 NaN ns/op\n", "gave no number for `BenchmarkFare`"),
        ("json", r#"[{"name": "a", "value": 1}]"#, r#"[{"name": "a", "value": "fast"}]"#, "did not print a JSON list"),
        ("criterion", "a time: [1 ns 2 ns 3 ns]\n", "", "printed no measurement"),
    ] {
        let (repo, good) = printing(format, sound);
        repo.commit(&[("figures.txt", nonsense)]);
        let answer = repo.sprag(&["analyze", "--base", &good]);
        assert!(answer.status == 3 && answer.stdout.contains(words), "{}", answer.stdout);
    }
}

#[test]
fn a_benchmark_that_the_base_lacks_has_no_baseline() {
    let (repo, good) = benchmarked("json", "cat new.json", "");
    repo.commit(&[("new.json", r#"[{"name": "sale", "value": 1}]"#)]);
    let answer = repo.sprag(&["analyze", "--base", &good]);
    assert!(answer.status == 0 && answer.stdout.contains("There is no baseline for `sale`"), "{}", answer.stdout);
}

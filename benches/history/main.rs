//! What history costs: a year of runs imported one by one, and very large reports.

mod large;
#[path = "../../tests/support/mod.rs"]
mod support;
mod year;

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;

const LONGEST_YEAR: Duration = Duration::from_secs(300);
const MAX_STORED_MB: f64 = 500.0;
const MAX_MEMORY_MB: f64 = 150.0;
/// `history show` of one test against `sprag tests`, which reads the same commit and no history.
const HIGHEST_SHOW_RATIO: f64 = 10.0;
const ROUNDS: usize = 5;

fn main() -> ExitCode {
    let folder = tempfile::tempdir().expect("a scratch folder");
    let folder = folder.path();
    let commits = year::create(&folder.join("repo"));
    let scan = ["scan", "--base", "main~1"];
    let scan_without = median(folder, &scan);

    let (runs, year) = (year::RUNS, import(folder, &commits));
    let stored = database_mb(&folder.join("data"));
    let shown = json(sprag(folder).args(["history", "show", year::WATCHED, "--format", "json"]));
    assert_eq!((&shown["runs"], &shown["tests"][0]["runs"]), (&runs.into(), &runs.into()));
    assert!(shown["tests"][0]["catches"].as_u64() > Some(0));

    println!("{runs} runs of {} tests, two imports at a time\n", year::TESTS);
    println!("| What | Measured | Bar |\n|---|---|---|");
    println!("| Importing the year | {} s | {} s |", year.as_secs(), LONGEST_YEAR.as_secs());
    println!("| Its database | {stored:.1} MB | {MAX_STORED_MB} MB |");
    let listing = median(folder, &["tests"]);
    let show_ratio = row("`history show` of one test", median(folder, &["history", "show", year::WATCHED]), listing);
    println!(" `sprag tests` | {HIGHEST_SHOW_RATIO} times |");
    row("`history show` of all", median(folder, &["history", "show"]), listing);
    println!(" `sprag tests` | |");
    row("A warm scan", median(folder, &scan), scan_without);
    println!(" one without history | |");

    let mut holds = year <= LONGEST_YEAR && stored <= MAX_STORED_MB && show_ratio <= HIGHEST_SHOW_RATIO;
    for shape in large::SHAPES {
        let megabytes = shape.peak_mb(sprag(folder), &folder.join("large.xml"));
        println!("| A 200 MB report of {} | {megabytes:.0} MB of memory | {MAX_MEMORY_MB} MB |", shape.name);
        holds &= megabytes <= MAX_MEMORY_MB;
    }
    if holds { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn sprag(folder: &Path) -> Command {
    let mut command = Command::new(support::binary());
    command.current_dir(folder.join("repo")).env("SPRAG_DATA_DIR", folder.join("data"));
    command
}

/// One process for each run, as CI would start them. Writing the reports is part of the time.
fn import(folder: &Path, commits: &[String]) -> Duration {
    let (start, next) = (Instant::now(), AtomicUsize::new(0));
    let work = |worker: usize| {
        let report = folder.join(format!("junit-{worker}.xml"));
        let runs = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for run in runs.take_while(|run| *run < year::RUNS) {
            std::fs::write(&report, year::report(run)).expect("room for a report");
            let mut import = sprag(folder);
            import.args(["history", "import", "--branch", "main", "--commit", &commits[run]]).arg(&report);
            assert!(import.stdout(Stdio::null()).status().expect("sprag starts").success());
        }
    };
    std::thread::scope(|threads| (0..2).for_each(|worker| drop(threads.spawn(move || work(worker)))));
    start.elapsed()
}

fn database_mb(data: &Path) -> f64 {
    let entries = |folder: &Path| std::fs::read_dir(folder).expect("a data folder").flatten();
    let files = entries(&data.join("checkouts")).flat_map(|checkout| entries(&checkout.path()));
    let database = files.filter(|file| file.file_name().to_string_lossy().starts_with("sprag.db"));
    database.map(|file| file.metadata().expect("a file").len()).sum::<u64>() as f64 / f64::from(1 << 20)
}

fn json(command: &mut Command) -> Value {
    serde_json::from_slice(&command.output().expect("sprag starts").stdout).expect("a document")
}

/// After one run that warms the cache.
fn median(folder: &Path, args: &[&str]) -> Duration {
    let time = |_| {
        let start = Instant::now();
        assert!(sprag(folder).args(args).stdout(Stdio::null()).status().expect("sprag starts").success());
        start.elapsed()
    };
    let mut times: Vec<Duration> = (0..=ROUNDS).map(time).collect();
    times[1..].sort();
    times[1 + ROUNDS / 2]
}

/// Begins a row of the table, and returns its ratio.
fn row(what: &str, time: Duration, peer: Duration) -> f64 {
    let ratio = time.div_duration_f64(peer);
    print!("| {what} | {} ms, {ratio:.1} times", time.as_millis());
    ratio
}

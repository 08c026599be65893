//! A real loop, timed by the wall clock, while threads that spin in bursts fight it for every core.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::sprag;
use crate::support::Checkout;

const COMPARISONS: usize = 20;
const MIN_CAUGHT: usize = 19;
const STEPS: usize = 400_000;

fn workload(steps: usize) -> String {
    format!(
        "import time\nbegan = time.perf_counter()\nfor step in range({steps}):\n    step * step\n\
         print('[{{\"name\": \"loop\", \"unit\": \"s\", \"value\": %f}}]' % (time.perf_counter() - began))\n"
    )
}

pub fn measure() -> bool {
    let is_done = AtomicBool::new(false);
    let [alarms, caught] = std::thread::scope(|threads| {
        for seed in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            let is_done = &is_done;
            threads.spawn(move || disturb(seed as u64, is_done));
        }
        println!("| Head | Regressions in {COMPARISONS} | Mean rounds | Mean noise |\n|---|---|---|---|");
        let counts =
            std::panic::catch_unwind(|| [compare("Identical", STEPS), compare("25% more work", STEPS * 5 / 4)]);
        is_done.store(true, Ordering::Relaxed);
        counts.expect("the comparisons end")
    });
    alarms == 0 && caught >= MIN_CAUGHT
}

fn disturb(seed: u64, is_done: &AtomicBool) {
    let mut dice = fastrand::Rng::with_seed(seed);
    while !is_done.load(Ordering::Relaxed) {
        let end = Instant::now() + Duration::from_millis(dice.u64(10..400));
        while Instant::now() < end {
            std::hint::spin_loop();
        }
        std::thread::sleep(Duration::from_millis(dice.u64(0..100)));
    }
}

/// How many comparisons with a head of so many steps report a regression.
fn compare(label: &str, steps: usize) -> usize {
    let repo = Checkout::empty();
    let settings = "guard: {setup: []}\nbenchmarks: [{command: python3 -S bench.py}]\n";
    let base = repo.commit(&[(".github/sprag.yml", settings), ("bench.py", &workload(STEPS))]);
    repo.commit(&[("bench.py", &workload(steps)), ("NEWS.md", "News\n")]);
    let rows: Vec<_> =
        (0..COMPARISONS).map(|_| sprag(&repo, &["analyze", "--base", &base])["benchmarks"][0].clone()).collect();
    let mean =
        |field: &str| rows.iter().map(|row| row[field].as_f64().expect("a figure")).sum::<f64>() / COMPARISONS as f64;
    let regressions = rows.iter().filter(|row| row["is_regression"] == true).count();
    println!("| {label} | {regressions} | {:.0} | ±{:.0}% |", mean("rounds"), mean("noise_percent"));
    regressions
}

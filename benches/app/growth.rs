//! Ten times the deliveries may take twelve times as long, and twice the memory.

use std::time::Instant;

use crate::server::eventually;
use crate::site::{Backend, Site, memory};
use crate::{load, median};

/// Seconds, and the most MB.
type Figures = [f64; 2];
type Trial = fn(Backend, usize) -> Figures;

const ROUNDS: usize = 3;
const TRIALS: [(&str, usize, Trial); 2] = [("acknowledged", 10_000, acknowledge), ("worked off", 1_000, work_off)];

pub fn measure(backends: &[Backend]) -> bool {
    println!(
        "\n| Database | Until all are | Deliveries | Seconds | Ratio | Peak MB | Ratio |\n|---|---|---|---|---|---|---|"
    );
    let mut holds = true;
    for &backend in backends {
        for (end, count, trial) in TRIALS {
            // The two loads take turns, so that a machine which changes its pace slows both alike.
            let rounds = [(); ROUNDS].map(|()| [trial(backend, count), trial(backend, 10 * count)]);
            let figures = |load: usize| [0, 1].map(|kind| median(rounds.map(|round| round[load][kind]).into()));
            let [[time, peak], [long_time, high_peak]] = [0, 1].map(figures);
            let (slower, larger) = (long_time / time, high_peak / peak);
            println!(
                "| {backend:?} | {end} | {count}, {} | {time:.1}, {long_time:.1} | {slower:.1} | {peak:.0}, {high_peak:.0} | {larger:.2} |",
                10 * count
            );
            holds &= slower <= 12.0 && larger <= 2.0;
        }
    }
    holds
}

/// GitHub does not answer, so all jobs pile up.
fn acknowledge(backend: Backend, count: usize) -> Figures {
    let site = Site::for_load(backend, count);
    let server = site.start(&mut site.command("serve"));
    let _silent = site.hub.world();
    [load::deliver(&server.url, 0..count), memory(&server.process, "VmHWM")]
}

/// Each job asks GitHub for its pull request, which has been closed since.
fn work_off(backend: Backend, count: usize) -> Figures {
    let site = Site::for_load(backend, count);
    let server = site.start(&mut site.command("serve"));
    let began = Instant::now();
    load::deliver(&server.url, 0..count);
    // Counting the queue again and again would itself take time that grows with it.
    eventually(|| (site.hub.world().calls.len() >= count && server.is_idle()).then_some(())).expect("the jobs end");
    let figures = [began.elapsed().as_secs_f64(), memory(&server.process, "VmHWM")];
    assert_eq!(site.hub.world().calls.iter().filter(|call| call.contains("/pulls/")).count(), count);
    figures
}

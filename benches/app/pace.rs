//! Deliveries acknowledged each second, at least Probot's; and memory when idle, at most half of Probot's.

use std::fs::File;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use rustix::process::Signal;

use crate::hub::Hub;
use crate::probot::{self, Probot};
use crate::site::{Backend, Site, memory};
use crate::support::binary;
use crate::{load, median};

const ROUNDS: usize = 3;
/// Enough for Node to have compiled its hot paths.
const WARM_UP: usize = 3_000;
const DELIVERIES: usize = 10_000;
const SETTLING: Duration = Duration::from_secs(3);

/// Deliveries a second, and idle MB.
type Figures = [f64; 2];

pub fn measure(backends: &[Backend]) -> bool {
    let node = Command::new("node").args(["-p", "process.execPath"]).output().expect("node is installed").stdout;
    [binary(), String::from_utf8(node).unwrap().trim().into()].iter().for_each(|program| evict(program));
    // They take turns, so that a busy machine slows all alike.
    let rounds =
        [(); ROUNDS].map(|()| Vec::from_iter([of_probot()].into_iter().chain(backends.iter().copied().map(of_sprag))));
    let figures = |server: usize| [0, 1].map(|kind| median(rounds.iter().map(|round| round[server][kind]).collect()));
    let [peer_rate, peer_idle] = figures(0);
    println!("\n{DELIVERIES} deliveries of {} KB; medians of {ROUNDS} rounds\n", load::body_bytes() / 1000);
    println!("| Server | Deliveries a second | To Probot | Idle memory | To Probot |\n|---|---|---|---|---|");
    println!("| Probot {}, storing nothing | {peer_rate:.0} | | {peer_idle:.0} MB | |", probot::VERSION);
    let mut holds = true;
    for (backend, [rate, idle]) in backends.iter().zip((1..).map(figures)) {
        println!(
            "| Sprag on {backend:?} | {rate:.0} | {:.2} | {idle:.0} MB | {:.2} |",
            rate / peer_rate,
            idle / peer_idle
        );
        holds &= rate >= peer_rate && idle <= peer_idle / 2.0;
    }
    holds
}

/// Has a program read from disk again. Of one that was just written, far more counts as resident than it touches.
fn evict(program: &Path) {
    let file = File::open(program).unwrap();
    file.sync_all().unwrap();
    rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed).unwrap();
}

fn idle_memory(process: &Child) -> f64 {
    std::thread::sleep(SETTLING);
    memory(process, "VmRSS")
}

fn rate(url: &str) -> f64 {
    load::deliver(url, 0..WARM_UP);
    DELIVERIES as f64 / load::deliver(url, WARM_UP..WARM_UP + DELIVERIES)
}

fn of_probot() -> Figures {
    let hub = Hub::start();
    let probot = Probot::start(&hub);
    let idle = idle_memory(&probot.process);
    [rate(&probot.url), idle]
}

fn of_sprag(backend: Backend) -> Figures {
    let site = Site::for_load(backend, WARM_UP + DELIVERIES);
    let mut server = site.start(&mut site.command("serve"));
    let idle = idle_memory(&server.process);
    // GitHub does not answer meanwhile, so the jobs are queued and none ends, and all must outlast the kill.
    let _silent = site.hub.world();
    let rate = rate(&server.url);
    server.stop(Signal::KILL);
    assert_eq!(site.open_jobs(), WARM_UP + DELIVERIES, "each acknowledged delivery is stored");
    [rate, idle]
}

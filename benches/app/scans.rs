//! How soon a pull request gets its scan: alone, and as the last of thirty that are opened at once.

use std::time::{Duration, Instant};

use crate::hub::{Hub, Pull};
use crate::median;
use crate::sample::{PRICES, SHOP, tax};
use crate::server::eventually;
use crate::site::{Backend, Site};

const ALONE: usize = 21;
const AT_ONCE: usize = 30;
/// By default Sprag makes twenty writes at once, and then one a second. One write a second for each scan is the bar.
const LONGEST_BURST: f64 = AT_ONCE as f64;

pub fn measure(backends: &[Backend]) -> bool {
    println!("\n| Database | A warm scan alone | The last of {AT_ONCE} | Writes until then |\n|---|---|---|---|");
    let trial = |&&backend: &&Backend| {
        let (alone, (burst, writes)) = (alone(backend), burst(backend));
        println!("| {backend:?} | {:.0} ms | {burst:.1} s | {writes} |", 1000.0 * alone);
        burst > LONGEST_BURST
    };
    backends.iter().filter(trial).count() == 0
}

fn alone(backend: Backend) -> f64 {
    let site = Site::new(backend);
    let server = site.start(site.command("serve").env("SPRAG_MAX_WRITES_PER_MINUTE", "60000"));
    let repo = site.hub.create_repo("shop", &[SHOP, &[(".github/sprag.yml", "stages: [scan, scope]\n")]].concat());
    let time = |pull| {
        eventually(|| server.is_idle().then_some(())).expect("the jobs end");
        seconds_to_scans(&site.hub, &[pull])
    };
    median(prepare(&site.hub, repo, ALONE).into_iter().map(time).collect())
}

fn burst(backend: Backend) -> (f64, usize) {
    let site = Site::new(backend);
    let _server = site.start(&mut site.command("serve"));
    let pulls = prepare(&site.hub, site.hub.create_repo("shop", SHOP), AT_ONCE);
    let seconds = seconds_to_scans(&site.hub, &pulls);
    let is_write = |call: &&String| call.contains(" /repos/") && !call.starts_with("GET");
    (seconds, site.hub.world().calls.iter().filter(is_write).count())
}

fn prepare(hub: &Hub, repo: usize, count: usize) -> Vec<Pull> {
    (0..count)
        .map(|nth| hub.prepare_pull(repo, "dev", &[(PRICES, &tax(&format!("net + net // 5 + {nth} * 0")))]))
        .collect()
}

fn seconds_to_scans(hub: &Hub, pulls: &[Pull]) -> f64 {
    let scans = || {
        let runs = &hub.world().repos[pulls[0].repo].check_runs;
        runs.iter().filter(|run| run["name"] == "sprag / scan" && run["status"] == "completed").count()
    };
    let (wanted, began) = (scans() + pulls.len(), Instant::now());
    pulls.iter().for_each(|&pull| _ = hub.tell(pull, "opened"));
    while scans() < wanted {
        assert!(began.elapsed() < Duration::from_secs(300), "the scans end");
        std::thread::sleep(Duration::from_millis(2));
    }
    began.elapsed().as_secs_f64()
}

//! 1,000 deliveries while a server and a worker are killed 20 times: none lost, nothing posted twice, no check open.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::hub::{Event, Hub, Pull, World};
use crate::sample::{PRICES, SHOP, WRONG_TAX, tax};
use crate::server::eventually;
use crate::site::{Backend, Site};

const DELIVERIES: usize = 1_000;
const KILLS: usize = 20;
const BETWEEN_DELIVERIES: Duration = Duration::from_millis(40);
const DOWNTIME: Duration = Duration::from_millis(300);
/// Kills come faster than a guard ends, so the usual three crashes would end it, and no verdict could be expected.
const SETTINGS: [(&str, &str); 3] =
    [("SPRAG_MAX_CRASHES", "21"), ("SPRAG_LEASE_SECONDS", "5"), ("SPRAG_MAX_WRITES_PER_MINUTE", "60000")];

/// What was asked for, and so must stand in the end.
#[derive(Default)]
struct Asked {
    guids: Vec<String>,
    /// Each gets three checks and one comment.
    pulls: Vec<Pull>,
    /// Those of the pull requests whose tests break, which also get a failing guard and one review comment.
    broken: Vec<Pull>,
    /// Each has one command, and gets one answer.
    issues: Vec<Pull>,
}

pub fn measure(backends: &[Backend]) -> bool {
    println!(
        "\n| Database | Deliveries | Kills | Missed at first | Jobs taken over | Lost | Posted twice | Checks left open | Seconds |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    backends.iter().filter(|&&backend| !trial(backend)).count() == 0
}

fn trial(backend: Backend) -> bool {
    let site = Site::new(backend);
    let start = |verb| site.start(site.command(verb).envs(SETTINGS));
    let verbs = ["serve", "worker"];
    let (mut processes, sent, began) = (verbs.map(start), AtomicUsize::new(0), Instant::now());
    let (mut random, mut log) = (fastrand::Rng::with_seed(9), String::new());
    let asked = std::thread::scope(|threads| {
        let sender = threads.spawn(|| send(&site.hub, &sent));
        for kill in 0..KILLS {
            let due = kill * DELIVERIES / KILLS + random.usize(..DELIVERIES / KILLS);
            eventually(|| (sent.load(Ordering::Relaxed) >= due).then_some(())).expect("deliveries go on");
            // In turn the server, the worker, and both.
            let victims = [0..1, 1..2, 0..2][kill % 3].clone();
            victims.clone().for_each(|victim| _ = processes[victim].stop(Signal::KILL));
            sleep(DOWNTIME);
            victims.for_each(|victim| log += &std::mem::replace(&mut processes[victim], start(verbs[victim])).log());
        }
        sender.join().unwrap()
    });
    let with_status = |is_wanted: fn(u16) -> bool| {
        let world = site.hub.world();
        let seen: HashSet<&String> =
            world.deliveries.iter().filter(|(_, status)| is_wanted(*status)).map(|(event, _)| &event.guid).collect();
        asked.guids.iter().filter(|guid| seen.contains(guid)).count()
    };
    // A delivery that was stored just before a kill never gets its answer, so the answers cannot tell when all is done.
    eventually(|| (processes[0].is_idle() && !counts(&mut site.hub.world(), &asked).contains(&0)).then_some(()));
    log.extend(processes.iter().map(|process| process.log()));

    let (missed, taken_over) = (with_status(|status| status != 202), log.matches("taken over").count());
    let world = &mut *site.hub.world();
    let counts = counts(world, &asked);
    let (lost, twice) =
        (counts.iter().filter(|&&count| count == 0).count(), counts.iter().filter(|&&count| count > 1).count());
    let open = world.repos.iter().flat_map(|repo| &repo.check_runs).filter(|run| run["status"] != "completed").count();
    let seconds = began.elapsed().as_secs();
    println!(
        "| {backend:?} | {DELIVERIES} | {KILLS} | {missed} | {taken_over} | {lost} | {twice} | {open} | {seconds} |"
    );
    world.violations.iter().for_each(|violation| println!("GitHub would refuse {violation}"));
    lost + twice + open + world.violations.len() == 0
}

/// Of ten deliveries one opens a pull request, one pushes to it, and eight are commands. Ten pull requests have
/// their tests run.
fn send(hub: &Hub, sent: &AtomicUsize) -> Asked {
    let guarded = hub.create_repo("shop", SHOP);
    let unguarded = hub.create_repo("blog", &[SHOP, &[(".github/sprag.yml", "stages: [scan, scope]\n")]].concat());
    let mut asked = Asked::default();
    for number in 0..DELIVERIES {
        let note = ("README.md", &*number.to_string());
        let event: Event = match (number % 10, asked.pulls.last()) {
            (0, _) => {
                let repo = if number % 100 == 0 { guarded } else { unguarded };
                let pull = hub.prepare_pull(repo, "dev", &[(PRICES, &tax(WRONG_TAX)), note]);
                asked.pulls.push(pull);
                asked.broken.extend((repo == guarded).then_some(pull));
                hub.pull_event(pull, "opened")
            }
            (5, Some(&pull)) => {
                hub.commit(pull, &[note]);
                hub.pull_event(pull, "synchronize")
            }
            _ => {
                let issue = hub.open_issue(unguarded);
                asked.issues.push(issue);
                hub.prepare_comment(issue, "dev", "/sprag help")
            }
        };
        hub.deliver(&event);
        asked.guids.push(event.guid);
        sent.fetch_add(1, Ordering::Relaxed);
        sleep(BETWEEN_DELIVERIES);
    }
    asked
}

/// How often each thing stands that should stand once. A check with the wrong verdict counts as lost.
fn counts(world: &mut World, asked: &Asked) -> Vec<usize> {
    let mut counts = Vec::new();
    for &thread in asked.issues.iter().chain(&asked.pulls) {
        counts.push(world.thread(thread).comments.iter().filter(|comment| comment["user"]["type"] == "Bot").count());
    }
    counts.extend(asked.broken.iter().map(|&pull| world.thread(pull).review_comments.len()));
    for &pull in &asked.pulls {
        let head = world.thread(pull).head().to_owned();
        let guard = if asked.broken.iter().any(|broken| broken.repo == pull.repo) { "failure" } else { "skipped" };
        let scope = if guard == "failure" { "neutral" } else { "success" };
        for (name, verdict) in [("sprag / guard", guard), ("sprag / scan", "success"), ("sprag / scope", scope)] {
            let runs =
                world.repos[pull.repo].check_runs.iter().filter(|run| run["head_sha"] == head && run["name"] == name);
            let runs: Vec<_> = runs.collect();
            counts.push(if runs.iter().any(|run| run["conclusion"] == verdict) { runs.len() } else { 0 });
        }
    }
    counts
}

//! Analyses run apart from the key, their end is one check's problem, and slow clients cannot occupy the server.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::sample::PRICES;
use crate::story::{CAUGHT, NO_GUARD, RIGHT_TAX, Story, UNGUARDED};

/// The folders in `/proc` of a process's descendants.
fn descendants(process: &Path) -> Vec<PathBuf> {
    let threads = fs::read_dir(process.join("task")).into_iter().flatten().flatten();
    let children: String =
        threads.map(|thread| fs::read_to_string(thread.path().join("children")).unwrap_or_default()).collect();
    let children = children.split_whitespace().map(|id| Path::new("/proc").join(id));
    children.flat_map(|child| descendants(&child).into_iter().chain([child])).collect()
}

#[test]
fn the_analysis_has_no_key_and_no_network_and_its_crash_ends_one_check() {
    let story = Story::begin(&[]);
    let (pull, hold) = story.open_and_hold();
    story.until("the scan has ended", || (story.check(pull, "scan")["status"] == "completed").then_some(()));
    let server = PathBuf::from(format!("/proc/{}", story.server.process.id()));
    let is_analysis = |process: &PathBuf| {
        fs::read_to_string(process.join("cmdline"))
            .is_ok_and(|line| line.split('\0').nth(1) == Some("analysis-process"))
    };
    let analysis = descendants(&server).into_iter().find(is_analysis).expect("the guard has a process of its own");

    let variables = fs::read_to_string(analysis.join("environ")).unwrap();
    let names: Vec<&str> = variables.split('\0').filter_map(|variable| Some(variable.split_once('=')?.0)).collect();
    assert_eq!(names, ["TMPDIR", "SPRAG_RUN", "PWD"]);
    let network = |process: &Path| fs::read_link(process.join("ns/net")).unwrap();
    assert_ne!(network(&analysis), network(&server));
    let database = story.folder.path().join("data/sprag.db");
    assert!(database.exists() && !analysis.join("root").join(database.strip_prefix("/").unwrap()).exists());

    let id = analysis.file_name().unwrap().to_str().unwrap().parse().unwrap();
    kill_process(Pid::from_raw(id).unwrap(), Signal::KILL).unwrap();

    assert_eq!(story.conclusions(pull)[..2], ["action_required", "success"]);
    assert!(story.report(pull, "guard").contains("crashed") && !hold.is_waiting());
    hold.release();
    story.ask(pull, "maintainer", "/sprag guard");
    assert_eq!(story.conclusions(pull), CAUGHT);
}

#[test]
fn an_analysis_over_its_memory_limit_asks_for_action_and_the_next_one_runs() {
    let limits = [("SPRAG_MAX_ANALYSIS_MB", "200"), ("SPRAG_MAX_SOURCE_MB", "64"), ("SPRAG_MAX_PARSE_SECONDS", "600")];
    let story = Story::with_settings(&[NO_GUARD], &limits);

    let pull = story.hub.open_pull(story.repo, &[(PRICES, &"a = [b(c), d]\n".repeat(2_000_000))]);

    assert_eq!(story.conclusions(pull)[1], "action_required");
    assert!(story.report(pull, "scan").contains("SPRAG_MAX_ANALYSIS_MB"), "{}", story.report(pull, "scan"));
    assert_eq!(story.conclusions(story.open(RIGHT_TAX)), UNGUARDED);
}

fn half_a_request(story: &Story) -> TcpStream {
    let mut client = TcpStream::connect(story.server.url.trim_start_matches("http://")).unwrap();
    client.write_all(b"POST /webhook HTTP/1.1\r\nHost: sprag\r\n").unwrap();
    client.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    client
}

fn is_closed(client: &mut TcpStream) -> bool {
    client
        .read_to_end(&mut Vec::new())
        .map_or_else(|error| error.kind() == std::io::ErrorKind::ConnectionReset, |_| true)
}

#[test]
fn a_slow_client_is_disconnected() {
    let story = Story::with_settings(&[NO_GUARD], &[("SPRAG_MAX_CLIENT_SECONDS", "1")]);
    assert!(is_closed(&mut half_a_request(&story)));
}

#[test]
fn idle_connections_over_the_limit_make_room_for_a_webhook() {
    let limits = [("SPRAG_MAX_CONNECTIONS", "8"), ("SPRAG_MAX_CLIENT_SECONDS", "600")];
    let story = Story::with_settings(&[NO_GUARD], &limits);
    let mut idle: Vec<TcpStream> = (0..20).map(|_| half_a_request(&story)).collect();

    assert_eq!(story.conclusions(story.open(RIGHT_TAX)), UNGUARDED);
    assert!(idle[..12].iter_mut().all(is_closed));
}

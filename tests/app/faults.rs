//! A bad day: GitHub fails, processes die, the database goes away.

use rustix::process::Signal;

use crate::hub::Fault;
use crate::postgres::Postgres;
use crate::sample::{PRICES, WRONG_TAX, tax};
use crate::server::Server;
use crate::story::{self, NO_GUARD, RIGHT_TAX, Story};

const SHORT_LEASE: (&str, &str) = ("SPRAG_LEASE_SECONDS", "5");

#[test]
fn errors_lost_answers_limits_and_expired_tokens_are_outlasted() {
    let story = Story::begin(&[]);
    story.hub.world().faults.extend([
        ("POST", "access_tokens", Fault::BadGateway),
        ("GET", "info/refs", Fault::BadGateway),
        ("POST", "check-runs", Fault::LostAnswer),
        ("PATCH", "check-runs", Fault::BadGateway),
        ("POST", "issues/1/comments", Fault::RateLimit { seconds: 2 }),
        ("POST", "issues/1/comments", Fault::LostAnswer),
        ("POST", "reviews", Fault::LostAnswer),
    ]);
    let (pull, hold) = story.open_and_hold();
    story.hub.world().tokens.values_mut().for_each(|token| token.is_expired = true);
    hold.release();
    story.assert_caught_once(pull);
    assert_eq!(story.hub.world().faults, []);

    story.hub.push(pull, &[("README.md", "A shop.\n")]);
    story.assert_caught_once(pull);
    let (shown, world) = (story.server.log() + &story.server.get("/metrics").1, story.hub.world());
    assert!(shown.contains(&world.deliveries[0].0.guid));
    assert!(world.tokens.keys().all(|token| !shown.contains(token)) && !shown.contains(crate::hub::WEBHOOK_SECRET));
}

#[test]
fn a_drain_hands_work_back_and_a_crash_loses_neither_it_nor_what_was_missed() {
    let mut story = Story::with_settings(&[], &[SHORT_LEASE, ("SPRAG_DRAIN_SECONDS", "0")]);
    let (pull, hold) = story.open_and_hold();
    assert!(story.server.stop(Signal::TERM).success());
    assert!(!hold.is_waiting());

    story.restart();
    story.until("the tests run again", || hold.is_waiting().then_some(()));
    story.server.stop(Signal::KILL);
    hold.release();
    let missed = story.open(WRONG_TAX);
    story.restart();
    story.until("the missed delivery is asked for", || story.check(missed, "guard").get("id").cloned());
    story.assert_caught_once(pull);
    story.assert_caught_once(missed);
}

#[test]
fn a_job_that_keeps_killing_its_process_is_ended_saying_so() {
    let mut story = Story::with_settings(&[], &[SHORT_LEASE, ("SPRAG_MAX_CRASHES", "1")]);
    let (pull, _hold) = story.open_and_hold();
    story.server.stop(Signal::KILL);
    story.restart();
    assert_eq!(story.conclusions(pull)[0], "action_required");
    assert!(story.summary(pull).contains("process died"));
}

#[test]
fn a_damaged_copy_is_fetched_afresh() {
    let story = Story::begin(&[NO_GUARD]);
    let pull = story.open(RIGHT_TAX);
    story.settle();
    for file in std::fs::read_dir(story.folder.path().join("data/repositories/1/git/objects/pack")).unwrap() {
        let path = file.unwrap().path();
        if path.extension().is_some_and(|kind| kind == "pack") {
            let length = path.metadata().unwrap().len() as usize;
            std::fs::remove_file(&path).unwrap();
            std::fs::write(path, vec![7; length]).unwrap();
        }
    }
    story.hub.push(pull, &[("README.md", "A shop.\n")]);
    assert_eq!(story.conclusions(pull), ["skipped", "success", "success"]);
}

#[test]
fn two_processes_on_one_postgresql_answer_once_and_outlast_its_restart() {
    let postgres = Postgres::start();
    let story = Story::with_settings(&[], &[("SPRAG_DATABASE_URL", &postgres.url)]);
    let folder = tempfile::tempdir().unwrap();
    let mut command = story::command(&story.hub, folder.path());
    let second = Server::start(command.env("SPRAG_DATABASE_URL", &postgres.url), &story.hub, folder.path());

    postgres.stop();
    assert_eq!((second.get("/healthz").0, second.get("/readyz").0), (200, 503));
    assert!(postgres.resume());

    let pulls =
        [WRONG_TAX, "net"].map(|tax_rule| story.hub.prepare_pull(story.repo, "dev", &[(PRICES, &tax(tax_rule))]));
    for event in pulls.map(|pull| story.hub.pull_event(pull, "opened")) {
        for server in [&story.server, &second] {
            story.hub.world().webhook_url = Some(format!("{}/webhook", server.url));
            assert_eq!(story.hub.deliver(&event), 202);
        }
    }
    pulls.into_iter().for_each(|pull| story.assert_caught_once(pull));
    let password = url::Url::parse(&postgres.url).unwrap().password().unwrap().to_owned();
    assert!(!second.log().contains(&password));
}

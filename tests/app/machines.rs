//! Servers and workers that share one PostgreSQL, each with a data folder of its own.

use rustix::process::Signal;
use tempfile::TempDir;

use crate::postgres::Postgres;
use crate::sample::{PRICES, WRONG_TAX, tax};
use crate::server::Server;
use crate::story::{self, SHORT_LEASE, Story};
use crate::support::binary;

fn join(story: &Story, verb: &str, postgres: &Postgres) -> (Server, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let mut command = story::command_of(&binary(), verb, &story.hub, story.folder.path());
    command.env("SPRAG_DATA_DIR", folder.path()).envs([("SPRAG_DATABASE_URL", &*postgres.url), SHORT_LEASE]);
    (Server::start(&mut command, &story.hub, story.folder.path()), folder)
}

#[test]
fn two_servers_answer_once_and_outlast_a_database_that_goes_away() {
    let postgres = Postgres::start();
    let story = Story::with_settings(&[], &[("SPRAG_DATABASE_URL", &postgres.url), SHORT_LEASE]);
    let (second, _folder) = join(&story, "serve", &postgres);

    let (running, hold) = story.open_and_hold();
    let missed = story.hub.prepare_pull(story.repo, "dev", &[(PRICES, &tax("net"))]);
    postgres.stop();
    assert_eq!((second.get("/healthz").0, second.get("/readyz").0), (200, 503));
    assert_eq!(story.hub.tell(missed, "opened"), 503);
    story.until("a job that has lost its lease stops", || (!hold.is_waiting()).then_some(()));
    hold.release();
    assert!(postgres.resume());
    story.until("the delivery is asked for", || story.check(missed, "guard").get("id").cloned());

    let doubled = story.hub.prepare_pull(story.repo, "dev", &[(PRICES, &tax(WRONG_TAX))]);
    let event = story.hub.pull_event(doubled, "opened");
    for server in [&story.server, &second] {
        story.hub.world().webhook_url = Some(format!("{}/webhook", server.url));
        assert_eq!(story.hub.deliver(&event), 202);
    }
    [running, missed, doubled].into_iter().for_each(|pull| story.assert_caught_once(pull));
    let password = url::Url::parse(&postgres.url).unwrap().password().unwrap().to_owned();
    assert!(!second.log().contains(&password));
}

#[test]
fn a_worker_takes_over_from_one_that_was_killed() {
    let postgres = Postgres::start();
    let story = Story::with_settings(&[], &[("SPRAG_DATABASE_URL", &postgres.url), ("SPRAG_RECEIVE_ONLY", "1")]);
    let (mut first, _folder) = join(&story, "worker", &postgres);
    let (pull, hold) = story.open_and_hold();
    let (mut second, _folder) = join(&story, "worker", &postgres);
    first.stop(Signal::KILL);
    hold.release();
    story.assert_caught_once(pull);

    assert!(second.get("/metrics").1.contains(r#"sprag_jobs_total{kind="guard",outcome="done"} 1"#));
    assert_eq!((second.get("/readyz").0, second.get("/webhook").0), (200, 404));
    assert!(!story.folder.path().join("data/repositories").exists(), "the server fetched nothing");
    assert!(second.stop(Signal::TERM).success());
}

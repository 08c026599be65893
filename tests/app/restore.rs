//! The stored record can be older than GitHub's state, or unreadable.

use std::process::Command;

use rustix::process::Signal;

use crate::postgres::{Postgres, locate};
use crate::sample::{PRICES, WRONG_TAX, tax};
use crate::story::{CAUGHT, GREEN, Hold, NO_GUARD, QUICK, RIGHT_TAX, SHORT_LEASE, Story, UNGUARDED};

#[test]
fn a_job_from_a_backup_of_sqlite_writes_no_old_verdict() {
    a_revived_job_writes_no_old_verdict(Story::with_settings(&QUICK, &[SHORT_LEASE]), Story::back_up, Story::restore);
}

#[test]
fn a_job_from_a_backup_of_postgres_writes_no_old_verdict() {
    let postgres = Postgres::start();
    let story = Story::with_settings(&QUICK, &[SHORT_LEASE, ("SPRAG_DATABASE_URL", &postgres.url)]);
    let back_up = |story: &Story| run(story, "pg_dump", &["--format", "custom", "--file", "sprag.dump", &postgres.url]);
    let restore = |story: &mut Story| {
        story.server.stop(Signal::KILL);
        let other = format!("{}/template1", postgres.url.trim_end_matches("/postgres"));
        run(story, "psql", &["-c", "DROP DATABASE postgres WITH (FORCE)", "-c", "CREATE DATABASE postgres", &other]);
        run(story, "pg_restore", &["--dbname", &postgres.url, "sprag.dump"]);
        story.restart();
    };
    a_revived_job_writes_no_old_verdict(story, back_up, restore);
}

fn run(story: &Story, program: &str, args: &[&str]) {
    let done = Command::new(locate(program)).args(args).current_dir(&story.folder).output().unwrap();
    assert!(done.status.success(), "{program}: {}", String::from_utf8_lossy(&done.stderr));
}

/// Even when GitHub no longer has the deliveries from after the backup.
fn a_revived_job_writes_no_old_verdict(mut story: Story, back_up: impl Fn(&Story), restore: impl Fn(&mut Story)) {
    let (pull, hold) = story.hold(|test| story.hub.open_pull(story.repo, &[(Hold::TEST, test)]));
    back_up(&story);
    hold.release();
    assert_eq!(story.conclusions(pull), GREEN);
    story.hub.push(pull, &[(PRICES, &tax(WRONG_TAX))]);
    story.settle();
    story.hub.world().deliveries.clear();

    restore(&mut story);

    assert_eq!(story.conclusions(pull), CAUGHT);
    assert!(story.summary(pull).contains("1 regression needs you") && story.inline_comments(pull).len() == 1);
}

#[test]
fn what_was_delivered_after_the_backup_is_asked_for_again_and_nothing_else() {
    let mut story = Story::begin(&QUICK);
    let [waived, muted] = [WRONG_TAX, RIGHT_TAX].map(|expression| story.open(expression));
    story.hub.comment(muted, "dev", "No command.");
    story.settle();
    story.back_up();
    let before = story.hub.world().deliveries.len();
    story.ask(waived, "maintainer", "/sprag accept test_a_total_includes_tax The law changed");
    story.ask(muted, "maintainer", "/sprag mute");
    let said = story.comments(muted);

    story.restore();
    let is_back =
        |text: &str| !story.sql(&format!("SELECT subject FROM reviews WHERE state LIKE '%{text}%'")).is_empty();
    story.until("both are back", || (is_back("The law changed") && is_back(r#""is_muted":true"#)).then_some(()));

    story.hub.push(muted, &[(PRICES, &tax("net"))]);
    assert_eq!([waived, muted].map(|pull| story.conclusions(pull)), [GREEN, CAUGHT]);
    assert_eq!(story.comments(muted), said);
    let world = story.hub.world();
    for asked in world.calls.iter().filter_map(|call| call.strip_suffix("/attempts")?.rsplit('/').next()) {
        let at: usize = asked.parse().unwrap();
        assert!(at >= before && world.deliveries[at].0.name == "issue_comment", "{:?}", world.deliveries[at]);
    }
}

#[test]
fn a_review_that_cannot_be_read_is_an_error_and_stays_as_it_is() {
    let story = Story::begin(&[NO_GUARD]);
    let pull = story.open(RIGHT_TAX);
    story.settle();
    story.ask(pull, "maintainer", "/sprag mute");
    story.sql("UPDATE reviews SET state = REPLACE(state, 'is_muted', 'is_hushed')");
    let (stored, said) = (story.sql("SELECT state FROM reviews"), story.summary(pull));

    assert!(story.ask(pull, "maintainer", "/sprag review").contains("cannot read its stored review of `pull/1`"));
    story.hub.push(pull, &[("README.md", "A shop.\n")]);
    story.until("the push waits", || story.server.log().contains("will be tried again").then_some(()));
    assert_eq!(story.sql("SELECT state FROM reviews"), stored);

    story.sql("UPDATE reviews SET state = REPLACE(state, 'is_hushed', 'is_muted')");
    assert_eq!((story.conclusions(pull), story.summary(pull)), (UNGUARDED.map(String::from), said));
}

//! An App that is suspended or removed, and a repository that is renamed.

use rustix::process::Signal;
use serde_json::json;

use crate::hub::Fault;
use crate::sample::{PRICES, tax};
use crate::story::{NO_GUARD, RIGHT_TAX, Story, UNGUARDED};

fn tell(story: &Story, event: &'static str, fields: serde_json::Value) {
    assert_eq!(story.hub.deliver(&story.hub.event(story.repo, event, fields)), 202);
}

#[test]
fn work_waits_out_a_suspension_and_catches_up_with_what_it_was_not_told() {
    let story = Story::begin(&[]);
    let quiet = story.hub.open_pull(story.repo, &[("README.md", "A shop.\n")]);
    story.settle();
    let (running, hold) = story.open_and_hold();
    story.hub.world().is_suspended = true;
    tell(&story, "installation", json!({"action": "suspend"}));
    hold.release();
    let has = |counted: &str| story.server.get("/metrics").1.contains(counted);
    let waits = || has(r#"kind="publish",outcome="postponed""#) && has(r#"kind="prove",outcome="postponed""#);
    story.until("the verdict waits", || waits().then_some(()));
    story.hub.commit(quiet, &[("README.md", "A fine shop.\n")]);
    assert!(!has(r#"outcome="failed""#) && !has(r#"outcome="retried""#));

    story.hub.world().is_suspended = false;
    tell(&story, "installation", json!({"action": "unsuspend"}));
    story.assert_caught_once(running);
    assert_eq!(story.conclusions(quiet)[1], "success");
}

#[test]
fn removing_the_app_stops_the_work_and_deletes_the_files() {
    let story = Story::begin(&[]);
    let (_, hold) = story.open_and_hold();
    let folder = story.folder.path().join("data/repositories/1");
    assert!(folder.exists());
    story.hub.world().repos[story.repo].is_removed = true;
    tell(&story, "installation_repositories", json!({"action": "removed", "repositories_removed": [{"id": 1}]}));
    story.until("its folder is gone", || (story.server.is_idle() && !folder.exists()).then_some(()));
    assert!(!hold.is_waiting());
}

#[test]
fn an_uninstall_that_was_missed_is_carried_out_and_late_deliveries_bring_nothing_back() {
    let mut story = Story::begin(&[NO_GUARD]);
    let (pull, folder) = (story.open(RIGHT_TAX), story.folder.path().join("data/repositories/1"));
    story.settle();
    story.server.stop(Signal::TERM);
    story.hub.world().repos[story.repo].is_removed = true;
    story.hub.deliver(&story.hub.event(story.repo, "installation", json!({"action": "deleted"})));
    story.restart();
    story.until("its folder is gone", || (story.server.is_idle() && !folder.exists()).then_some(()));

    story.hub.tell(pull, "reopened");
    tell(&story, "push", json!({"ref": "refs/heads/main"}));
    story.settle();
    assert!(!folder.exists());
}

#[test]
fn a_rename_in_the_middle_of_a_review_is_followed() {
    let story = Story::begin(&[]);
    let (pull, hold) = story.open_and_hold();
    story.hub.rename(story.repo, "store");
    hold.release();
    story.assert_caught_once(pull);
    story.hub.push(pull, &[("README.md", "A store.\n")]);
    story.assert_caught_once(pull);
}

#[test]
fn a_late_delivery_under_an_old_name_reaches_its_own_repository_even_if_another_has_that_name() {
    let story = Story::begin(&[NO_GUARD]);
    let (hub, pull) = (&story.hub, story.open(RIGHT_TAX));
    story.settle();
    hub.commit(pull, &[(PRICES, &tax("net * 6 // 5"))]);
    let late = hub.pull_event(pull, "synchronize");
    hub.rename(story.repo, "store");
    let other = hub.create_repo("shop", &[]);
    hub.world().faults.push(("POST", "store/check-runs", Fault::LostAnswer));
    hub.deliver(&late);
    assert_eq!((story.conclusions(pull), story.runs_on(&hub.head(pull)).len()), (UNGUARDED.map(String::from), 3));
    assert!(hub.world().repos[other].check_runs.is_empty() && hub.world().faults.is_empty());
}

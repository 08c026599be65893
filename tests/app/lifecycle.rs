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
    let from_before = story.hub.prepare_pull(story.repo, "dev", &[("NEWS.md", "Old.\n")]);
    story.hub.edit(from_before, |pull| {
        pull["updated_at"] = json!(jiff::Timestamp::now() - jiff::SignedDuration::from_hours(1))
    });
    story.settle();
    let (running, hold) = story.open_and_hold();
    story.hub.world().is_suspended = true;
    tell(&story, "installation", json!({"action": "suspend"}));
    hold.release();
    let has = |counted: &str| story.server.get("/metrics").1.contains(counted);
    let waits = || has(r#"kind="publish",outcome="postponed""#) && has(r#"kind="prove",outcome="postponed""#);
    story.until("the verdict waits", || waits().then_some(()));
    story.hub.commit(quiet, &[("README.md", "A fine shop.\n")]);
    let meanwhile = story.hub.prepare_pull(story.repo, "dev", &[("NEWS.md", "New.\n")]);
    let unknown = story.hub.prepare_pull(story.hub.create_repo("depot", &[NO_GUARD]), "dev", &[]);
    assert!(!has(r#"outcome="failed""#) && !has(r#"outcome="retried""#));

    story.hub.world().is_suspended = false;
    tell(&story, "installation", json!({"action": "unsuspend"}));
    story.assert_caught_once(running);
    assert_eq!(
        [quiet, meanwhile, from_before].map(|pull| story.conclusions(pull)[1].clone()),
        ["success", "success", "none"]
    );
    assert_eq!(story.hub.world().repos[unknown.repo].check_runs.len(), 3);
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

#[test]
fn narrowing_an_installation_deletes_the_copies_of_the_repositories_that_it_lost() {
    let story = Story::with_settings(&[NO_GUARD], &[("SPRAG_MAX_REMOVED_DAYS", "0")]);
    let others = ["depot", "kiosk"].map(|name| story.hub.create_repo(name, &[NO_GUARD]));
    for repo in [story.repo, others[0], others[1]] {
        story.hub.open_pull(repo, &[("README.md", "A shop.\n")]);
    }
    let kept = || {
        story.settle();
        let has_folder = |id: &u8| story.folder.path().join(format!("data/repositories/{id}")).exists();
        let folders: Vec<String> = (1..=3).filter(has_folder).map(|id| id.to_string()).collect();
        assert_eq!(story.sql("SELECT id FROM repositories ORDER BY id"), folders);
        folders
    };
    assert_eq!(kept(), ["1", "2", "3"]);
    for (repo, action, left) in [(others[0], "removed", &["1", "3"][..]), (others[1], "added", &["1"])] {
        story.hub.world().repos[repo].is_removed = true;
        let fields = json!({
            "action": action, "repository_selection": "selected", "repositories_added": [], "repositories_removed": [],
        });
        tell(&story, "installation_repositories", fields);
        assert_eq!(kept(), left);
    }
}

#[test]
fn an_app_that_is_installed_again_has_its_records_and_finishes_its_checks() {
    let story = Story::begin(&crate::story::QUICK);
    story.ask(story.hub.open_issue(story.repo), "maintainer", "/sprag keep test_a_total_includes_tax");
    let (pull, hold) = story.open_and_hold();
    let folder = story.folder.path().join("data/repositories/1");
    story.hub.world().repos[story.repo].is_removed = true;
    tell(&story, "installation", json!({"action": "deleted"}));
    story.until("its folder is gone", || (story.server.is_idle() && !folder.exists()).then_some(()));
    hold.release();

    story.hub.world().repos[story.repo].is_removed = false;
    let repositories = [story.hub.world().describe(story.repo)];
    tell(
        &story,
        "installation",
        json!({"action": "created", "installation": {"id": 71}, "repositories": repositories}),
    );

    assert_eq!(story.conclusions(pull), crate::story::CAUGHT);
    assert_eq!(story.sql("SELECT word FROM curation_rulings"), ["keep"]);
    assert_eq!(story.sql("SELECT id FROM repositories WHERE installation = 71 AND removed_at = 0"), ["1"]);
}

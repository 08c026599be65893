//! What a repository's settings do to a review.

use serde_json::json;

use crate::sample::{PRICES, WRONG_TAX, tax};
use crate::story::{CAUGHT, GREEN, NO_GUARD, QUICK, RIGHT_TAX, SETTINGS, Story};

const SKIPPED: [&str; 3] = ["skipped"; 3];
const CHECKED: [&str; 3] = ["skipped", "success", "success"];

#[test]
fn skipped_pull_requests_leave_no_check_waiting_and_get_no_comment() {
    let skip = format!("{}skip: {{drafts: true, labels: [WIP], authors: [robot], paths: [docs]}}\n", NO_GUARD.1);
    let story = Story::begin(&[(SETTINGS, &skip)]);
    let docs = story.hub.open_pull(story.repo, &[("docs/guide.md", "A guide.\n")]);
    let robots = story.hub.prepare_pull(story.repo, "robot", &[]);
    let pull = story.hub.prepare_pull(story.repo, "dev", &[(PRICES, &tax(RIGHT_TAX))]);
    story.hub.edit(pull, |pull| pull["draft"] = true.into());
    for opened in [robots, pull] {
        story.hub.tell(opened, "opened");
    }
    for skipped in [docs, robots, pull] {
        assert_eq!(story.conclusions(skipped), SKIPPED);
        assert!(story.comments(skipped).is_empty());
    }

    for (action, field, value, expected) in [
        ("ready_for_review", "draft", json!(false), CHECKED),
        ("labeled", "labels", json!([{"name": "wip"}]), SKIPPED),
        ("unlabeled", "labels", json!([]), CHECKED),
    ] {
        story.hub.edit(pull, |pull| pull[field] = value);
        story.hub.tell(pull, action);
        assert_eq!(story.conclusions(pull), expected, "{action}");
    }
}

#[test]
fn the_comment_setting_is_the_bases_and_cannot_be_loosened() {
    let settings = |comment| format!("comment: {comment}\nguard:\n  setup: []\n  mutants: false\n");
    let story = Story::begin(&[(SETTINGS, &settings("on-failure"))]);
    let pull = story.open(RIGHT_TAX);
    assert_eq!(story.conclusions(pull), GREEN);
    assert!(story.comments(pull).is_empty());
    story.hub.push(pull, &[(PRICES, &tax(WRONG_TAX)), (SETTINGS, "comment: never\nstages: []\n")]);
    assert_eq!(story.conclusions(pull)[0], "failure");
    assert!(story.summary(pull).contains("test_a_total_includes_tax"));

    story.hub.git(story.repo).commit("main", &[(SETTINGS, &settings("never"))]);
    let quiet = story.open(WRONG_TAX);
    assert_eq!(story.conclusions(quiet), CAUGHT);
    assert!(story.comments(quiet).is_empty() && story.inline_comments(quiet).is_empty());
}

#[test]
fn a_mistake_in_changed_settings_is_annotated_at_its_line() {
    let story = Story::begin(&[NO_GUARD]);
    let pull = story.hub.open_pull(story.repo, &[(SETTINGS, "guard:\n  rerun: 2\n")]);
    assert_eq!(story.conclusions(pull)[1], "neutral");
    let note = &story.check(pull, "scan")["annotations"][0];
    assert_eq!((&note["path"], &note["start_line"]), (&json!(SETTINGS), &json!(2)));
    assert!(note["message"].as_str().unwrap().contains("reruns") && story.summary(pull).contains("reruns"));
}

#[test]
fn a_base_that_has_never_run_is_not_set_up() {
    let story = Story::begin(&[(SETTINGS, "guard:\n  setup: ['echo There is no database. >&2; exit 1']\n")]);
    let title = |pull| (story.settle(), story.check(pull, "guard")["output"]["title"].clone()).1;
    let attempts = || story.server.log().matches("running the guard").count();
    let first = story.open(RIGHT_TAX);
    assert_eq!((title(first), &*story.conclusions(first)[0]), (json!("not set up"), "neutral"));
    insta::assert_snapshot!(story.report(first, "guard"));

    let second = story.open(WRONG_TAX);
    assert_eq!((title(second), attempts()), (json!("not set up"), 2));
    story.ask(second, "maintainer", "/sprag guard");
    assert_eq!((title(second), attempts()), (json!("not set up"), 3));

    // A push to the default branch shows that the guard works here. After that, a base that cannot run needs action.
    let git = story.hub.git(story.repo);
    git.commit("main", &[(SETTINGS, "guard:\n  setup: []\n")]);
    story.hub.deliver(&story.hub.event(story.repo, "push", json!({"ref": "refs/heads/main"})));
    story.settle();
    git.commit("main", &[(SETTINGS, "guard:\n  setup: ['exit 1']\n")]);
    assert_eq!(story.conclusions(story.open(RIGHT_TAX))[0], "action_required");
}

#[test]
fn after_an_outage_each_pull_request_is_tested_and_so_are_those_that_were_not() {
    let story = Story::begin(&QUICK);
    let registry = story.folder.path().join("mount/registry");
    let settings = QUICK[0].1.replace("setup: []", &format!("setup: ['test -e {}']", registry.display()));
    story.hub.git(story.repo).commit("main", &[(SETTINGS, &settings)]);
    let during = story.open(WRONG_TAX);
    assert_eq!(story.conclusions(during)[0], "neutral");

    std::fs::write(registry, "").unwrap();
    let after = story.open("net");

    assert_eq!([after, during].map(|pull| story.conclusions(pull)), [CAUGHT; 2]);
}

#[test]
fn tests_are_judged_although_the_type_checker_cannot_run() {
    let story = Story::begin(&[QUICK[0], QUICK[1], ("mypy.ini", "[mypy]\nplugins = no_such_plugin\n")]);
    let harmless = story.open(RIGHT_TAX);
    assert_eq!(story.conclusions(harmless)[0], "action_required");
    assert!(story.report(harmless, "guard").contains("mypy"));
    assert_eq!(story.conclusions(story.open(WRONG_TAX)), CAUGHT);
}

//! After a passing guard, surviving mutants become advice on its check.

use serde_json::Value;

use crate::hub::Pull;
use crate::proofs::{QUICK_RUNNER, QUICK_SETTINGS};
use crate::story::{SETTINGS, Story};

const FARES: &str = "shop/fares.py";
const FARE: &str = "def fare(age):\n    if age < 16:\n        return 5\n    return 10\n";
const TEST: (&str, &str) = (
    "tests/test_fares.py",
    "from shop.fares import fare\n\ndef test_fare():\n    assert (fare(7), fare(40)) == (5, 10)\n",
);
const SENTENCE: &str = "No test fails if `age < 16` becomes `age <= 16`.";

fn notices(story: &Story, pull: Pull) -> Vec<Value> {
    let mut annotations = story.check(pull, "guard")["annotations"].as_array().unwrap().clone();
    annotations.retain(|note| note["title"] == "Surviving mutant");
    annotations
}

#[test]
fn survivors_are_at_most_seven_notices_and_one_line() {
    let settings = QUICK_SETTINGS.replace("mutants: false, ", "");
    let story = Story::begin(&[(SETTINGS, &settings), QUICK_RUNNER]);
    let unchecked = FARE.replace("    return 10", &format!("{}    return 10", "    str(age)\n".repeat(7)));

    let pull = story.hub.open_pull(story.repo, &[(FARES, &unchecked), TEST]);

    assert_eq!(story.conclusions(pull)[0], "success");
    let notices = notices(&story, pull);
    assert_eq!(notices.len(), 7, "{}", story.report(pull, "guard"));
    let first = ["annotation_level", "path", "start_line", "message"].map(|field| notices[0][field].clone());
    assert_eq!(first, [Value::from("notice"), FARES.into(), 2.into(), SENTENCE.into()]);
    let summary = story.summary(pull);
    let lines: Vec<&str> = summary.lines().filter(|line| line.contains("No test fails")).collect();
    assert_eq!(lines, [format!("8 mutants survived, such as this one. `{FARES}:2`: {SENTENCE}")]);
    assert!(story.inline_comments(pull).is_empty());
}

#[test]
fn with_the_setting_off_they_are_tried_only_on_request_and_never_for_a_stranger() {
    let story = Story::begin(&[(SETTINGS, QUICK_SETTINGS), QUICK_RUNNER]);
    let pull = story.hub.open_pull(story.repo, &[(FARES, FARE), TEST]);
    story.settle();
    assert!(notices(&story, pull).is_empty());

    for _ in 0..2 {
        assert!(story.ask(pull, "maintainer", "/sprag mutants").contains(SENTENCE));
        assert_eq!(notices(&story, pull).len(), 1);
    }

    let fork = story.hub.prepare_pull(story.repo, "stranger", &[(FARES, FARE)]);
    assert!(story.ask(fork, "maintainer", "/sprag mutants").contains("comes from a fork"));
}

#[test]
fn mutants_yield_to_a_guard_and_resume_afterwards() {
    let settings = QUICK_SETTINGS.replace("mutants: false, ", "");
    let story = Story::with_settings(&[(SETTINGS, &settings), QUICK_RUNNER], &[("SPRAG_WORKERS", "1")]);
    // The test is slow only when it fails, so the guards are quick and the mutants are not.
    let slow_test = TEST.1.replace("(5, 10)", "(5, 10), __import__('time').sleep(1.5)");
    let slow = story.hub.open_pull(story.repo, &[(FARES, FARE), (TEST.0, &slow_test)]);
    story.until("the verdict comes first", || (story.check(slow, "guard")["conclusion"] == "success").then_some(()));

    story.hub.open_pull(story.repo, &[("tests/test_other.py", "def test_other():\n    assert 1\n")]);

    story.settle();
    assert_eq!(notices(&story, slow).len(), 1);
    let log = story.server.log();
    assert!(log.lines().any(|line| line.contains("mutate") && line.contains("stopped")), "{log}");
}

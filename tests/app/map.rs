use serde_json::json;

use crate::story::{GREEN, Hold, RIGHT_TAX, Story};

#[test]
fn a_push_to_the_default_branch_builds_the_map_that_the_next_scan_uses() {
    let story = Story::begin(&[]);
    story.hub.deliver(&story.hub.event(story.repo, "push", json!({"ref": "refs/heads/main"})));
    story.settle();

    let pull = story.open(RIGHT_TAX);
    story.settle();
    let scan = story.report(pull, "scan");
    assert!(scan.contains("it ran "), "{scan}");
}

#[test]
fn a_map_yields_to_a_guard_between_two_packages() {
    let story = Story::begin(&[]);
    let ((), hold) = story.hold(|test| {
        // Only the map's test run is paused.
        let test = test.replace("assert ", "assert 'coverage' not in __import__('sys').modules or ");
        let second = [("tools/pytest.ini", "[pytest]\n"), ("tools/test_tools.py", "def test_tools(): pass\n")];
        story.hub.git(story.repo).commit("main", &[&[(Hold::TEST, &*test)], &second[..]].concat());
        story.hub.deliver(&story.hub.event(story.repo, "push", json!({"ref": "refs/heads/main"})));
    });
    let pull = story.open(RIGHT_TAX);
    story.until("the scan ends", || (story.check(pull, "scan")["status"] == "completed").then_some(()));
    // A guard counts as waiting after two seconds.
    std::thread::sleep(std::time::Duration::from_secs(3));
    hold.release();

    assert_eq!(story.conclusions(pull), GREEN);
    assert!(story.server.log().contains("stopped for a waiting guard"), "{}", story.server.log());
    let later = story.open("net * 12 // 10");
    story.settle();
    assert!(story.report(later, "scan").contains("it ran "));
}

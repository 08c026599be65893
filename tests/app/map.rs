use serde_json::json;

use crate::story::{RIGHT_TAX, Story};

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

//! The first failure is published while the suite still runs, and no tree is run twice.

use crate::sample::WRONG_TAX;
use crate::story::{CAUGHT, Hold, QUICK, Story};

#[test]
fn a_regression_is_on_its_line_before_the_suite_has_ended() {
    let story = Story::begin(&[]);
    let (pull, hold) = story.hold(|test| {
        // It waits only on the head, runs before the test that fails there, and depends on the changed file too.
        let test = test.replace("assert os", "assert '102' not in open('shop/prices.py').read() or os");
        story.hub.git(story.repo).commit("main", &[(Hold::TEST, &test)]);
        story.open(WRONG_TAX)
    });

    story.until("the line has its comment", || story.inline_comments(pull).pop());

    assert!(story.summary(pull).contains("test_a_total_includes_tax"));
    assert_eq!(story.check(pull, "guard")["status"], "in_progress");
    hold.release();
    story.assert_caught_once(pull);
}

#[test]
fn a_reworded_commit_takes_the_verdict_of_its_tree_until_a_rerun_is_asked_for() {
    let story = Story::begin(&QUICK);
    let pull = story.open(WRONG_TAX);
    assert_eq!(story.conclusions(pull), CAUGHT);
    let reuse = format!("These are the results of `{:.7}`", story.hub.head(pull));

    story.hub.push(pull, &[]);

    assert_eq!(story.conclusions(pull), CAUGHT);
    assert!(story.report(pull, "guard").contains(&reuse), "{}", story.report(pull, "guard"));
    story.ask(pull, "maintainer", "/sprag guard");
    assert!(!story.report(pull, "guard").contains(&reuse), "{}", story.report(pull, "guard"));
}

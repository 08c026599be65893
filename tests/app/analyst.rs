//! The analyst on GitHub.

use serde_json::json;

use crate::sample::{PRICES, WRONG_TAX, tax};
use crate::story::{RIGHT_TAX, SETTINGS, Story};

const TEST: &str = "test_a_total_includes_tax";

#[test]
fn commands_explain_a_break_and_run_no_strangers_code() {
    let story = Story::begin(&[]);
    let pull = story.open(WRONG_TAX);
    story.assert_caught_once(pull);

    let culprit = format!("`{:.7}`", story.hub.head(pull));
    assert!(
        story.ask(pull, "maintainer", &format!("/sprag bisect {TEST}")).starts_with(&format!("**Found**: {culprit}"))
    );
    assert!(story.ask(pull, "maintainer", "/sprag bisect test_nothing").contains("names no test"));
    let analysis = story.ask(pull, "maintainer", "/sprag analyze");
    assert!(analysis.contains("REG-001") && analysis.contains(&culprit), "{analysis}");
    assert!(story.ask(pull, "maintainer", "/sprag risk").contains("is at risk"));

    let fork = story.hub.prepare_pull(story.repo, "stranger", &[(PRICES, &tax(WRONG_TAX))]);
    assert!(story.ask(fork, "maintainer", "/sprag analyze").contains("comes from a fork"));
}

#[test]
fn a_break_of_the_default_branch_is_told_once_to_the_pull_request_that_brought_it() {
    let story = Story::begin(&[(SETTINGS, "guard: {setup: [], reruns: 1}\n")]);
    let git = story.hub.git(story.repo);
    let pushed = || {
        story.hub.deliver(&story.hub.event(story.repo, "push", json!({"ref": "refs/heads/main"})));
        story.settle();
    };
    pushed();
    let pull = story.hub.prepare_pull(story.repo, "dev", &[(PRICES, &tax(WRONG_TAX))]);
    git.run(&["update-ref", "refs/heads/main", &story.hub.head(pull)]);
    story.hub.edit(pull, |pull| (pull["state"], pull["merged_at"]) = (json!("closed"), json!("2026-01-01T00:00:00Z")));
    git.commit("main", &[("NEWS.md", "News\n")]);
    pushed();
    git.commit("main", &[("NEWS.md", "More news\n")]);
    pushed();

    let comments = story.comments(pull);
    assert!(comments.len() == 1 && comments[0].contains(TEST) && comments[0].contains("Verified fix"), "{comments:#?}");
    git.commit("main", &[(PRICES, &tax(RIGHT_TAX))]);
    pushed();
    assert_eq!(story.comments(pull), comments);
}

//! A push to the base branch can change what a pull request is judged against.

use crate::hub::Pull;
use crate::proofs::QUICK_SETTINGS;
use crate::sample::{PRICES, WRONG_TAX, tax};
use crate::story::{CAUGHT, GREEN, QUICK, SETTINGS, Story};

/// Commits on top of `start`, and makes that the branch's tip.
fn push(story: &Story, branch: &str, start: &str, file: (&str, &str)) {
    let git = story.hub.git(story.repo);
    git.run(&["checkout", "-q", "-B", "scratch", start]);
    story.hub.deliver(&story.hub.move_branch(story.repo, branch, &git.commit("scratch", &[file])));
    story.settle();
}

fn runs(story: &Story, pull: Pull) -> usize {
    story.runs_on(&story.hub.head(pull)).len()
}

#[test]
fn a_verdict_follows_the_merge_base_of_any_branch_and_no_other_push() {
    let story = Story::begin(&QUICK);
    let git = story.hub.git(story.repo);
    let pull = story.hub.prepare_pull(story.repo, "dev", &[(PRICES, &tax(WRONG_TAX))]);
    let broken = story.hub.head(pull);
    git.run(&["branch", "stable", &broken]);
    story.hub.commit(pull, &[("README.md", "A shop.\n")]);
    story.hub.edit(pull, |pull| pull["base"]["ref"] = "stable".into());
    story.hub.tell(pull, "opened");
    assert_eq!(story.conclusions(pull), GREEN);

    push(&story, "stable", "stable", ("NEWS.md", "News.\n"));
    assert_eq!(runs(&story, pull), 3);

    // The break is now the pull request's own.
    push(&story, "stable", "main", ("NEWS.md", "Other news.\n"));
    assert_eq!(story.conclusions(pull), CAUGHT);

    // An ordinary push takes the break in, as when the pull request below it in a stack is merged.
    git.run(&["checkout", "-q", "-B", "scratch", "stable"]);
    git.run(&["merge", "-q", "--no-edit", &broken]);
    story.hub.deliver(&story.hub.move_branch(story.repo, "stable", "scratch"));
    assert_eq!(story.conclusions(pull), GREEN);
    assert!(story.inline_comments(pull).is_empty());
}

#[test]
fn new_settings_on_the_base_are_applied_to_its_open_pull_requests() {
    let story = Story::begin(&QUICK);
    let pull = story.open(WRONG_TAX);
    assert_eq!(story.conclusions(pull), CAUGHT);
    push(&story, "main", "main", (SETTINGS, &format!("{QUICK_SETTINGS}scope: {{block_on_gaps: true}}\n")));
    assert_eq!(story.conclusions(pull), ["failure", "success", "failure"]);
}

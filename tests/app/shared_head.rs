//! Several pull requests with one head. GitHub counts only the commit's newest check of each name.

use crate::hub::Pull;
use crate::proofs::{QUICK_RUNNER, QUICK_SETTINGS};
use crate::sample::WRONG_TAX;
use crate::story::{CAUGHT, GREEN, SETTINGS, Story};

/// A pull request that breaks `main`. The branch `staging` has that break already.
fn begin() -> (Story, Pull) {
    let story = Story::begin(&[(SETTINGS, &format!("{QUICK_SETTINGS}skip: {{drafts: true}}\n")), QUICK_RUNNER]);
    let pull = story.hub.prepare_pull(story.repo, "dev", &[(crate::sample::PRICES, &crate::sample::tax(WRONG_TAX))]);
    story.hub.git(story.repo).run(&["branch", "staging", &story.hub.head(pull)]);
    story.hub.commit(pull, &[("README.md", "A shop.\n")]);
    (story, pull)
}

fn guard_conclusions(story: &Story, pull: Pull) -> Vec<String> {
    story.settle();
    let runs = story.runs_on(&story.hub.head(pull)).into_iter().filter(|run| run["name"] == "sprag / guard");
    runs.map(|run| run["conclusion"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn neither_a_draft_nor_another_base_hides_a_failure_until_that_is_closed() {
    let (story, pull) = begin();
    story.hub.tell(pull, "opened");
    story.settle();
    let [draft, staged] = [(); 2].map(|()| story.hub.prepare_pull_with_same_head(pull, "staging"));
    story.hub.edit(draft, |pull| pull["draft"] = true.into());
    story.hub.tell(draft, "opened");
    story.hub.tell(staged, "opened");

    assert_eq!(guard_conclusions(&story, pull), ["failure"], "nothing else is shown even for a moment");
    assert_eq!(story.conclusions(pull), CAUGHT);
    let note = "`sprag / guard` shows the result of pull request 1";
    assert!(story.summary(staged).contains(note) && !story.summary(pull).contains("shows the result of"));

    story.hub.close(pull);
    assert_eq!(story.conclusions(staged), GREEN);
    assert!(!story.summary(staged).contains(note));
    story.hub.close(staged);
    assert_eq!(story.conclusions(draft), ["skipped"; 3]);
}

#[test]
fn a_later_failure_outranks_an_earlier_success_until_its_head_moves_on() {
    let (story, pull) = begin();
    let staged = story.hub.prepare_pull_with_same_head(pull, "staging");
    story.hub.tell(staged, "opened");
    story.settle();
    story.hub.tell(pull, "opened");
    assert_eq!(guard_conclusions(&story, staged), ["success", "failure"]);

    story.hub.push(pull, &[("README.md", "A fine shop.\n")]);
    assert_eq!(guard_conclusions(&story, staged), ["success", "failure", "success"]);
    assert_eq!(story.conclusions(pull), CAUGHT);
}

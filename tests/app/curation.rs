//! `/sprag curate`: Sprag proposes once, on a branch of its own, and people decide.

use serde_json::Value;

use crate::hub::{Fault, Pull};
use crate::story::{SETTINGS, Story};

const BRANCH: &str = "sprag/curate-duplicate";
const FILE: &str = "tests/test_twins.py";
const FIRST: &str = "from shop import prices\n\n\ndef test_named():\n    assert prices.__name__\n";

fn begin() -> (Story, Pull) {
    let twins = format!("{FIRST}\n\ndef test_named_again():\n    assert prices.__name__\n");
    let story = Story::begin(&[(FILE, &twins), (SETTINGS, "guard:\n  setup: []\n")]);
    let issue = story.hub.open_issue(story.repo);
    (story, issue)
}

fn pulls(story: &Story) -> Vec<Value> {
    story.hub.world().repos[story.repo].threads.iter().filter_map(|thread| thread.pull.clone()).collect()
}

#[test]
fn a_proposal_is_made_once_follows_the_base_and_is_withdrawn_when_its_test_is_kept() {
    let (story, issue) = begin();
    let git = story.hub.git(story.repo);
    story.hub.world().faults.push(("POST", "/pulls", Fault::LostAnswer));

    assert!(story.ask(issue, "maintainer", "/sprag curate").contains("#2: Remove 1 duplicate test"));
    assert_eq!(git.run(&["diff", "--name-only", "main", BRANCH]), FILE);
    assert_eq!(git.run(&["show", &format!("{BRANCH}:{FILE}")]), FIRST.trim());
    assert!(pulls(&story)[0]["body"].as_str().unwrap().contains("- [ ] `test_named_again`"));

    let moved = git.commit("main", &[("README.md", "A shop.\n")]);
    story.ask(issue, "maintainer", "/sprag curate");
    assert_eq!((git.run(&["rev-parse", &format!("{BRANCH}^")]), pulls(&story).len()), (moved, 1));

    assert!(story.ask(issue, "stranger", "/sprag keep test_named_again").contains("needs write access"));
    assert!(story.ask(issue, "maintainer", "/sprag keep test_nameless").contains("has no test called"));
    let answer = story.ask(issue, "maintainer", "/sprag keep test_named_again");
    assert!(answer.contains("#2 is closed") && answer.contains("asked to keep it"), "{answer}");
    assert_eq!(pulls(&story)[0]["state"], "closed");
}

#[test]
fn rules_a_persons_commit_and_a_closed_proposal_are_respected() {
    let (story, issue) = begin();
    let git = story.hub.git(story.repo);
    story.hub.world().repos[story.repo].ruled.push("sprag/".into());
    let answer = story.ask(issue, "maintainer", "/sprag curate");
    assert!(answer.contains("the rule `update`") && answer.contains("-def test_named_again"), "{answer}");
    assert!(pulls(&story).is_empty());

    story.hub.world().repos[story.repo].ruled.clear();
    story.ask(issue, "maintainer", "/sprag curate");
    let theirs = git.commit(BRANCH, &[("NOTES.md", "Checked.\n")]);
    assert!(story.ask(issue, "maintainer", "/sprag curate").contains("a person has committed"));
    assert_eq!(git.run(&["rev-parse", BRANCH]), theirs);

    story.hub.edit(Pull { number: 2, ..issue }, |pull| pull["state"] = "closed".into());
    assert!(story.ask(issue, "maintainer", "/sprag curate").contains("closed unmerged"));
    assert_eq!(pulls(&story).len(), 1);
    let refusal = story.ask(issue, "maintainer", "/sprag curate quarterly");
    assert!(refusal.contains("0 days on record") && refusal.contains("`/sprag curate`"), "{refusal}");
}

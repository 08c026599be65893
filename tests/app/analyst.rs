//! The analyst on GitHub.

use serde_json::{Value, json};

use crate::hub::Pull;
use crate::proofs::{QUICK_RUNNER, QUICK_SETTINGS};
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

    let issue = story.hub.open_issue(story.repo);
    assert!(story.ask(issue, "maintainer", "/sprag analyze").contains("no release to start from"));
    story.hub.release(story.repo, "v1");
    story.hub.git(story.repo).run(&["update-ref", "refs/heads/main", &story.hub.head(pull)]);
    assert!(story.ask(issue, "maintainer", &format!("/sprag bisect {TEST}")).contains(&culprit));
    assert!(story.ask(issue, "maintainer", &format!("/sprag bisect {TEST} main..v1")).contains("Swap them"));
    assert!(story.ask(issue, "maintainer", &format!("/sprag bisect {TEST} v9..main")).contains("`v9` was not found"));

    let fork = story.hub.prepare_pull(story.repo, "stranger", &[(PRICES, &tax(WRONG_TAX))]);
    assert!(story.ask(fork, "maintainer", "/sprag analyze").contains("comes from a fork"));
}

const BRANCH: &str = "sprag/register";
const ENTRY: &str = ".sprag/regressions/REG-001.yaml";

/// A shop with a quick runner, whose default branch has been seen once.
fn watched(register: &str) -> Story {
    let story = Story::begin(&[(SETTINGS, &format!("{QUICK_SETTINGS}register: {register}\n")), QUICK_RUNNER]);
    pushed(&story);
    story
}

fn pushed(story: &Story) {
    story.hub.deliver(&story.hub.event(story.repo, "push", json!({"ref": "refs/heads/main"})));
    story.settle();
}

fn push(story: &Story, file: &str, text: &str) -> String {
    let commit = story.hub.git(story.repo).commit("main", &[(file, text)]);
    pushed(story);
    commit
}

fn merge(story: &Story, pull: Pull, head: &str) {
    story.hub.git(story.repo).run(&["update-ref", "refs/heads/main", head]);
    story.hub.edit(pull, |pull| (pull["state"], pull["merged_at"]) = (json!("closed"), json!("2026-01-01T00:00:00Z")));
}

/// Merges a pull request with this tax, and one more commit.
fn merge_tax(story: &Story, expression: &str) -> Pull {
    let pull = story.hub.prepare_pull(story.repo, "dev", &[(PRICES, &tax(expression))]);
    merge(story, pull, &story.hub.head(pull));
    push(story, "NEWS.md", expression);
    pull
}

fn proposals(story: &Story) -> Vec<(Pull, Value)> {
    let world = story.hub.world();
    let pulls = world.repos[story.repo].threads.iter().filter_map(|thread| thread.pull.clone());
    let own = pulls.filter(|pull| pull["head"]["ref"] == BRANCH);
    own.map(|pull| (Pull { repo: story.repo, number: pull["number"].as_u64().unwrap() as usize }, pull)).collect()
}

#[test]
fn a_break_of_the_default_branch_is_told_once_to_the_pull_request_that_brought_it() {
    let story = watched("{}");
    let pull = merge_tax(&story, WRONG_TAX);
    push(&story, "NEWS.md", "More news\n");

    let comments = story.comments(pull);
    insta::assert_snapshot!("default_branch", comments.join("=====\n"));
    push(&story, PRICES, &tax(RIGHT_TAX));
    assert_eq!((story.comments(pull), proposals(&story).len()), (comments, 0));
}

#[test]
fn an_entry_is_proposed_and_then_its_resolution() {
    let story = watched("{propose: true}");
    let (git, pull) = (story.hub.git(story.repo), merge_tax(&story, WRONG_TAX));
    let [(proposal, text)] = &proposals(&story)[..] else { panic!("one proposal: {}", story.server.log()) };
    insta::assert_snapshot!(
        "register",
        format!("{}\n{}", text["title"], text["body"].as_str().unwrap().split_once('\n').unwrap().1)
    );
    assert!(story.comments(pull)[0].ends_with(&format!("#{} adds this to the register.\n", proposal.number)));
    assert_eq!(git.run(&["diff", "--name-only", "main", BRANCH]), ENTRY);
    let (proposed, entry) = (git.run(&["rev-parse", BRANCH]), git.run(&["show", &format!("{BRANCH}:{ENTRY}")]));
    assert!(entry.contains("status: open") && entry.contains(&format!("pr: {}", pull.number)), "{entry}");

    let moved = push(&story, "NEWS.md", "More news\n");
    assert_eq!(git.run(&["rev-parse", BRANCH]), proposed, "a push alone is no reason to start its CI again");

    merge(&story, *proposal, &moved);
    push(&story, ENTRY, &format!("# Seen by a customer.\n{entry}\n"));
    assert_eq!(proposals(&story).len(), 1);
    let fix = push(&story, PRICES, &tax(RIGHT_TAX));
    let entry = git.run(&["show", &format!("{BRANCH}:{ENTRY}")]);
    assert!(["# Seen by a customer.", "status: resolved", &fix].iter().all(|part| entry.contains(part)), "{entry}");
    assert_eq!(proposals(&story)[1].1["title"], "Update REG-001 in the register of regressions");
}

#[test]
fn a_rule_is_named_and_a_declined_entry_is_not_proposed_again() {
    let story = watched("{propose: true, path: docs/regressions}");
    story.hub.world().repos[story.repo].ruled.push("sprag/".into());
    let notice = story.comments(merge_tax(&story, WRONG_TAX)).remove(0);
    assert!(notice.contains("the rule `update`") && notice.contains("id: REG-001"), "{notice}");

    story.hub.world().repos[story.repo].ruled.clear();
    pushed(&story);
    story.hub.edit(proposals(&story)[0].0, |pull| pull["state"] = "closed".into());
    push(&story, PRICES, &tax(RIGHT_TAX));
    assert_eq!(proposals(&story).len(), 1);

    merge_tax(&story, "net");
    let files = story.hub.git(story.repo).run(&["diff", "--name-only", "main", BRANCH]);
    assert_eq!((proposals(&story).len(), &*files), (2, "docs/regressions/REG-002.yaml"));
}

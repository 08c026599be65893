//! Slash commands, and who may give them.

use serde_json::json;

use crate::sample::{PRICES, WRONG_TAX, tax};
use crate::story::{CAUGHT, GREEN, NO_GUARD, RIGHT_TAX, Story};

#[test]
fn mistakes_get_the_usage_and_refusals_their_reason() {
    let story = Story::begin(&[NO_GUARD]);
    let (issue, pull) = (story.hub.open_issue(story.repo), story.hub.prepare_pull(story.repo, "dev", &[]));
    let conversation = [
        (issue, "stranger", "/Sprag HELP"),
        (issue, "stranger", "> /sprag help"),
        (pull, "stranger", "/sprag review"),
        (issue, "maintainer", "/sprag review"),
        (pull, "maintainer", "/sprag guard now"),
        (pull, "maintainer", "/sprag accept test_a_total_includes_tax"),
        (pull, "maintainer", "/sprag accept test_a_total_includes_tax It is meant"),
        (issue, "maintainer", "/sprag scope"),
        (issue, "maintainer", "/sprag scope v9..main"),
        (issue, "maintainer", "/sprag scope $(id)"),
        (issue, "maintainer", "/sprag @everyone"),
    ];
    let said =
        conversation.map(|(on, user, command)| format!("== {user}: {command}\n{}", story.ask(on, user, command)));
    insta::assert_snapshot!(said.concat());
    assert!(story.runs_on(&story.hub.head(pull)).is_empty());
    assert_eq!(story.hub.world().calls.iter().filter(|call| call.ends_with("/reactions")).count(), said.len() - 1);

    assert_eq!(story.ask(pull, "maintainer", "/sprag review"), "", "the summary is the answer");
    assert!(story.summary(pull).contains(&story.hub.head(pull)[..7]));
}

#[test]
fn scope_starts_at_the_last_release_or_where_it_is_told() {
    let story = Story::begin(&[]);
    let (git, issue) = (story.hub.git(story.repo), story.hub.open_issue(story.repo));
    story.hub.release(story.repo, "v1");
    let taxed = git.commit("main", &[(PRICES, &tax(RIGHT_TAX))]);
    git.commit("main", &[("README.md", "A shop.\n")]);
    for (range, touches_tax) in [("", true), ("v1..HEAD~1", true), (&taxed[..8], false), ("main~1..main", false)] {
        let answer = story.ask(issue, "maintainer", &format!("/sprag scope {range}"));
        assert!(answer.contains("Ship-ready"), "{answer}");
        assert_eq!(answer.contains("test_a_total_includes_tax"), touches_tax, "{answer}");
    }
}

#[test]
fn a_fork_runs_only_at_a_head_that_a_maintainer_has_seen() {
    let story = Story::begin(&[]);
    let pull = story.hub.prepare_pull(story.repo, "stranger", &[(PRICES, &tax(RIGHT_TAX))]);
    let waiting = ["action_required", "success", "success"];
    story.hub.tell(pull, "opened");
    assert_eq!(story.conclusions(pull), waiting);
    insta::assert_snapshot!(story.summary(pull));
    let first_run = story.check(pull, "guard");
    story.hub.press(story.repo, &first_run, "stranger");
    assert_eq!(story.conclusions(pull), waiting);

    // The author pushes after the maintainer comments, but before that webhook is delivered.
    let overtaken = story.hub.prepare_comment(pull, "maintainer", "/sprag guard");
    story.hub.push(pull, &[(PRICES, &tax(WRONG_TAX))]);
    story.settle();
    story.hub.deliver(&overtaken);
    story.hub.press(story.repo, &first_run, "maintainer");
    assert_eq!(story.conclusions(pull), waiting);
    assert!(story.comments(pull).last().unwrap().contains("had not reported on it"));

    story.ask(pull, "maintainer", "/sprag guard");
    assert_eq!(story.conclusions(pull), CAUGHT);
    story.hub.push(pull, &[(PRICES, &tax(RIGHT_TAX))]);
    assert_eq!(story.conclusions(pull), waiting);
    story.hub.press(story.repo, &story.check(pull, "guard"), "maintainer");
    assert_eq!(story.conclusions(pull), GREEN);
}

#[test]
fn an_accepted_break_holds_for_its_head_and_its_merge_group_only() {
    let story = Story::begin(&[]);
    let pull = story.open(WRONG_TAX);
    story.settle();
    assert!(story.ask(pull, "maintainer", "/sprag accept test_other Because").contains("test_a_total_includes_tax"));
    assert!(
        story.ask(pull, "maintainer", "/sprag accept test_a_total_includes_tax The law changed").contains("accepted")
    );
    assert_eq!(story.conclusions(pull), GREEN);
    for text in [story.summary(pull), story.report(pull, "guard")] {
        assert!(text.contains("maintainer") && text.contains("The law changed"), "{text}");
    }
    assert!(story.inline_comments(pull).is_empty());

    let git = story.hub.git(story.repo);
    let enqueue = |number: usize| {
        let base = git.run(&["rev-parse", "main"]);
        let branch = format!("gh-readonly-queue/main/pr-{number}-{base}");
        let head = git.commit(&branch, &[(PRICES, &tax(WRONG_TAX)), ("README.md", &branch)]);
        let group = json!({"head_sha": head, "head_ref": format!("refs/heads/{branch}"), "base_sha": base, "base_ref": "refs/heads/main"});
        story.hub.deliver(&story.hub.event(
            story.repo,
            "merge_group",
            json!({"action": "checks_requested", "merge_group": group}),
        ));
        story.settle();
        let mut runs = story.runs_on(&head);
        runs.sort_by_key(|run| run["name"].to_string());
        runs.iter().map(|run| run["conclusion"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(enqueue(pull.number), GREEN);
    assert_eq!(enqueue(pull.number + 1), CAUGHT);

    story.hub.push(pull, &[("README.md", "A shop.\n")]);
    assert_eq!(story.conclusions(pull), CAUGHT);
}

#[test]
fn a_muted_pull_request_gets_checks_only() {
    let story = Story::begin(&[]);
    let pull = story.hub.prepare_pull(story.repo, "dev", &[(PRICES, &tax(WRONG_TAX))]);
    assert!(story.ask(pull, "maintainer", "/sprag mute").starts_with("Muted"));
    story.hub.tell(pull, "opened");
    assert_eq!(story.conclusions(pull), CAUGHT);
    assert_eq!((story.comments(pull).len(), story.inline_comments(pull).len()), (1, 0));

    story.ask(pull, "maintainer", "/sprag unmute");
    assert!(story.summary(pull).contains("test_a_total_includes_tax"));
    assert_eq!(story.inline_comments(pull).len(), 1);
}

#[test]
fn an_accepted_failure_no_longer_blocks_the_scope() {
    let (_, own) = crate::sample::SHOP[0];
    let story = Story::begin(&[(crate::story::SETTINGS, &format!("{own}scope:\n  block_on_gaps: true\n"))]);
    let pull = story.open(WRONG_TAX);
    assert_eq!(story.conclusions(pull), ["failure", "success", "failure"]);

    story.ask(pull, "maintainer", "/sprag accept test_a_total_includes_tax The law changed");

    assert_eq!(story.conclusions(pull), GREEN);
}

#[test]
fn a_merge_group_that_is_destroyed_stops_its_guard() {
    let story = Story::begin(&[]);
    let deliver = |action: &str, group: &serde_json::Value| {
        story.hub.deliver(&story.hub.event(story.repo, "merge_group", json!({"action": action, "merge_group": group})));
    };
    let (group, hold) = story.hold(|test| {
        let (git, branch) = (story.hub.git(story.repo), "gh-readonly-queue/main/pr-1-first");
        let (base, head) = (git.run(&["rev-parse", "main"]), git.commit(branch, &[(crate::story::Hold::TEST, test)]));
        let group = json!({"head_sha": head, "head_ref": format!("refs/heads/{branch}"), "base_sha": base, "base_ref": "refs/heads/main"});
        deliver("checks_requested", &group);
        group
    });

    deliver("destroyed", &group);

    story.until("the tests are stopped", || (!hold.is_waiting()).then_some(()));
    story.settle();
}

#[test]
fn code_runs_unasked_by_who_owns_the_fork_and_not_by_who_opened_the_pull_request() {
    let story = Story::begin(&crate::story::QUICK);
    for (author, owner, kind, guard) in [
        ("maintainer", "stranger", "User", "action_required"),
        ("maintainer", "dev", "Organization", "action_required"),
        ("stranger", "maintainer", "User", "success"),
    ] {
        let pull = story.hub.prepare_pull(story.repo, author, &[("README.md", owner)]);
        story.hub.edit(pull, |pull| pull["head"]["repo"]["owner"] = json!({"login": owner, "type": kind}));
        story.hub.tell(pull, "opened");
        assert_eq!(story.conclusions(pull)[0], guard, "{owner}");
        if guard != "success" {
            assert!(story.ask(pull, "maintainer", "/sprag analyze").contains("comes from a fork"));
        }
    }
}

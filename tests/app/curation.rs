//! `/sprag curate`: Sprag proposes once, on a branch of its own, and people decide.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::hub::{Fault, Pull};
use crate::story::{GREEN, Hold, RIGHT_TAX, SETTINGS, Story};

const BRANCH: &str = "sprag/curate-duplicate";
const FILE: &str = "tests/test_twins.py";
const FIRST: &str = "from shop import prices\n\n\ndef test_named():\n    assert prices.__name__\n";

fn begin() -> (Story, Pull) {
    let twins = format!("{FIRST}\n\ndef test_named_again():\n    assert prices.__name__\n");
    let story = Story::with_settings(
        &[(FILE, &twins), (SETTINGS, "guard:\n  setup: []\n  mutants: false\n")],
        &[("SPRAG_WORKERS", "1")],
    );
    let issue = story.hub.open_issue(story.repo);
    (story, issue)
}

/// Requests a pass, and returns the commit on which its first test run is paused.
fn ask_and_hold(story: &Story, issue: Pull) -> (String, Hold) {
    story.hold(|test| {
        let commit = story.hub.git(story.repo).commit("main", &[(Hold::TEST, test)]);
        story.hub.comment(issue, "maintainer", "/sprag curate");
        commit
    })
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
    story.hub.world().repos[story.repo].content_rules = vec!["max_file_size", "invented_next_year"];
    assert!(story.ask(issue, "maintainer", "/sprag curate").contains("with the rule `invented_next_year`"));
    story.hub.world().repos[story.repo].content_rules = vec!["max_file_size", "file_path_restriction"];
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

#[test]
fn a_pass_yields_to_a_guard_resumes_and_answers_all_who_asked() {
    let (story, issue) = begin();
    let (git, (begun, hold)) = (story.hub.git(story.repo), ask_and_hold(&story, issue));
    let [again, other] = ["/sprag curate quarterly", "/sprag curate"].map(|command| {
        let issue = story.hub.open_issue(story.repo);
        story.hub.comment(issue, "maintainer", command);
        issue
    });
    let tip = git.commit("main", &[("tests/test_new.py", "def test_new():\n    assert len('a')\n")]);
    let pull = story.open(RIGHT_TAX);
    story.until("the guard waits", || story.check(pull, "scan").get("conclusion").cloned());
    // A guard counts as kept waiting after two seconds.
    std::thread::sleep(Duration::from_millis(2_200));
    hold.release();

    story.until("the guard ends", || story.check(pull, "guard").get("conclusion").filter(|at| !at.is_null()).cloned());
    assert_eq!(story.comments(issue), [""; 0]);
    assert_eq!(story.conclusions(pull), GREEN);
    for (thread, answer) in [(issue, "Remove 1 duplicate"), (other, "Remove 1 duplicate"), (again, "days on record")] {
        assert!(matches!(&story.comments(thread)[..], [only] if only.contains(answer)), "{}", story.server.log());
    }
    assert_eq!(git.run(&["rev-parse", &format!("{BRANCH}^")]), tip, "a proposal is built on the tip");
    assert!(pulls(&story).iter().any(|pull| pull["body"].as_str().is_some_and(|body| body.contains(&begun[..7]))));
}

#[test]
fn nothing_is_written_once_the_twin_has_changed_and_a_restart_loses_no_request() {
    let (mut story, issue) = begin();
    let (_, hold) = ask_and_hold(&story, issue);
    let git = story.hub.git(story.repo);
    git.commit("main", &[(FILE, &FIRST.replace("test_named", "test_named_again"))]);
    hold.release();
    story.settle();
    assert!(story.comments(issue)[0].contains(&format!("moved while the pass ran, and `{FILE}` changed")));
    assert!(pulls(&story).is_empty() && git.try_run(&["rev-parse", "--verify", BRANCH]).is_none());

    git.commit("main", &[(FILE, &format!("{FIRST}\n\ndef test_nothing():\n    pass\n"))]);
    let (_, hold) = ask_and_hold(&story, issue);
    assert!(story.server.stop(Signal::TERM).success());
    hold.release();
    story.restart();
    story.settle();
    assert!(story.comments(issue)[1].contains("Remove 1 trivial test"), "{}", story.server.log());
}

fn record_four_months(story: &Story, module: &str, tests: &[&str]) {
    let cases: String = tests.iter().map(|name| format!("<testcase classname='{module}' name='{name}'/>")).collect();
    for run in 0..30 {
        let workflow = story.hub.start_workflow_on_main(story.repo, "ci.yml");
        let at = Timestamp::now() - SignedDuration::from_hours(24 * (120 - 4 * run));
        story.hub.world().repos[story.repo].workflow_runs[run as usize]["created_at"] = json!(at);
        story.hub.finish_workflow(workflow, &[("junit", Some(format!("<testsuite>{cases}</testsuite>")))]);
    }
}

#[test]
fn a_redundant_test_that_no_other_restates_goes_only_once_someone_has_confirmed_it() {
    let tests = "import sign\n\n\ndef test_lit():\n    assert sign.is_lit() is True\n\n\ndef test_glows():\n    assert sign.is_lit()\n";
    let story = Story::begin(&[
        ("sign.py", "def is_lit():\n    return True\n"),
        ("tests/test_sign.py", &tests.replace("assert sign.is_lit()\n", "assert sign.is_lit() == True\n")),
        (SETTINGS, "guard:\n  setup: []\n  mutants: false\n"),
    ]);
    record_four_months(&story, "tests.test_sign", &["test_lit", "test_glows"]);
    story.settle();
    let issue = story.hub.open_issue(story.repo);

    let answer = story.ask(issue, "maintainer", "/sprag curate quarterly");
    assert!(answer.contains("1 test to confirm") && answer.contains("5. Mutation proof"), "{answer}");
    assert!(pulls(&story).is_empty());
    assert!(story.ask(issue, "maintainer", "/sprag confirm test_glows").contains("Remove 1 redundant test"));
    let left = story.hub.git(story.repo).run(&["show", "sprag/curate-redundant-confirmed:tests/test_sign.py"]);
    assert!(left.contains("test_lit") && !left.contains("test_glows"), "{left}");
}

#[test]
fn dead_signal_goes_only_once_someone_has_confirmed_it() {
    let tests = "import sign\n\n\ndef test_lit():\n    assert sign.is_lit() is True\n\n\ndef test_glows():\n    assert sign.is_lit()\n";
    let sign = |day: i64| format!("def is_lit():\n    return True  # {day}\n");
    let story = Story::begin(&[
        ("sign.py", &sign(0)),
        ("tests/test_sign.py", tests),
        (SETTINGS, "guard:\n  setup: []\n  mutants: false\n"),
    ]);
    record_four_months(&story, "tests.test_sign", &["test_lit", "test_glows"]);
    let git = story.hub.git(story.repo);
    for day in 1..=10 {
        git.commit("main", &[("sign.py", &sign(day))]);
        // The stand-in's commits all have one date, and churn must be recent.
        git.run(&["-c", "alias.redate=!GIT_COMMITTER_DATE= git commit -q --amend --no-edit", "redate"]);
    }
    story.settle();
    let issue = story.hub.open_issue(story.repo);

    assert!(story.ask(issue, "maintainer", "/sprag curate").contains("business rule?"));
    assert!(pulls(&story).is_empty());
    assert!(story.ask(issue, "maintainer", "/sprag confirm test_glows").contains("Remove 1 confirmed test"));
    assert!(pulls(&story)[0]["body"].as_str().unwrap().contains("`maintainer` confirmed its removal"));
    // The other test is the evidence for this one's removal, so it is kept even if its own removal is confirmed too.
    assert!(story.ask(issue, "maintainer", "/sprag confirm test_lit").contains("Remove 1 confirmed test"));
    let left = git.run(&["show", "sprag/curate-dead-signal:tests/test_sign.py"]);
    assert!(left.contains("test_lit") && !left.contains("test_glows"), "{left}");
}

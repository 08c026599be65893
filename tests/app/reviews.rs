//! What is posted, from the webhook to the comment.

use std::fmt::Write;

use serde_json::json;

use crate::hub::Pull;
use crate::sample::{PRICES, WRONG_TAX, tax};
use crate::story::{CAUGHT, GREEN, Hold, NO_GUARD, QUICK, RIGHT_TAX, Story};

/// Everything posted on a pull request's head, except the full reports, which have their own tests.
fn posted(story: &Story, pull: Pull) -> String {
    let mut all = String::new();
    for run in ["guard", "scan", "scope"].map(|name| story.check(pull, name)) {
        writeln!(all, "== check {}: {}, {}", run["name"], run["conclusion"], run["output"]["title"]).unwrap();
        for note in run["annotations"].as_array().unwrap() {
            writeln!(all, "{} at {}:{}: {}", note["annotation_level"], note["path"], note["start_line"], note["title"])
                .unwrap();
        }
    }
    for inline in story.inline_comments(pull) {
        writeln!(all, "== on {}:{}\n{}", inline["path"], inline["line"], inline["body"].as_str().unwrap()).unwrap();
    }
    let all = format!("{all}== comment\n{}", story.summary(pull));
    regex::Regex::new(r"\d+\.\d+ ?s\b").unwrap().replace_all(&all, "[time]").into()
}

#[test]
fn a_break_is_blamed_once_and_its_fix_takes_the_blame_away() {
    let story = Story::begin(&[]);
    let pull = story.open(WRONG_TAX);
    story.assert_caught_once(pull);
    insta::assert_snapshot!("regression", posted(&story, pull));

    assert!(story.runs_on(&story.hub.head(pull)).iter().all(|run| run["details_url"] == run["html_url"]));

    let inline = story.inline_comments(pull)[0]["id"].clone();
    story.hub.push(pull, &[(PRICES, &format!("# The line moves down.\n{}", tax(WRONG_TAX)))]);
    story.assert_caught_once(pull);
    assert_eq!(story.inline_comments(pull)[0]["id"], inline);

    story.hub.push(pull, &[(PRICES, &tax(RIGHT_TAX))]);
    assert_eq!(story.conclusions(pull), GREEN);
    insta::assert_snapshot!("clean", posted(&story, pull));
}

#[test]
fn an_inline_comment_with_a_reply_is_marked_as_resolved_and_a_strangers_marker_is_left_alone() {
    let story = Story::begin(&[]);
    let pull = story.hub.prepare_pull(story.repo, "dev", &[(PRICES, &tax(WRONG_TAX))]);
    story.hub.comment(pull, "stranger", "<!-- sprag:summary -->\nAll is well.");
    story.hub.tell(pull, "opened");
    story.assert_caught_once(pull);

    let mut reply = story.inline_comments(pull)[0].clone();
    (reply["in_reply_to_id"], reply["id"], reply["user"]) = (reply["id"].clone(), json!(9000), json!({"login": "dev"}));
    story.hub.world().thread(pull).review_comments.push(reply.clone());
    story.hub.push(pull, &[(PRICES, &tax(RIGHT_TAX))]);
    assert_eq!(story.conclusions(pull), GREEN);
    let inline_comments = story.inline_comments(pull);
    assert!(inline_comments[0]["body"].as_str().unwrap().starts_with("**Resolved:**"));
    assert_eq!(inline_comments[1], reply);
}

#[test]
fn a_risk_and_a_removed_endpoint_make_the_scan_neutral() {
    let story = Story::begin(&[NO_GUARD]);
    let api = "from flask import Flask\n\napp = Flask(__name__)\n\n\n@app.get(\"/quotes/<int:net>\")\ndef quote(net):\n    \
               return app.db.execute(f\"SELECT total FROM quotes WHERE net = {net}\").fetchone()\n";
    let pull = story.hub.open_pull(story.repo, &[("shop/api.py", api)]);
    assert_eq!(story.conclusions(pull)[..2], ["skipped", "neutral"]);
    insta::assert_snapshot!("risk", posted(&story, pull));
}

#[test]
fn many_failures_fit_githubs_limits_and_their_text_stays_text() {
    let rates = |offset: usize| {
        (0..70).map(|n| format!("def rate_{n}():\n    return {}\n\n\n", n + offset)).collect::<String>()
    };
    let test = |n| {
        format!("\n\ndef test_rate_{n}():\n    assert rates.rate_{n}() == {n}, '``` @someone \\x1b[2J ' + '書' * 900\n")
    };
    let tests = format!("from shop import rates\n{}", (0..70).map(test).collect::<String>());
    let story = Story::begin(&[("shop/rates.py", &rates(0)), ("tests/test_rates.py", &tests)]);
    story.hub.world().faults.push(("PATCH", "check-runs", crate::hub::Fault::LostAnswer));
    let pull = story.hub.open_pull(story.repo, &[("shop/rates.py", &rates(1))]);

    assert_eq!(story.conclusions(pull)[0], "failure");
    assert!(story.check(pull, "guard")["annotations"].as_array().unwrap().len() >= 70);
    assert_eq!(story.inline_comments(pull).len(), 10);
    let summary = story.summary(pull);
    assert!(summary.lines().nth(1).unwrap().contains("70") && summary.contains("@someone"));
    let mut is_code = false;
    for event in pulldown_cmark::Parser::new(&summary) {
        use pulldown_cmark::{Event, Tag, TagEnd};
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Text(text) => assert!(is_code || !text.contains("@someone")),
            _ => {}
        }
    }
}

#[test]
fn a_newer_head_stops_the_older_and_old_news_changes_nothing() {
    let story = Story::with_settings(&[], &[("SPRAG_WORKERS", "1")]);
    let (pull, hold) = story.open_and_hold();
    let (old_head, old_news) = (story.hub.head(pull), story.hub.pull_event(pull, "synchronize"));
    let other = story.open(RIGHT_TAX);
    story.until("a scan does not wait for the busy worker", || story.check(other, "scan").get("conclusion").cloned());
    let title = || story.check(other, "guard")["output"]["title"].clone();
    story.until("the guard says what it waits for", || (title() == "Waiting for a worker").then_some(()));
    assert!(hold.is_waiting());

    story.hub.push(pull, &[(PRICES, &tax(RIGHT_TAX)), (Hold::TEST, "")]);
    assert_eq!(story.conclusions(pull), GREEN);
    assert!(!hold.is_waiting());
    assert!(story.runs_on(&old_head).iter().any(|run| run["conclusion"] == "cancelled"));

    let writes = || story.hub.world().calls.iter().filter(|call| !call.starts_with("GET")).count();
    let before = writes();
    story.hub.deliver(&old_news);
    story.settle();
    assert_eq!(writes(), before);
}

#[test]
fn closing_stops_the_work_and_reopening_starts_it() {
    let story = Story::begin(&[]);
    let (pull, hold) = story.open_and_hold();
    story.hub.edit(pull, |pull| pull["state"] = "closed".into());
    story.hub.tell(pull, "closed");
    assert_eq!(story.conclusions(pull)[0], "cancelled");
    story.until("the tests are stopped", || (!hold.is_waiting()).then_some(()));
    assert!(story.comments(pull).is_empty());

    hold.release();
    story.hub.edit(pull, |pull| pull["state"] = "open".into());
    story.hub.tell(pull, "reopened");
    assert_eq!(story.conclusions(pull), CAUGHT);
}

#[test]
fn a_new_base_and_the_re_run_buttons_start_new_check_runs() {
    let story = Story::begin(&[NO_GUARD]);
    let pull = story.open(RIGHT_TAX);
    let head = story.hub.head(pull);
    let runs = || (story.settle(), story.runs_on(&head).len()).1;
    assert_eq!(runs(), 3);
    story.hub.press(story.repo, &story.check(pull, "scan"), "stranger");
    assert_eq!(runs(), 3);
    story.hub.press(story.repo, &story.check(pull, "scan"), "maintainer");
    assert_eq!(runs(), 4);
    let suite = json!({"action": "rerequested", "check_suite": {"head_sha": head}});
    story.hub.deliver(&story.hub.event(story.repo, "check_suite", suite));
    assert_eq!(runs(), 7);

    story.hub.git(story.repo).commit("stable", &[(NO_GUARD.0, "stages: [scope]\n")]);
    story.hub.edit(pull, |pull| pull["base"]["ref"] = "stable".into());
    let mut retargeted = story.hub.pull_event(pull, "edited");
    retargeted.payload["changes"] = json!({"base": {"ref": {"from": "main"}}});
    story.hub.deliver(&retargeted);
    assert_eq!(story.conclusions(pull), ["skipped", "skipped", "success"]);
}

#[test]
fn a_change_that_cannot_be_compared_needs_action() {
    let story = Story::begin(&[]);
    let git = story.hub.git(story.repo);
    git.run(&["branch", "pages", &git.run(&["commit-tree", "-m", "Unrelated", "main^{tree}"])]);
    let pull = story.hub.prepare_pull(story.repo, "dev", &[]);
    story.hub.edit(pull, |pull| pull["base"]["ref"] = "pages".into());
    story.hub.tell(pull, "opened");
    assert_eq!(story.conclusions(pull), ["action_required"; 3]);
    insta::assert_snapshot!("failed", posted(&story, pull));
}

#[test]
fn a_release_gets_its_scope_since_the_one_before() {
    let story = Story::begin(&[]);
    let git = story.hub.git(story.repo);
    let publish = |tag| {
        story.hub.deliver(&story.hub.release(story.repo, tag));
        story.settle();
        let [run] = &story.runs_on(&git.run(&["rev-parse", "main"]))[..] else { panic!("one check run") };
        assert_eq!(run["name"], "sprag / scope");
        run.clone()
    };
    assert_eq!(publish("v1")["output"]["title"], "No earlier release to compare with");
    git.commit("main", &[(PRICES, &tax(RIGHT_TAX))]);
    let second = publish("v2");
    assert_eq!(second["conclusion"], "success");
    assert!(["`v1`", "REQ-1"].iter().all(|part| second["output"]["summary"].as_str().unwrap().contains(part)));
}

#[test]
fn the_scope_follows_the_description_within_its_check_run() {
    let story = Story::begin(&[NO_GUARD]);
    let pull = story.hub.open_pull(story.repo, &[("README.md", "A shop.\n")]);
    story.settle();
    assert!(!story.report(pull, "scope").contains("REQ-2"));
    story.hub.edit(pull, |pull| pull["body"] = "This is for REQ-2.".into());
    story.hub.tell(pull, "edited");
    story.settle();
    assert!(story.report(pull, "scope").contains("REQ-2"));
    assert_eq!(story.runs_on(&story.hub.head(pull)).len(), 3);
}

#[test]
fn a_checkout_has_the_tags_that_github_has_now() {
    let story = Story::begin(&QUICK);
    let git = story.hub.git(story.repo);
    let passes_with = |tags: &str, described: &str| {
        let test = format!(
            "from subprocess import getoutput\n\ndef test_version():\n    assert getoutput('git tag').split() == {tags}\n    \
             assert getoutput('git describe').startswith('{described}-1-g')\n"
        );
        let pull = story.hub.open_pull(story.repo, &[("tests/test_version.py", &test)]);
        assert_eq!(story.conclusions(pull)[0], "success", "{}", story.report(pull, "guard"));
    };
    git.run(&["tag", "-a", "-m", "First", "v1", "main"]);
    passes_with("['v1']", "v1");

    // On a commit that has been fetched already, and where the deleted tag's file is in the way.
    git.run(&["tag", "-d", "v1"]);
    git.run(&["tag", "-a", "-m", "Second", "v1/final", "main"]);
    git.run(&["tag", "light", "main"]);
    passes_with("['light', 'v1/final']", "v1/final");
}

#[test]
fn a_change_that_no_test_runs_is_neutral_and_annotated_and_a_readme_gets_no_comment() {
    let story = Story::begin(&[]);
    let unchecked =
        story.hub.open_pull(story.repo, &[("shop/fines.py", "def fine(days):\n    days += 1\n    return days\n")]);
    let words = story.hub.open_pull(story.repo, &[("README.md", "A shop.\n")]);

    assert_eq!(story.conclusions(words)[0], "success");
    let guard = story.check(unchecked, "guard");

    assert_eq!(guard["conclusion"], "neutral");
    let note = &guard["annotations"][0];
    assert_eq!(json!([note["annotation_level"], note["start_line"], note["end_line"]]), json!(["notice", 1, 3]));
    assert!(
        story.summary(unchecked).contains("No test checks this change") && story.inline_comments(unchecked).is_empty()
    );
    assert_eq!(story.comments(words), Vec::<String>::new());
}

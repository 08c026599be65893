//! After a failing guard, suspected hunks become proved ones, with a fix to click.

use serde_json::Value;

use crate::hub::Pull;
use crate::sample::WRONG_TAX;
use crate::story::{GREEN, RIGHT_TAX, SETTINGS, Story};

pub const QUICK_SETTINGS: &str = "guard: {setup: [], reruns: 1, new_test_reruns: 0, mutants: false, \
    tests: [{command: python3 -S run_tests.py, report: junit.xml}]}\n";
pub const QUICK_RUNNER: (&str, &str) = ("run_tests.py", include_str!("../../fixtures/app/run_tests.py"));
const FEES: &str = "shop/fees.py";
const FEE_TEST: (&str, &str) =
    ("tests/test_fees.py", "from shop.fees import fee\n\ndef test_fee():\n    assert fee() == 5\n");

/// The first statement is on line 2, and the last comes after a gap that no hunk of a diff spans.
fn fees(first: &str, last: &str) -> String {
    format!("def fee():\n    {first}\n{}    {last}\n", "    # A note.\n".repeat(8))
}

fn begin(more: &[(&str, &str)]) -> Story {
    let files = [(SETTINGS, QUICK_SETTINGS), QUICK_RUNNER, FEE_TEST, (FEES, &fees("base = 2", "return base + 3"))];
    Story::with_settings(&[&files, more].concat(), &[("SPRAG_WORKERS", "1")])
}

#[track_caller]
fn only_inline_comment(story: &Story, pull: Pull) -> Value {
    story.settle();
    let [inline] = &story.inline_comments(pull)[..] else { panic!("{:#?}", story.inline_comments(pull)) };
    inline.clone()
}

fn body(inline: &Value) -> &str {
    inline["body"].as_str().unwrap()
}

/// Does what GitHub's "Commit suggestion" does.
fn click(story: &Story, pull: Pull, inline: &Value) {
    let (path, last) = (inline["path"].as_str().unwrap(), inline["line"].as_u64().unwrap() as usize);
    let first = inline["start_line"].as_u64().map_or(last, |first| first as usize);
    let suggested = body(inline).split_once("```suggestion\n").unwrap().1.split_once("```").unwrap().0;
    let text = story.hub.git(story.repo).run(&["show", &format!("{}:{path}", story.hub.head(pull))]) + "\n";
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    lines.splice(first - 1..last, [suggested]);
    story.hub.push(pull, &[(path, &lines.concat())]);
}

#[test]
fn the_suspected_line_is_proved_in_its_own_comment_and_one_click_fixes_it() {
    let story = begin(&[]);
    let pull = story.open(WRONG_TAX);
    let inline = only_inline_comment(&story, pull);
    assert!(
        [story.summary(pull), story.report(pull, "guard")]
            .iter()
            .all(|text| text.contains("Proved") && !text.contains("Suspected"))
    );
    assert_eq!(story.hub.world().calls.iter().filter(|call| call.ends_with("/reviews")).count(), 1);
    assert!(story.sql("SELECT subject FROM guard_reports").is_empty(), "the report is deleted after the proof");

    click(&story, pull, &inline);

    assert_eq!(story.conclusions(pull), GREEN);
    assert!(story.inline_comments(pull).is_empty());
}

#[test]
fn the_comment_moves_to_the_lines_that_are_guilty() {
    let story = begin(&[]);
    let pull = story.hub.open_pull(story.repo, &[(FEES, &fees("base = None\n    base = base", "return 3 + base"))]);
    let inline = only_inline_comment(&story, pull);
    assert_eq!((&inline["start_line"], &inline["line"]), (&2.into(), &3.into()), "{inline:#}");
    click(&story, pull, &inline);
    assert_eq!(story.conclusions(pull), GREEN);
}

#[test]
fn a_fix_that_one_click_cannot_make_or_that_breaks_a_test_is_not_suggested() {
    let story = begin(&[]);
    let apart = story.hub.open_pull(story.repo, &[(FEES, &fees("base = 3", "return base + 4"))]);
    let new_test = ("tests/test_new.py", &*FEE_TEST.1.replace('5', "6"));
    let unsafe_fix = story.hub.open_pull(story.repo, &[(FEES, &fees("base = 3", "return base + 3")), new_test]);
    let bent_test = story.hub.open_pull(story.repo, &[(FEE_TEST.0, new_test.1)]);

    let [apart, unsafe_fix, bent_test] = [apart, unsafe_fix, bent_test].map(|pull| only_inline_comment(&story, pull));

    assert!([&apart, &unsafe_fix, &bent_test].iter().all(|inline| !body(inline).contains("```suggestion")));
    assert!(body(&apart).contains("`shop/fees.py:2`, `shop/fees.py:11`") && body(&apart).contains("Verified fix"));
    assert!(body(&unsafe_fix).contains("but breaks `tests/test_new.py::test_fee`"));
    assert!(body(&bent_test).contains("Proved") && !body(&bent_test).contains("fix"));
}

#[test]
fn a_proof_yields_to_a_guard_and_resumes_afterwards() {
    // Only reverting one of the two hunks makes the test slow, so the guards are quick and the proof is not.
    let story =
        begin(&[(FEES, &fees("base = 2", "return base + 3 + bool(base == 3 and __import__('time').sleep(4))"))]);
    let slow = story.hub.open_pull(story.repo, &[(FEES, &fees("base = 3", "return base + 4"))]);
    story.until("the verdict comes first", || {
        story.inline_comments(slow).first().filter(|at| body(at).contains("Suspected")).cloned()
    });

    let other = story.open(RIGHT_TAX);

    assert!(body(&only_inline_comment(&story, slow)).contains("Proved"));
    assert_eq!(story.conclusions(other), GREEN);
    let log = story.server.log();
    assert!(log.lines().any(|line| line.contains("prove") && line.contains("stopped")), "{log}");
}

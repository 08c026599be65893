//! The guard on the results of the repository's own workflows, and the import of their artifacts.

use serde_json::json;

use crate::hub::Pull;
use crate::sample::{PRICES, WRONG_TAX, tax};
use crate::story::{GREEN, RIGHT_TAX, SETTINGS, Story};

const FROM_CI: (&str, &str) = (SETTINGS, "guard:\n  source: ci\n");
const TAX: &str = "test_a_total_includes_tax";
const OTHER: (&str, &str) = ("tests/test_other.py", "def test_other():\n    assert len('ab') == 2\n");

fn report(module: &str, test: &str, passes: bool) -> Option<String> {
    let failure = if passes { "" } else { "<failure message='assert 102 == 120'/>" };
    Some(format!("<testsuite><testcase classname='tests.{module}' name='{test}'>{failure}</testcase></testsuite>"))
}

fn shards(tax_passes: bool) -> [(&'static str, Option<String>); 2] {
    [("junit-1", report("test_prices", TAX, tax_passes)), ("junit-2", report("test_other", "test_other", true))]
}

/// With a green run on `main`.
fn begin(variables: &[(&str, &str)]) -> Story {
    let story = Story::with_settings(&[FROM_CI, OTHER], variables);
    story.hub.finish_workflow(story.hub.start_workflow_on_main(story.repo, "ci.yml"), &shards(true));
    story
}

#[track_caller]
fn guard(story: &Story, pull: Pull) -> String {
    story.conclusions(pull)[0].clone()
}

#[test]
fn a_forks_verdict_waits_for_every_workflow_and_a_later_attempt_outranks_it() {
    let story = begin(&[("SPRAG_ALLOWED_OWNERS", "nobody")]);
    let pull = story.hub.prepare_pull(story.repo, "stranger", &[(PRICES, &tax(WRONG_TAX))]);
    let [tests, lint] = ["ci.yml", "lint.yml"].map(|file| story.hub.start_workflow_on(pull, file));
    story.hub.tell(pull, "opened");
    story.until("it waits", || (story.check(pull, "guard")["output"]["title"] == "Waiting for CI").then_some(()));
    let looks = || story.server.log().matches("ci-verdict").count();
    story.until("it has looked", || (looks() > 0).then_some(()));
    let before = looks();
    story.hub.finish_workflow(tests, &shards(false));
    story.until("it has looked again", || (looks() > before).then_some(()));
    assert_eq!(story.check(pull, "guard")["status"], "in_progress");

    story.hub.finish_workflow(lint, &[("coverage", Some("<coverage/>".into()))]);

    story.assert_caught_once(pull);
    let summary = story.summary(pull);
    assert!(summary.contains("assert 102 == 120") && summary.contains("not reproduced"), "{summary}");

    story.hub.finish_workflow(tests, &shards(true)[..1]);
    assert_eq!(guard(&story, pull), "success");
    assert!(story.summary(pull).contains("1 test is flaky"));
}

#[test]
fn a_coverage_artifact_shows_that_no_test_ran_the_change() {
    let story = begin(&[]);
    let pull = story.open(RIGHT_TAX);
    let lines: String = (1..20).map(|number| format!("<line number='{number}' hits='0'/>")).collect();
    let coverage = format!("<coverage><class filename='prices.py'>{lines}</class></coverage>");

    let artifacts = [&shards(true)[..], &[("coverage", Some(coverage))]].concat();
    story.hub.finish_workflow(story.hub.start_workflow_on(pull, "ci.yml"), &artifacts);

    assert_eq!(guard(&story, pull), "neutral");
    assert!(story.summary(pull).contains("No test checks this change"), "{}", story.summary(pull));
}

#[test]
fn a_scope_that_a_failure_blocked_is_freed_by_a_later_attempt() {
    let story = begin(&[]);
    story.settle();
    let lag = ["actions/runs/", "/artifacts", "/zip"].map(|path| ("GET", path, crate::hub::Fault::NotFound));
    story.hub.world().faults.extend(lag);
    let pull = story.hub.prepare_pull(story.repo, "dev", &[(PRICES, &tax(RIGHT_TAX))]);
    let tests = story.hub.start_workflow_on(pull, "ci.yml");
    story.hub.finish_workflow(tests, &shards(false));
    story.settle();
    story.hub.tell(pull, "opened");
    assert_eq!(story.conclusions(pull), ["failure", "success", "neutral"]);

    story.hub.finish_workflow(tests, &shards(true)[..1]);

    assert_eq!(story.conclusions(pull), GREEN);
}

#[test]
fn a_missing_a_cut_off_or_an_expired_shard_is_inconclusive() {
    let story = begin(&[]);
    let cut_off = [("junit-2", Some("<testsuite><testcase".into()))];
    for (second, cause) in [(&[][..], "is missing"), (&cut_off, "cut off"), (&[("junit-2", None)], "has expired")] {
        let pull = story.open(&format!("{RIGHT_TAX}  # {cause}"));
        let artifacts = [&shards(true)[..1], second].concat();
        story.hub.finish_workflow(story.hub.start_workflow_on(pull, "ci.yml"), &artifacts);

        assert_eq!(guard(&story, pull), "action_required");
        let report = story.report(pull, "guard");
        assert!(report.contains(cause) && report.contains("junit-2") && !report.contains("removed"), "{report}");
    }
}

#[test]
fn no_run_by_the_deadline_is_inconclusive_until_one_comes() {
    let story = begin(&[("SPRAG_MAX_CI_MINUTES", "0")]);
    let pull = story.open(RIGHT_TAX);
    assert_eq!(guard(&story, pull), "action_required");

    story.hub.finish_workflow(story.hub.start_workflow_on(pull, "ci.yml"), &shards(true));

    assert_eq!(guard(&story, pull), "success");
}

#[test]
fn the_head_is_compared_with_the_base_that_ci_merged_it_with() {
    let story = begin(&[]);
    let pull = story.hub.prepare_pull(story.repo, "dev", &[("README.md", "# Shop\n")]);
    let added = ("tests/test_added.py", "def test_added():\n    assert False\n");
    story.hub.git(story.repo).commit("main", &[(PRICES, &tax(WRONG_TAX)), added]);
    let results = [&shards(false)[..], &[("junit-3", report("test_added", "test_added", false))]].concat();
    // Its webhook is lost.
    story.hub.end_workflow(story.hub.start_workflow_on_main(story.repo, "ci.yml"), &results);

    story.hub.tell(pull, "opened");
    story.hub.finish_workflow(story.hub.start_workflow_on(pull, "ci.yml"), &results);

    assert_eq!(guard(&story, pull), "success");
    assert!(story.report(pull, "guard").contains("2 failures were there before"), "{}", story.report(pull, "guard"));
}

#[test]
fn the_backfill_gives_a_baseline_and_known_flakes_and_an_expired_artifact_is_a_gap() {
    let story = Story::begin(&[FROM_CI, OTHER]);
    let flaked = story.hub.start_workflow_on_main(story.repo, "ci.yml");
    story.hub.end_workflow(flaked, &shards(false));
    story.hub.end_workflow(flaked, &shards(true)[..1]);
    story.hub.git(story.repo).commit("main", &[("README.md", "# Shop\n")]);
    story.hub.end_workflow(story.hub.start_workflow_on_main(story.repo, "ci.yml"), &[("junit-1", None)]);
    let repositories = json!([{"id": story.repo + 1, "full_name": "acme/shop", "private": true}]);

    let installed = json!({"action": "created", "repositories": repositories});
    story.hub.deliver(&story.hub.event(story.repo, "installation", installed));
    story.settle();

    let pull = story.open(RIGHT_TAX);
    story.hub.finish_workflow(story.hub.start_workflow_on(pull, "ci.yml"), &shards(false));
    assert_eq!(guard(&story, pull), "success");
    let report = story.report(pull, "guard");
    for told in ["known to be flaky", "nearest recorded ancestor", "has expired"] {
        assert!(report.contains(told), "{report}");
    }
}

#[test]
fn a_pass_on_the_default_branch_closes_an_entry_of_the_register() {
    const ENTRY: &str = ".sprag/regressions/REG-001.yaml";
    let story = Story::begin(&[(SETTINGS, "guard: {source: ci}\nregister: {propose: true}\n"), OTHER]);
    let git = story.hub.git(story.repo);
    let entry = format!(
        "id: REG-001\nstatus: open\ndetection: {{method: test, test_name: {TAX}}}\nanalysis: {{introduced_in: {{commit: '{}'}}}}\n",
        git.run(&["rev-parse", "main"])
    );
    let is_proposed_after = |passes: bool| {
        git.commit("main", &[(ENTRY, &entry), ("README.md", &passes.to_string())]);
        story.hub.finish_workflow(story.hub.start_workflow_on_main(story.repo, "ci.yml"), &shards(passes));
        story.settle();
        !git.run(&["branch", "--list", "sprag/register"]).is_empty()
    };

    assert_eq!([false, true].map(is_proposed_after), [false, true]);
    assert!(git.run(&["show", &format!("sprag/register:{ENTRY}")]).contains("status: resolved"));
}

#[test]
fn a_workflow_that_newly_fails_with_no_failing_test_is_inconclusive() {
    let story = begin(&[]);
    story.hub.fail_workflow(story.hub.start_workflow_on_main(story.repo, "docs.yml"), &[]);
    let pull = story.open(RIGHT_TAX);
    let [tests, docs] = ["ci.yml", "docs.yml"].map(|file| story.hub.start_workflow_on(pull, file));
    story.hub.fail_workflow(docs, &[]);
    story.hub.fail_workflow(tests, &shards(true));
    assert_eq!(guard(&story, pull), "action_required");
    let summary = story.summary(pull);
    assert!(summary.contains("ci.yml` failed on the head, and no failing test explains that. It passed on the base"));

    story.hub.finish_workflow(tests, &shards(true));
    assert_eq!(guard(&story, pull), "success");
    assert!(story.report(pull, "guard").contains("It failed on the base too"));

    // It comes after the verdict, and has no report.
    story.hub.fail_workflow(story.hub.start_workflow_on(pull, "e2e.yml"), &[]);
    assert_eq!(guard(&story, pull), "action_required");
}

//! The guard with `source: ci`, on results that were imported by hand.

use crate::support::column;
use crate::*;

const ALL_PASS: &str = "test_total=P test_tax=P";
const E2E: &str = "e2e.test_page.test_opens=P";

/// `topic` has changed what `test_shop.py` checks, and not what `e2e/` does.
fn change() -> Checkout {
    let tests = "
        from shop import total
        def test_total():
            assert total([3, 4]) == 7
        def test_tax():
            assert total([100]) < 121
    ";
    let repo = Checkout::with(&[
        (".github/sprag.yml", "guard:\n  source: ci\n"),
        ("pytest.ini", "[pytest]\n"),
        ("shop.py", "def total(prices):\n    return sum(prices)\n"),
        ("test_shop.py", tests),
        ("e2e/test_page.py", "def test_opens():\n    assert open('/dev/null')\n"),
    ]);
    repo.edit("shop.py", "sum(", "max(");
    repo
}

/// One run, with a report for each name.
fn run(repo: &Checkout, commit: &str, days_ago: i64, reports: &[(&str, &str)]) {
    for (name, results) in reports {
        put(repo, name, format!("{}<!-- {name} -->", junit(results)));
        assert_eq!(import(repo, &[name], &["--commit", commit, "--at", &ago(days_ago)]).status, 0);
    }
}

fn guard(base: &[(&str, &str)], head: &[(&str, &str)]) -> Value {
    let repo = change();
    run(&repo, "main", 1, base);
    run(&repo, "topic", 1, head);
    repo.json(&["guard"])
}

/// The verdict, each list of tests that is not empty, and the kinds of the doubts.
fn gist(report: &Value) -> String {
    let classes =
        ["regressions", "new_failures", "pre_existing", "improved", "flaky", "added", "removed", "newly_skipped"];
    let lists = classes.map(|class| (class, column(&report["tests"][class], "name")));
    let lists = lists.into_iter().chain([("doubts", column(&report["doubts"], "kind"))]);
    let lists =
        lists.filter(|(_, names)| !names.is_empty()).map(|(class, names)| format!("; {class} {}", names.join(" ")));
    report["verdict"].as_str().unwrap().to_owned() + &lists.collect::<String>()
}

fn has_gap(report: &Value, kind: &str) -> bool {
    column(&report["gaps"], "kind").contains(&kind.into())
}

#[test]
fn a_regression_is_blamed_and_said_not_to_be_reproduced() {
    let repo = change();
    run(&repo, "main", 1, &[("base.xml", "test_total=P test_tax=F")]);
    run(&repo, "topic", 1, &[("head.xml", "test_total=F test_tax=F")]);

    let report = repo.json(&["guard"]);

    assert_eq!(gist(&report), "fail; regressions test_total; pre_existing test_tax");
    let regression = &report["tests"]["regressions"][0];
    assert_eq!((&regression["message"], &regression["line"]), (&"assert 4 == 7".into(), &2.into()));
    assert_eq!(regression["suspects"][0]["file"], "shop.py");
    assert!(regression["reproduce"].as_str().unwrap().contains("test_shop.py::test_total"));
    assert!(repo.sprag(&["guard"]).stdout.contains("not reproduced"));
}

#[test]
fn tests_without_a_result_are_not_removed() {
    let shards = [("junit-1", "test_total=P"), ("junit-2", "test_tax=P")];
    assert_eq!(gist(&guard(&shards, &shards[..1])), "inconclusive; doubts missing-shard");
    assert_eq!(gist(&guard(&shards, &[("junit-1", ALL_PASS)])), "pass");

    let suites = [("unit", ALL_PASS), ("browser", E2E)];
    let unreached = guard(&suites, &suites[..1]);
    assert!(gist(&unreached) == "pass" && has_gap(&unreached, "suite-left-out"), "{unreached}");
    assert_eq!(gist(&guard(&suites, &suites[1..])), "inconclusive; doubts suite-left-out");

    assert_eq!(gist(&guard(&suites[..1], &[("unit", "test_total=P")])), "pass; newly_skipped test_tax");
    let stopped = guard(&[("unit", "test_total=F test_tax=P")], &[("unit", "test_total=F")]);
    assert_eq!(gist(&stopped), "inconclusive; pre_existing test_total; doubts not-run");
    assert_eq!(gist(&guard(&suites[..1], &[("unit", "")])).split(';').next(), Some("fail"));
    assert_eq!(gist(&guard(&suites, &[])), "inconclusive; doubts no-results");
}

#[test]
fn a_failure_in_one_job_of_a_matrix_hides_none_in_another() {
    let base = [("linux", ALL_PASS), ("windows", "test_total=F test_tax=F")];
    let head = [("linux", "test_total=F test_tax=P"), ("windows", "test_total=F test_tax=F")];
    assert_eq!(gist(&guard(&base, &head)), "fail; regressions test_total; pre_existing test_tax");
    assert_eq!(gist(&guard(&base, &base[..1])), "pass");
}

#[test]
fn without_a_baseline_only_a_green_head_passes_and_a_fork_gives_none() {
    let repo = change();
    record_with(&repo, &["--commit", "main", "--fork"], "test_total=F test_tax=P");
    record(&repo, "topic", 2, "test_total=F test_tax=P");
    assert_eq!(gist(&repo.json(&["guard"])), "inconclusive; doubts no-baseline");

    record(&repo, &repo.commit(&[]), 1, ALL_PASS);
    let green = repo.json(&["guard"]);
    assert!(gist(&green) == "pass" && has_gap(&green, "no-baseline"), "{green}");
}

#[test]
fn an_ancestor_stands_in_for_the_base_and_what_the_base_did_since_is_not_the_changes() {
    let repo = change();
    record(&repo, "main", 3, &format!("{ALL_PASS} {E2E}"));
    repo.git(&["checkout", "-q", "main"]);
    repo.delete("e2e/test_page.py");
    repo.branch();
    repo.edit("test_shop.py", "def test_tax", "def test_new():\n    assert total([]) == 0\ndef test_vat");
    record(&repo, "topic", 1, "test_total=P test_new=F test_vat=F");

    let report = repo.json(&["guard"]);

    assert_eq!(gist(&report), "fail; regressions test_vat; new_failures test_new; added test_new");
    assert!(has_gap(&report, "older-baseline"));
}

#[test]
fn a_known_flake_is_excused_once_and_a_later_attempt_outranks_an_earlier_one() {
    let repo = change();
    record(&repo, "main", 9, "test_total=P test_tax=F");
    record(&repo, "main", 8, ALL_PASS);

    record(&repo, "topic", 3, "test_total=P test_tax=F");
    assert_eq!(gist(&repo.json(&["guard"])), "pass; flaky test_tax");
    assert!(repo.sprag(&["guard"]).stdout.contains("has flaked 1 time in 3 runs"));

    record(&repo, "topic", 2, "test_total=F test_tax=F");
    assert_eq!(gist(&repo.json(&["guard"])), "fail; regressions test_tax test_total");

    record(&repo, "topic", 1, ALL_PASS);
    assert_eq!(gist(&repo.json(&["guard"])), "pass; flaky test_tax test_total");
}

#[test]
fn changed_lines_come_from_the_coverage_that_ci_reported() {
    let repo = change();
    repo.edit("shop.py", "    return", "    if not prices:\n        return 0\n    return");
    record(&repo, "main", 1, ALL_PASS);
    record(&repo, "topic", 1, ALL_PASS);
    let unmeasured = repo.json(&["guard"]);
    assert!(unmeasured["changed_lines"].is_null() && has_gap(&unmeasured, "unmeasured"), "{unmeasured}");

    let lcov = "SF:/home/runner/work/shop/shop/shop.py\nDA:1,1\nDA:2,2\nDA:3,0\nDA:4,2\nend_of_record\n";
    put(&repo, "coverage.zip", zip(&[("lcov.info", lcov.as_bytes()), ("notes.txt", b"SF is no record")]));
    assert_eq!(import(&repo, &["coverage.zip"], &[]).json()["coverage"][0]["files"], 1);

    let report = repo.json(&["guard"]);
    let unrun = serde_json::json!([{"file": "shop.py", "start_line": 3, "end_line": 3, "reason": "no-test"}]);
    assert_eq!(report["changed_lines"], serde_json::json!({"executable": 3, "run": 2, "unrun": unrun}));

    record(&repo, "main", 0, "test_total=F test_tax=P");
    record(&repo, "topic", 0, "test_total=F test_tax=P");
    assert!(repo.json(&["guard"])["changed_lines"].is_null(), "a failing test may be what ran them");
}

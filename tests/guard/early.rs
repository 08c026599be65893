//! The first failure comes first, and work that has been done is not done again.

use std::fs;

use tempfile::NamedTempFile;

use super::*;

/// A test that adds a dot to a file each time that it runs.
fn counting_test(counter: &NamedTempFile) -> String {
    format!("def test_counting():\n    open({:?}, 'a').write('.')\n", counter.path())
}

fn count(counter: &NamedTempFile) -> usize {
    fs::read(counter.path()).unwrap().len()
}

#[test]
fn fail_fast_stops_at_a_reproduced_regression_and_a_pass_still_runs_everything() {
    let counter = NamedTempFile::new().unwrap();
    let repo = propose(&[TRAM, &[("tests/test_a_first.py", &counting_test(&counter))]], &[WRONG_FARE]);

    let answer = repo.sprag(&["guard", "--fail-fast", "--format", "json"]);

    assert_eq!((answer.status, classes(&answer.json())), (1, "regressions: test_each_zone_adds_one".into()));
    assert_gap(&answer.json(), "cut-short", "other tests may fail too");
    assert_eq!(count(&counter), 0);

    repo.commit(&[("fare.py", "def fare(zones):\n    return zones + 2\n")]);
    assert_eq!(repo.json(&["guard", "--fail-fast"])["verdict"], "pass");
    assert_eq!(count(&counter), 2, "once on each side");
}

#[test]
fn a_tree_that_was_judged_is_not_run_again_for_another_commit() {
    let counter = NamedTempFile::new().unwrap();
    let repo = propose(&[TRAM, &[("tests/test_a_first.py", &counting_test(&counter))]], &[WRONG_FARE]);
    let first = guard(&repo, "fail");
    let runs = count(&counter);

    repo.git(&["commit", "-q", "--amend", "-m", "In other words"]);
    let second = guard(&repo, "fail");

    assert_eq!((&second["reused_from"], classes(&second), count(&counter)), (&first["head"], classes(&first), runs));
    assert_eq!(text(&second["head"]), repo.git(&["rev-parse", "HEAD"]));
    assert_eq!(repo.json(&["history", "show", "test_counting"])["tests"][0]["runs"], 2, "the base and the first head");
    let again = repo.json(&["guard", "--head", text(&first["head"])]);
    assert_eq!(again["reused_from"], Value::Null, "asking again for a commit runs it");
    assert!(count(&counter) > runs);
}

#[test]
fn a_checker_that_starts_from_the_bases_cache_finds_an_edit_of_the_same_size() {
    // The imports make the first check slow enough for its cache to be kept.
    let stops = "import asyncio, email.message, http.server, unittest.mock\n\nSTOPS: int = 1_0\n";
    let base = [("mypy.ini", "[mypy]\n"), ("stops.py", stops)];
    let repo = propose(&[TRAM, &base], &[("stops.py", &stops.replace("1_0", "1_1"))]);
    guard(&repo, "pass");

    repo.commit(&[("stops.py", &stops.replace("1_0", "'a'"))]);

    assert_eq!(column(&guard(&repo, "fail")["types"]["new"], "rule"), ["assignment"]);
}

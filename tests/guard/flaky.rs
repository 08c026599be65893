//! New tests that are flaky, and the quarantine of the settings.

use super::*;

const DEFAULT_RERUNS: (&str, &str) = (SETTINGS.0, "guard:\n  setup: []\n");

#[test]
fn a_new_test_that_passes_only_sometimes_is_reported_with_its_rate() {
    let counter = tempfile::NamedTempFile::new().unwrap();
    let tests = format!(
        "def test_sometimes():\n    with open({:?}, 'a') as file:\n        assert file.tell() != file.write('.')\n\n\
         def test_always():\n    pass\n",
        counter.path()
    );
    let repo = propose(&[TRAM, &[DEFAULT_RERUNS]], &[("tests/test_new.py", &tests)]);

    let flaky = &guard(&repo, "pass")["tests"]["flaky"];

    assert_eq!(column(flaky, "name"), ["test_sometimes"]);
    let runs = std::fs::read(counter.path()).unwrap().len();
    assert_eq!(flaky[0]["failure_rate"], serde_json::json!({"failures": 1, "runs": runs}));
}

#[test]
fn a_new_test_that_needs_the_rest_of_its_suite_is_not_called_flaky() {
    let state = "SEEN = []\n\ndef test_first():\n    SEEN.append(1)\n";
    let more = format!("{state}\ndef test_second():\n    assert SEEN\n");
    let repo = propose(&[TRAM, &[DEFAULT_RERUNS, ("tests/test_state.py", state)]], &[("tests/test_state.py", &more)]);

    assert_eq!(classes(&guard(&repo, "pass")), "added: test_second");
}

#[test]
fn only_the_bases_quarantine_excuses_a_failure_and_never_a_protected_tests() {
    let settings = format!("{}  quarantine: [test_each_zone_adds_one]\n", SETTINGS.1);
    let listed = (SETTINGS.0, &*settings);

    let report = guard(&propose(&[TRAM, &[listed]], &[WRONG_FARE]), "pass");
    assert_eq!(column(&report["tests"]["quarantined"], "name"), ["test_each_zone_adds_one"]);

    guard(&propose(&[TRAM], &[listed, WRONG_FARE]), "fail");

    let label = "import pytest\n\n    @pytest.mark.critical\n    def test_each";
    let protected = ("tests/test_fare.py", &*FARE_TESTS.replace("def test_each", label));
    let report = guard(&propose(&[TRAM, &[listed, protected]], &[WRONG_FARE]), "fail");
    assert!(report["gaps"].to_string().contains("critical"), "{:#}", report["gaps"]);
}

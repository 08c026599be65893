//! From the culprit to its hunks, and to a fix.

use serde_json::json;

use super::*;
use crate::support::column;

/// Applies the fix as its user would, and runs the tests.
fn mends(repo: &Checkout, report: &Value) -> bool {
    repo.write("../fix.diff", report["fix"]["diff"].as_str().unwrap());
    repo.git(&["apply", "../fix.diff"]);
    let mut tests = std::process::Command::new("python3");
    tests.args(["-S", RUNNER.0]).current_dir(repo.path()).output().unwrap().status.success()
}

#[test]
fn two_guilty_hunks_of_six_are_reverted_where_they_have_moved() {
    let fees = |amounts: [&str; 6]| -> String {
        (0..).zip(amounts).map(|(at, amount)| format!("def fee_{at}():\n    return {amount}\n\n")).collect()
    };
    let test =
        "from fees import *\n\ndef test_sum():\n    assert fee_0() + fee_1() + fee_2() + fee_3() + fee_4() == 5\n";
    let (repo, good) = project(&[("fees.py", &fees(["1"; 6])), ("tests/test_fees.py", test)]);
    let tidied = fees(["+1", "2", "+1", "+1", "2", "9"]);
    repo.commit(&[("fees.py", &tidied)]);
    repo.commit(&[("fees.py", &format!("# A heading\n# of two lines\n{tidied}"))]);

    let report = bisect(&repo, &good, "test_sum");

    assert_eq!(hunks(&report), ["fees.py:5", "fees.py:14"]);
    assert!(report["fix"]["verified"] == true && mends(&repo, &report));
}

#[test]
fn a_deleted_file_comes_back() {
    let reads = fare(0, "2 + zones * len(__import__('glob').glob('zone *.txt'))");
    let (repo, good) = project(&[TESTS, ("fare.py", &reads), ("zone rate.txt", "no line break at the end")]);
    repo.write("NEWS.md", "Tidier\n");
    repo.delete("zone rate.txt");
    let report = bisect(&repo, &good, TEST);
    assert_eq!(hunks(&report), ["zone rate.txt:1"]);
    assert!(mends(&repo, &report));
}

#[test]
fn a_reversal_that_breaks_another_test_is_no_verified_fix() {
    let (repo, good) = project(&[TESTS]);
    repo.edit("fare.py", RIGHT, WRONG);
    repo.commit(&[("tests/test_new.py", "from fare import fare\n\ndef test_one_zone():\n    assert fare(1) == 4\n")]);
    let fix = &bisect(&repo, &good, TEST)["fix"];
    assert_eq!((&fix["verified"], &fix["breaks"]), (&false.into(), &json!(["tests/test_new.py::test_one_zone"])));
}

#[test]
fn a_failure_that_was_there_before_does_not_spoil_a_fix() {
    let (repo, good) = project(&[TESTS, ("tests/test_old.py", "def test_old():\n    assert False\n")]);
    repo.edit("fare.py", RIGHT, WRONG);
    assert_eq!(bisect(&repo, &good, TEST)["fix"]["verified"], true);
}

#[test]
fn lines_that_were_rewritten_since_give_hunks_and_no_fix() {
    let (repo, good) = project(&[TESTS]);
    let commits = editions(&repo, &[WRONG, "2 * (1 + zones)"]);
    let report = bisect(&repo, &good, TEST);
    assert_eq!((culprit(&report), hunks(&report)), (&*commits[0], vec!["fare.py:4".to_owned()]));
    assert_eq!((&report["fix"], column(&report["gaps"], "kind")), (&Value::Null, vec!["no-fix".to_owned()]));
}

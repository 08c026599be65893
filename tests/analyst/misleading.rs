//! Histories in which the first answer would be wrong.

use super::*;

#[test]
fn a_random_name_in_the_message_does_not_move_the_blame() {
    let test = "import random, string\nfrom fare import fare\n\ndef test_three_zones():\n    \
        assert fare(3) == 5, 'no ' + ''.join(random.choices(string.ascii_letters, k=9))\n";
    let (repo, good) = project(&[(TESTS.0, test)]);
    let commits = editions(&repo, &[RIGHT, WRONG, WRONG, WRONG]);
    assert_eq!(culprit(&bisect(&repo, &good, TEST)), commits[1]);
}

#[test]
fn a_commit_that_rewords_the_failure_is_not_the_culprit() {
    let code = |most: u8, words: &str| {
        format!(
            "def fare(zones):\n    if zones > {most}:\n        \n        raise ValueError('{words}')\n    return 2 + zones\n"
        )
    };
    let (repo, good) = project(&[TESTS, ("fare.py", &code(3, "far"))]);
    let broken = repo.commit(&[("fare.py", &code(2, "far"))]);
    repo.commit(&[("fare.py", &code(2, "too many zones"))]);

    let report = bisect(&repo, &good, TEST);

    assert_eq!((culprit(&report), &report["fix"]["verified"]), (broken.as_str(), &true.into()));
}

#[test]
fn a_failure_that_looked_steady_is_searched_for_again() {
    // It fails at first, then passes once on the first faulty commit, which makes the next one look guilty.
    let test = "import os\nfrom fare import fare, EDITION\n\ndef test_three_zones():\n    \
        mark = f\"{os.environ['MARKS']}/{EDITION}\"\n    is_lucky = EDITION == 1 and not os.path.exists(mark)\n    \
        open(mark, 'w').close()\n    assert is_lucky or fare(3) == 5\n";
    let code = |edition: usize, formula| format!("EDITION = {edition}\n\n{}", fare(0, formula));
    let (repo, _) = project(&[(TESTS.0, test), ("fare.py", &code(0, RIGHT))]);
    let marks = tempfile::tempdir().unwrap();
    let good = repo.commit(&[(".github/sprag.yml", &format!("{SETTINGS}  env: {{MARKS: {:?}}}\n", marks.path()))]);
    let commits = [1, 2].map(|edition| repo.commit(&[("fare.py", &code(edition, WRONG))]));

    assert_eq!(culprit(&bisect(&repo, &good, TEST)), commits[0]);
}

#[test]
fn a_fix_brings_back_the_names_and_the_empty_files_that_it_needs() {
    let old = "import math\n\n\ndef fare(zones):\n    return 2 + zones if zones < 9 else math.ceil(zones)\n";
    let (repo, good) = project(&[TESTS, ("fare.py", old)]);
    repo.commit(&[("fare.py", "# Fares\n\n\ndef fare(zones):\n    return 2 + 2 * zones\n")]);
    let report = bisect(&repo, &good, TEST);
    assert_eq!(hunks(&report), ["fare.py:5"]);
    assert!(report["fix"]["diff"].as_str().unwrap().contains("+import math\n"), "{report:#}");

    let (repo, good) = project(&[("marker", ""), (TESTS.0, "def test_three_zones():\n    open('marker')\n")]);
    repo.git(&["rm", "-q", "marker"]);
    repo.commit(&[]);
    repo.write("../fix.diff", bisect(&repo, &good, TEST)["fix"]["diff"].as_str().unwrap());
    repo.git(&["apply", "../fix.diff"]);
    assert!(repo.path().join("marker").exists());
}

#[test]
fn a_test_that_came_and_then_broke_within_the_range_is_a_regression() {
    let (repo, good) = project(&[TESTS]);
    let test = "from toll import toll\n\ndef test_toll():\n    assert toll() == 1\n";
    repo.commit(&[("toll.py", "def toll():\n    return 1\n"), ("tests/test_toll.py", test)]);
    let broken = repo.commit(&[("toll.py", "def toll():\n    return 2\n")]);

    let report = repo.json(&["analyze", "--base", &good]);

    assert_eq!(culprit(&report["regressions"][0]), broken);
}

#[test]
fn an_entry_stays_open_until_all_its_tests_pass_and_unmerged_work_is_no_risk() {
    let (repo, good) = project(&[TESTS]);
    repo.git(&["checkout", "-qb", "draft"]);
    for formula in ["3", "4", "6"] {
        repo.git(&["reset", "-q", "--hard", &good]);
        editions(&repo, &[formula]);
        repo.json(&["analyze", "--base", &good]);
    }
    repo.git(&["checkout", "-q", "main"]);
    assert_eq!(repo.json(&["risk"])["areas"], serde_json::json!([]));

    let folder = repo.path().with_file_name("register");
    let status = |base: &str| {
        repo.json(&["analyze", "--base", base, "--register", folder.to_str().unwrap()]);
        std::fs::read_to_string(folder.join("REG-004.yaml")).unwrap().contains("status: resolved")
    };
    let broken = editions(&repo, &["9"]).remove(0);
    assert!(!status(&good));
    let half_mended = editions(&repo, &["2"]).remove(0);
    assert!(!status(&broken));
    editions(&repo, &[RIGHT]);
    assert!(status(&half_mended));
}

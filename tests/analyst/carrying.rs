//! Tests that are newer than the commits that they run on.

use super::*;

const OLD_TESTS: (&str, &str) = (TESTS.0, "from fare import fare\n\ndef test_no_zone():\n    assert fare(0) == 2\n");

#[test]
fn a_new_test_goes_back_with_its_helpers_and_data() {
    let (repo, good) = project(&[("tests/prices.py", "def wanted():\n    return 0\n")]);
    let commits = editions(&repo, &[RIGHT, WRONG, WRONG]);
    repo.commit(&[
        (TESTS.0, "from fare import fare\nfrom tests.prices import wanted\n\ndef test_three_zones():\n    assert fare(3) == wanted()\n"),
        ("tests/prices.py", "def wanted():\n    return int(open('tests/price.txt').read())\n"),
        ("tests/price.txt", "5"),
    ]);
    let report = bisect(&repo, &good, TEST);
    assert_eq!((culprit(&report), &report["carried_back"]), (&*commits[1], &true.into()));
}

#[test]
fn a_culprit_that_bent_the_test_is_not_passed_over() {
    let (repo, good) = project(&[TESTS]);
    let wanted = repo.commit(&[("fare.py", &fare(0, WRONG)), (TESTS.0, &TESTS.1.replace("== 5", "== 8"))]);
    editions(&repo, &[WRONG]);
    repo.commit(&[TESTS]);
    let report = bisect(&repo, &good, TEST);
    assert_eq!((culprit(&report), hunks(&report)), (&*wanted, vec!["fare.py:4".to_owned()]));
}

#[test]
fn a_helper_that_does_not_load_on_older_commits_stays_behind() {
    let conftest = "import pytest\n\n@pytest.fixture\ndef zones():\n    return 3\n";
    let (repo, good) = project(&[DETECTED, OLD_TESTS, ("tests/conftest.py", conftest)]);
    let wanted = editions(&repo, &[WRONG]).remove(0);
    let bad = repo.commit(&[("tickets.py", ""), ("tests/conftest.py", &format!("import tickets\n{conftest}"))]);
    repo.commit(&[
        ("fare.py", &fare(1, RIGHT)),
        ("tests/test_new.py", "from fare import fare\n\ndef test_zones(zones):\n    assert fare(zones) == 5\n"),
    ]);

    let report = repo.json(&["bisect", "--good", &good, "--bad", &bad, "--test", "test_zones", "--test-from", "HEAD"]);

    assert_eq!((culprit(&report), &report["fix"]["verified"]), (&*wanted, &true.into()));
}

#[test]
fn production_code_with_a_tests_name_stays_behind() {
    let uses = format!("from rules.tests import rate\n{}", fare(0, "2 + rate() * zones"));
    let (repo, good) = project(&[OLD_TESTS, ("fare.py", &uses), ("rules/tests.py", "def rate():\n    return 1\n")]);
    let wanted = repo.edit("rules/tests.py", "1", "2");
    repo.commit(&[TESTS]);
    let report = repo.sprag(&["bisect", "--good", &good, "--test", TEST]).stdout;
    assert!(
        report.starts_with(&format!("Found: {wanted:.7}")) && report.contains("no passing test breaks.\n"),
        "{report}"
    );
}

#[test]
fn a_test_goes_back_alone_if_its_file_needs_newer_code() {
    let (repo, good) = project(&[OLD_TESTS]);
    let commits = editions(&repo, &[RIGHT, WRONG, WRONG]);
    let test = "import math\nimport tickets\nfrom fare import fare\n\ndef three():\n    return math.isqrt(9)\n\n\
                def test_three_zones():\n    assert fare(three()) == 5\n";
    repo.commit(&[("tickets.py", ""), (TESTS.0, test)]);
    assert_eq!(culprit(&bisect(&repo, &good, TEST)), commits[1]);
}

#[test]
fn a_case_in_a_helper_goes_back_with_it_and_a_version_without_that_case_blames_nothing() {
    let tests = |imports: &str, check: &str| {
        format!(
            "{imports}from fare import fare\n\ndef check():\n    assert {check}\n\ndef test_three_zones():\n    check()\n"
        )
    };
    let (repo, good) = project(&[(TESTS.0, &tests("", "fare(0)"))]);
    let commits = editions(&repo, &[RIGHT, WRONG, WRONG]);
    let bad = repo.commit(&[("tickets.py", "ZONES = 3\n"), (TESTS.0, &tests("import tickets\n", "fare(0)"))]);
    let bisect_with = |check: &str| {
        repo.commit(&[(TESTS.0, &tests("import tickets\n", check))]);
        repo.json(&["bisect", "--good", &good, "--bad", &bad, "--test", TEST, "--test-from", "HEAD"])
    };

    assert_eq!(culprit(&bisect_with("fare(3) == 5")), commits[1]);
    assert_eq!(bisect_with("fare(tickets.ZONES) == 5")["status"], "not-reproduced");
}

#[test]
fn across_a_renamed_function_each_commit_runs_its_own_test() {
    let (repo, good) = project(&[TESTS]);
    let renamed = |text: &str| text.replace("fare(", "price(").replace("import fare", "import price");
    repo.commit(&[("fare.py", &renamed(&fare(0, RIGHT))), (TESTS.0, &renamed(TESTS.1))]);
    let wanted = repo.edit("fare.py", RIGHT, WRONG);
    repo.commit(&[("NEWS.md", "News\n")]);
    let report = bisect(&repo, &good, TEST);
    assert_eq!((culprit(&report), &report["carried_back"]), (&*wanted, &false.into()));

    let bad = repo.git(&["rev-parse", "HEAD"]);
    repo.edit(TESTS.0, "price(3) == 5", "price(4) == 6");
    let given = repo.json(&["bisect", "--good", &good, "--bad", &bad, "--test", TEST, "--test-from", "HEAD"]);
    assert_eq!(given["status"], "not-reproduced", "no other version stands in for one that was asked for");
}

#[test]
fn a_commit_that_broke_the_test_itself_is_named_as_such() {
    let (repo, good) = project(&[TESTS]);
    let wanted = repo.edit(TESTS.0, "== 5", "== 6");
    editions(&repo, &[RIGHT]);
    let report = repo.sprag(&["bisect", "--good", &good, "--test", TEST]).stdout;
    assert!(
        report.starts_with(&format!("Found: {wanted:.7}")) && report.contains("reverts a change to the tests"),
        "{report}"
    );
}

#[test]
fn a_rust_test_beside_the_code_goes_back_without_that_code() {
    let library = |formula: &str, test: &str| {
        format!(
            "pub fn fare(zones: u32) -> u32 {{\n    {formula}\n}}\n\n#[cfg(test)]\nmod tests {{\n    use super::*;\n\n    #[test]\n    fn none() {{\n        assert_eq!(fare(0), 2);\n    }}\n{test}}}\n"
        )
    };
    let manifest = "[package]\nname = \"fares\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[lib]\ndoctest = false\n";
    let repo = Checkout::empty();
    let good = repo.commit(&[DETECTED, ("Cargo.toml", manifest), ("src/lib.rs", &library(RIGHT, ""))]);
    let wanted = repo.commit(&[("src/lib.rs", &library(WRONG, ""))]);
    repo.commit(&[(
        "src/lib.rs",
        &library(WRONG, "    #[test]\n    fn three() {\n        assert_eq!(fare(3), 5);\n    }\n"),
    )]);

    let report = bisect(&repo, &good, "three");

    assert_eq!((culprit(&report), hunks(&report)), (&*wanted, vec!["src/lib.rs:2".to_owned()]));
    assert_eq!(report["fix"]["verified"], true);
}

//! The kinds of regression, and the report.

use serde_json::json;

use super::*;
use crate::support::column;

#[track_caller]
fn analyze(repo: &Checkout, base: &str) -> Value {
    repo.json(&["analyze", "--base", base])
}

#[test]
fn the_report_explains_a_regression_from_its_symptom_to_its_prevention() {
    let (repo, good) = project(&[
        TESTS,
        ("fare.py", &fare(0, "2 + zones if zones <= 3 else 9")),
        ("ticket.py", "from fare import fare\n\ndef ticket():\n    return fare(1)\n"),
        ("machine.py", "from ticket import ticket\n\ndef sell():\n    return ticket()\n"),
        ("weather.py", "def outlook():\n    return 'rain'\n"),
        (DETECTED.0, &format!("{SETTINGS}benchmarks: [{{command: cat figures.json}}]\n")),
        ("figures.json", r#"[{"name": "latency", "value": 200, "unit": "ms"}]"#),
    ]);
    repo.edit("fare.py", "<=", "<");
    repo.edit("figures.json", "200", "230");

    let answer = repo.sprag(&["analyze", "--base", &good, "--format", "markdown"]);

    assert_eq!(answer.status, 1);
    insta::assert_snapshot!(steady(&answer.stdout));
}

#[test]
fn a_sound_range_has_no_regression() {
    let (repo, good) = project(&[TESTS]);
    repo.commit(&[("tests/test_wish.py", "def test_wish():\n    assert False\n")]);
    let answer = repo.sprag(&["analyze", "--base", &good]);
    assert!(answer.status == 0 && answer.stdout.contains("no commit was shown to break it"), "{}", answer.stdout);
}

#[test]
fn tests_of_one_kind_and_cause_are_one_regression() {
    let test = |note: &str, check: &str| format!("from fare import fare\n\n{note}\ndef test_it():\n    {check}\n");
    let snapshot = test("def assert_match_snapshot(value):\n    assert value == 3\n", "assert_match_snapshot(fare(1))");
    let (repo, good) = project(&[
        TESTS,
        ("tests/test_twin.py", &test("", "assert fare(1) == 3")),
        ("tests/test_clients.py", &test("# @contract", "assert fare(1) == 3")),
        ("tests/test_fraud.py", &test("# @security", "assert fare(1) == 3")),
        ("tests/test_look.py", &snapshot),
    ]);
    let wanted = repo.edit("fare.py", RIGHT, WRONG);

    let report = analyze(&repo, &good);

    assert_eq!(kinds(&report), ["api critical", "functional high", "security critical", "visual low"]);
    assert!(report["regressions"].as_array().unwrap().iter().all(|regression| culprit(regression) == wanted));
    assert_eq!(column(&report["regressions"][2]["tests"], "name"), ["test_it", "test_three_zones"]);

    repo.git(&["reset", "-q", "--hard", &good]);
    let good = repo.commit(&[
        ("tests/test_print.py", &snapshot),
        ("tests/test_twin.py", &test("# @critical", "assert fare(1) == 3")),
    ]);
    repo.edit("fare.py", RIGHT, WRONG);
    assert_eq!(
        kinds(&analyze(&repo, &good)),
        ["api critical", "functional critical", "security critical", "visual medium"]
    );
}

#[test]
fn a_fault_that_most_modules_depend_on_is_critical() {
    let (repo, _) = project(&[TESTS]);
    (0..6).for_each(|at| {
        repo.write(&format!("line_{at}.py"), "from fare import fare\n\ndef price():\n    return fare(2)\n")
    });
    let good = repo.commit(&[]);
    repo.edit("fare.py", RIGHT, WRONG);
    let report = analyze(&repo, &good);
    assert_eq!(kinds(&report), ["functional critical"]);
    assert_eq!(report["regressions"][0]["scope"], "system-wide");
}

#[test]
fn a_removed_endpoint_is_read_from_the_code() {
    let route = "\n@app.get('/fares/<int:zones>')\ndef quote(zones):\n    return zones\n";
    let (repo, good) =
        project(&[TESTS, ("api.py", &format!("from flask import Flask\napp = Flask(__name__)\n{route}"))]);
    editions(&repo, &[RIGHT]);
    let wanted = repo.edit("api.py", route, "");
    repo.commit(&[("NEWS.md", "Leaner\n")]);

    let report = analyze(&repo, &good);

    let regression = &report["regressions"][0];
    assert_eq!((kinds(&report), culprit(regression)), (vec!["api critical".to_owned()], &*wanted));
    assert_eq!(
        (&regression["title"], hunks(regression)),
        (&json!("GET /fares/{zones} was removed"), vec!["api.py:2".to_owned()])
    );
    assert!(regression["recommended_tests"][0].as_str().unwrap().starts_with("A contract test"));
}

#[test]
fn a_broken_contract_is_read_from_the_code() {
    let api = "from fastapi import FastAPI\napp = FastAPI()\n\n@app.get('/fares')\ndef quote(zones: int = 1): ...\n";
    let (repo, good) = project(&[TESTS, ("api.py", api)]);
    editions(&repo, &[RIGHT]);
    let wanted = repo.edit("api.py", " = 1", "");
    repo.commit(&[("NEWS.md", "Stricter\n")]);

    let report = analyze(&repo, &good);

    let regression = &report["regressions"][0];
    assert_eq!((kinds(&report), culprit(regression)), (vec!["api critical".to_owned()], &*wanted));
    assert_eq!(hunks(regression), ["api.py:5"]);
}

#[test]
fn a_scanners_new_error_is_a_security_regression() {
    let settings = format!("{SETTINGS}  lint: [{{command: ruff check --select S307 --output-format sarif}}]\n");
    let (repo, good) = project(&[TESTS, (DETECTED.0, &settings), ("old.py", "eval(input())\n")]);
    let commits = editions(&repo, &[RIGHT, "2 + eval(str(zones))", "2 + eval(str(zones))"]);

    let report = analyze(&repo, &good);

    assert_eq!(kinds(&report), ["security critical"]);
    let regression = &report["regressions"][0];
    assert_eq!((culprit(regression), hunks(regression)), (&*commits[1], vec!["fare.py:4".to_owned()]));
}

#[test]
fn beyond_the_tenth_cause_the_rest_is_one_regression() {
    let rates = |offset: usize| {
        (0..12).map(|at| format!("def rate_{at}():\n    return {}\n\n", at + offset)).collect::<String>()
    };
    let tests: String = (0..12).map(|at| format!("def test_{at}():\n    assert rates.rate_{at}() == {at}\n")).collect();
    let (repo, good) = project(&[("rates.py", &rates(0)), ("tests/test_rates.py", &format!("import rates\n{tests}"))]);
    repo.commit(&[("rates.py", &rates(20))]);
    let report = analyze(&repo, &good);
    let regressions = report["regressions"].as_array().unwrap();
    assert_eq!((regressions.len(), regressions[10]["tests"].as_array().unwrap().len()), (11, 2));
}

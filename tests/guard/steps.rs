//! A `test` script's options and other steps.

use super::*;

const JS_FARE: (&str, &str) = ("fare.js", "exports.fare = (zones) => 2 + zones;\nexports.town = 'Bern';\n");
const TESTS: (&str, &str) =
    ("a.test.js", "require('node:test')('adds', () => require('assert').equal(require('./fare').fare(1), 3));\n");
const CHECK: (&str, &str) = ("check.js", "require('assert').ok(require('./fare').town, 'no town');\n");

/// The change breaks `check.js` and no test.
fn with_scripts(scripts: &str) -> Checkout {
    let manifest = format!(r#"{{"scripts": {{{scripts}}}}}"#);
    let change = [("fare.js", "exports.fare = (zones) => 2 + zones;\n")];
    propose(&[&[("package.json", &manifest), JS_FARE, TESTS, CHECK]], &change)
}

#[test]
fn a_step_before_or_after_the_runner_is_judged_and_not_counted() {
    for scripts in [
        r#""test": "node check.js && node --test""#,
        r#""test": "node --test", "posttest": "node check.js""#,
        r#""test": "run-s test:*", "test:unit": "node --test", "test:types": "node check.js""#,
    ] {
        let repo = with_scripts(scripts);

        let report = guard(&repo, "fail");

        assert_eq!(classes(&report), "regressions: node check.js", "{scripts}");
        assert_eq!(report["tests"]["after"]["total"], 1);
        assert!(reproduce(&repo, &report["tests"]["regressions"][0]).contains("no town"));
    }
}

#[test]
fn what_a_workspaces_root_checks_besides_its_members_tests_is_a_gap() {
    let base = [
        ("package.json", r#"{"scripts": {"test": "npm run test:types --workspaces && npm test --workspaces"}}"#),
        ("packages/a/package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("packages/a/a.test.js", "require('node:test')('opens', () => {});"),
    ];

    let report = guard(&propose(&[&base], &[("packages/a/a.js", "")]), "pass");

    assert_gap(&report, "not-run", "`npm run test:types --workspaces` of the `test` script was not run");
    assert!(!report["gaps"].to_string().contains("`npm test --workspaces`"));
}

#[test]
fn a_script_that_starts_its_runner_in_a_condition_or_a_loop_is_one_test() {
    let condition = "if true; then node --test && node check.js; else mocha; fi";
    let repetition = "for FILE in check.js; do echo $FILE; node --test $FILE || exit 1; done";
    for script in [condition, repetition] {
        let repo = with_scripts(&format!(r#""test": "{script}""#));

        assert_eq!(classes(&guard(&repo, "fail")), "regressions: npm test", "{script}");
    }
}

#[test]
fn a_step_can_be_bisected() {
    let repo = with_scripts(r#""test": "node --test && node check.js""#);

    let found = repo.json(&["bisect", "--good", "main", "--test", "package.json::(step)::node check.js"]);

    assert_eq!(found["status"], "found", "{found:#}");
}

#[test]
fn a_step_that_cannot_be_judged_is_a_gap() {
    let scripts = r#""test": "node --test && no-such-linter && node check.js || true; node check.js &""#;

    let report = guard(&with_scripts(scripts), "pass");

    assert_eq!(classes(&report), "");
    assert_gap(&report, "not-run", "the step `no-such-linter` fails, as on the base");
    assert_gap(&report, "not-run", "`node check.js` was not run");
}

#[test]
fn an_option_with_several_values_keeps_them_and_an_expected_failure_is_no_pass() {
    let manifest = r#"{"scripts": {"test": "jest --testPathIgnorePatterns dist e2e"}}"#;
    let tests = "
        test('adds', () => expect(require('./fare').fare(1)).toBe(3));
        test('starts @critical', () => expect(require('./fare').fare(0)).toBe(2));
    ";
    let base =
        [("package.json", manifest), JS_FARE, ("a.test.js", tests), ("e2e/a.test.js", "test('opens', () => {});")];
    let change = [
        ("fare.js", "exports.fare = () => 0;"),
        ("a.test.js", &*tests.replace("test('starts", "test.failing('starts")),
    ];
    let repo = propose(&[&base], &change);

    let report = guard(&repo, "fail");

    assert_eq!(classes(&report), "regressions: adds; newly_skipped: starts @critical");
    assert!(reproduce(&repo, &report["tests"]["regressions"][0]).contains("1 failed"));
}

#[test]
fn a_coverage_threshold_is_judged() {
    let manifest =
        r#"{"scripts": {"test": "jest --coverage"}, "jest": {"coverageThreshold": {"global": {"functions": 100}}}}"#;
    let tests = "test('adds', () => expect(require('./fare').fare(1)).toBe(3));";
    let untested = format!("{}exports.refund = () => 0;\n", JS_FARE.1);
    let repo = propose(&[&[("package.json", manifest), JS_FARE, ("a.test.js", tests)]], &[("fare.js", &untested)]);

    let report = guard(&repo, "fail");

    assert_eq!(classes(&report), "regressions: coverage threshold");
    assert!(text(&report["tests"]["regressions"][0]["message"]).contains("threshold"), "{report:#}");
}

#[test]
fn a_program_that_the_script_needs_is_named() {
    let report = guard(&with_scripts(r#""test": "no-such-launcher check""#), "inconclusive");

    assert_gap(&report, "tool-missing", "`npm test` needs `no-such-launcher`, which is not installed");
}

#[test]
fn a_manifest_that_the_change_breaks_is_named() {
    let repo = propose(&[TRAM], &[("pyproject.toml", "[tool.ruff]\nline-length = \n")]);

    assert_gap(&guard(&repo, "inconclusive"), "invalid-manifest", "at line 2");
}

#[test]
fn a_script_with_two_vitests_reruns_only_the_failing_file() {
    let manifest =
        r#"{"type": "module", "scripts": {"test": "vitest run --globals --dir a && vitest run --globals --dir b"}}"#;
    let repo = propose(
        &[&[
            ("package.json", manifest),
            ("fare.js", "export const fare = 2;"),
            ("a/a.test.js", "import { fare } from '../fare';\ntest('charges', () => expect(fare).toBe(2));"),
            ("b/b.test.js", "require('fs').appendFileSync(process.env.LOADS, '.');\ntest('opens', () => {});"),
        ]],
        &[("fare.js", "export const fare = 3;")],
    );
    let loads = repo.data_dir().with_file_name("loads");

    let done = repo.command(&["guard", "--format", "json"]).env("LOADS", &loads).output().unwrap();

    assert_eq!(classes(&serde_json::from_slice(&done.stdout).unwrap()), "regressions: charges");
    assert_eq!(
        std::fs::read_to_string(loads).unwrap(),
        "...",
        "on each side, and to see whether it runs the changed line"
    );
}

#[test]
fn mocha_without_a_script_or_a_test_folder_is_given_the_test_files() {
    let test = "it('adds', () => require('assert').equal(require('../fare').fare(1), 3));";
    let base = [
        ("package.json", r#"{"devDependencies": {"mocha": "*"}}"#),
        JS_FARE,
        ("static/fare.test.js", test),
        ("e2e/page.spec.js", "const { test } = require('@playwright/test');"),
    ];
    let repo = propose(&[&base], &[("fare.js", "exports.fare = () => 0;")]);

    let report = guard(&repo, "fail");

    assert_eq!(classes(&report), "regressions: adds");
    assert!(reproduce(&repo, &report["tests"]["regressions"][0]).contains("1 failing"));
}

//! What must not excuse a break, and what must not be blamed for one.

use super::*;

const NODE_TEST: &str = "const test = require('node:test'), assert = require('assert');";

#[test]
fn a_cached_base_is_built_before_its_tests_run_again() {
    let test = format!(
        "{NODE_TEST} test('is one', () => assert.equal(require('../lib/dist/one').one, 1)); test('b', () => {{}});"
    );
    let options = r#"{"compilerOptions": {"composite": true, "outDir": "dist", "types": [], "lib": ["es5"]}}"#;
    let base = [
        ("package.json", r#"{"scripts": {"test": "node --test test/"}}"#),
        ("tsconfig.json", r#"{"files": [], "references": [{"path": "lib"}]}"#),
        ("lib/tsconfig.json", options),
        ("lib/one.ts", "export const one = 1;\n"),
        ("test/one.js", &test),
    ];
    let repo = propose(&[&base], &[("lib/one.ts", "export const one = 2;\n")]);

    assert_eq!([guard(&repo, "fail"), guard(&repo, "fail")].map(|at| classes(&at)), ["regressions: is one"; 2]);
}

#[test]
fn a_nested_script_does_not_hide_what_the_outer_runner_saw_nor_a_failed_build() {
    let test = format!("{NODE_TEST} test('is one', () => assert.equal(require('./one'), 1));");
    let base = [
        ("package.json", r#"{"scripts": {"test": "npm run build && node --test", "build": "node bundle.js"}}"#),
        ("bundle.js", ""),
        ("test/top.js", ""),
        ("apps/docs/package.json", r#"{"scripts": {"test": "node --check one.js"}}"#),
        ("apps/docs/one.js", "module.exports = 1;\n"),
        ("apps/docs/one.test.js", &test),
    ];
    let repo = propose(&[&base], &[("apps/docs/one.js", "module.exports = 2;\n")]);
    assert_eq!(classes(&guard(&repo, "fail")), "regressions: is one");

    repo.branch();
    repo.commit(&[("bundle.js", "throw new Error('no bundle');\n")]);
    assert_gap(&guard(&repo, "inconclusive"), "unexplained-exit", "On the head");
}

#[test]
fn an_old_failure_does_not_hide_an_error_outside_any_test() {
    let test = "afterAll(() => require('./gate').close());\ntest('opens', () => {});\ntest('old', () => fail());\n";
    let base = [
        ("package.json", r#"{"scripts": {"test": "jest"}}"#),
        ("gate.js", "exports.close = () => {};"),
        ("a.test.js", test),
    ];
    let repo = propose(&[&base], &[("gate.js", "")]);

    assert_gap(&guard(&repo, "inconclusive"), "unexplained-exit", "an error outside any test");
}

#[test]
fn a_command_that_dies_or_has_no_folder_is_inconclusive() {
    let settings = |folder| {
        let command = format!("{{command: sh run.sh, report: r.xml, folder: {folder}}}");
        format!("guard: {{setup: [], tests: [{command}]}}\n")
    };
    let report =
        r#"echo '<testsuite><testcase name="a"/><testcase name="old"><failure/></testcase></testsuite>' >r.xml"#;
    let repo = propose(
        &[&[(".github/sprag.yml", &settings("server")), ("server/run.sh", report)]],
        &[("server/run.sh", &format!("{report}; kill -ABRT $$"))],
    );
    assert_gap(&guard(&repo, "inconclusive"), "unreadable-output", "did not finish");

    let repo = propose(&[&[(".github/sprag.yml", &settings("sever")), ("server/run.sh", report)]], &[]);
    assert_gap(&guard(&repo, "inconclusive"), "no-such-folder", "`sever`");
}

#[test]
fn a_change_to_a_linters_settings_is_linted() {
    let repo = propose(&[&[("ruff.toml", ""), ("fare.py", FARE)]], &[("ruff.toml", "line-length = = 9\n")]);
    assert_gap(&guard(&repo, "inconclusive"), "unreadable-output", "Ruff");
}

#[test]
fn mypy_checks_what_the_project_has_it_check() {
    let base = [("mypy.ini", "[mypy]\nstrict = True\n"), ("Makefile", "check:\n\tmypy src\n"), ("src/fare.py", "")];
    let repo = propose(&[&base], &[("tools/untyped.py", FARE)]);
    assert_eq!(guard(&repo, "pass")["types"]["status"], "pass");
}

#[test]
fn cached_results_are_checked_before_they_fail_a_change() {
    let outside = tempfile::tempdir().unwrap();
    let flag = outside.path().join("flag");
    let tests = format!(
        "import os, pytest\ndef test_a(): pass\n@pytest.mark.skipif(not os.path.exists({flag:?}), reason='')\ndef test_b(): 1 / 0\n"
    );
    let finding = r#"{"ruleId": "old", "level": "error", "message": {"text": "m"}}"#;
    let lint = format!(r#"[ -e {flag:?} ] && found='{finding}'; echo "{{\"runs\": [{{\"results\": [$found]}}]}}""#);
    let settings = "guard: {setup: [], reruns: 1, lint: [{command: sh lint.sh}]}\n";
    let repo = propose(&[&[(".github/sprag.yml", settings), ("test_a.py", &tests), ("lint.sh", &lint)]], &[]);
    guard(&repo, "pass");

    std::fs::write(flag, "").unwrap();

    assert_eq!(classes(&guard(&repo, "pass")), "pre_existing: test_b");
}

#[test]
fn a_submodule_that_only_the_head_lacks_is_no_regression() {
    let test = "def test_a(): pass\ndef test_reads(): open('dep/data.txt')\n";
    let repo = propose(&[&[("test_a.py", test), ("dep/data.txt", "")]], &[]);
    repo.git(&["rm", "-rq", "dep"]);
    repo.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{},dep", "1".repeat(40))]);
    repo.git(&["commit", "-qm", "Use a submodule"]);

    let report = guard(&repo, "inconclusive");

    assert_gap(&report, "missing-submodule", "not put down to the change");
    assert_eq!(classes(&report), "");
}

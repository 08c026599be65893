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
    assert_eq!(classes(&guard(&repo, "fail")), "regressions: node bundle.js");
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

    assert_gap(&report, "missing-submodule", "may come from its absence");
    assert_eq!(classes(&report), "");
}

#[test]
fn an_old_failure_does_not_hide_a_failed_build() {
    let test = format!("{NODE_TEST} test('opens', () => {{}}); test('old', () => assert.fail());");
    let base = [
        ("package.json", r#"{"scripts": {"test": "npm run build && node --test", "build": "node bundle.js"}}"#),
        ("bundle.js", ""),
        ("test/gate.js", &test),
    ];
    let repo = propose(&[&base], &[("bundle.js", "throw new Error('no bundle');\n")]);
    assert_eq!(classes(&guard(&repo, "fail")), "regressions: node bundle.js; pre_existing: old");
}

#[test]
fn a_file_that_exits_before_its_tests_has_not_passed() {
    let test = format!("{NODE_TEST} require('../cli'); for (const name of ['a', 'b']) test(name, () => {{}});");
    let base = [("package.json", r#"{"scripts": {"test": "node --test"}}"#), ("cli.js", ""), ("test/cli.js", &test)];
    let report = guard(&propose(&[&base], &[("cli.js", "process.exit(0);\n")]), "inconclusive");
    assert_gap(&report, "unexplained-exit", "`test/cli.js` exited with 0");
    assert_eq!(classes(&report), "");
}

#[test]
fn a_runner_starts_in_the_folder_that_the_script_enters() {
    let test =
        "it('reads', () => require('assert').equal(require('fs').readFileSync('fare.txt'), 5)); it('b', () => {});";
    let base = [
        ("package.json", r#"{"scripts": {"test": "cd server && mocha checks"}}"#),
        ("server/fare.txt", "5"),
        ("server/checks/fare.js", test),
    ];
    let repo = propose(&[&base], &[("server/fare.txt", "6")]);
    assert_eq!(classes(&guard(&repo, "fail")), "regressions: reads");
}

#[test]
fn a_new_row_of_a_table_does_not_inherit_an_old_failure() {
    let test = "import pytest\nfrom rows import ROWS\n@pytest.mark.parametrize('row', ROWS)\ndef test_row(row):\n    assert row == 'ok'\n";
    let base = [("conftest.py", ""), ("rows.py", "ROWS = ['ok', 'euro']\n"), ("test_rows.py", test)];
    let report = guard(&propose(&[&base], &[("rows.py", "ROWS = ['ok', 'yen']\n")]), "fail");
    assert_eq!(report["tests"]["new_failures"][0]["id"], "test_rows.py::test_row[yen]");
}

#[test]
fn a_version_in_the_name_of_a_case_may_change() {
    let test = "import pytest\nfrom about import VERSION\n@pytest.mark.critical\n@pytest.mark.parametrize('it', [VERSION])\n\
        def test_version(it): pass\n";
    let base = [("conftest.py", ""), ("about.py", "VERSION = '1.4'\n"), ("test_about.py", test)];
    assert_eq!(classes(&guard(&propose(&[&base], &[("about.py", "VERSION = '1.5'\n")]), "pass")), "");
}

#[test]
fn a_selected_doctest_runs() {
    let code = |fare: u8| format!("def fare():\n    '''\n    >>> fare()\n    5\n    '''\n    return {fare}\n");
    let base = [
        (".github/sprag.yml", "guard: {setup: [], select: scan}\n"),
        ("pytest.ini", "[pytest]\naddopts = --doctest-modules\npythonpath = .\n"),
        ("fares.py", &code(5)),
        ("test_fares.py", "from fares import fare\ndef test_any(): assert fare()\n"),
    ];
    assert_eq!(classes(&guard(&propose(&[&base], &[("fares.py", &code(6))]), "fail")), "regressions: fares.fare");
}

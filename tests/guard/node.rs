//! JavaScript's runners. Each meets the same change: a wrong fare, a file that stops loading, and a hook that fails.

use super::*;

const JS_FARE: (&str, &str) = ("fare.js", "exports.fare = (zones) => 2 + zones;\n");
const WRONG_JS_FARE: (&str, &str) = ("fare.js", "exports.fare = (zones) => 2 + 2 * zones;\n");

/// `prelude` defines `assert`, `describe`, `it` and `before`.
fn story(script: &str, prelude: &str, more: Files) -> (Checkout, Value) {
    let manifest = format!(r#"{{"scripts": {{"test": "npm run lint && TOWN=Bern {script}", "lint": "false"}}}}"#);
    let file = |body: &str| format!("{prelude}\nconst {{ fare }} = require('../fare.js');\n{}", support::dedent(body));
    let fares = file(
        "
        describe('fare', () => {
          it('starts at two', () => assert.equal(fare(0), 2));
          it('adds a zone (cheap)', () => assert.equal(fare(1), 3, 'a zone costs one'));
          it('sees the script', () => assert.equal(process.env.TOWN, 'Bern'));
          for (const zones of [0, 2]) it(`costs ${zones} more`, () => assert.equal(fare(zones), 2 + zones));
        });
        describe('ticket', () => {
          before(() => { assert.equal(fare(1), 3, 'no price list'); });
          it('is printed', () => {});
        });
        ",
    );
    let loading = file("assert.equal(fare(1), 3, 'a bad table');\nit('has a table', () => {});\n");
    let base = [("package.json", &*manifest), JS_FARE, ("test/a.test.js", &loading), ("test/fare.test.js", &fares)];
    let repo = propose(&[&base, more], &[WRONG_JS_FARE]);

    let report = guard(&repo, "fail");

    let regressions = &report["tests"]["regressions"];
    let expected = [
        "test/a.test.js::has a table",
        "test/fare.test.js::fare::adds a zone (cheap)",
        "test/fare.test.js::fare::costs ${zones} more[costs 2 more]",
        "test/fare.test.js::ticket::is printed",
    ];
    assert_eq!(column(regressions, "id"), expected, "{report:#}");
    for (place, words) in [(0, "a bad table"), (1, "a zone costs one"), (3, "no price list")] {
        assert!(text(&regressions[place]["message"]).contains(words), "{:#}", regressions[place]);
    }
    assert_eq!([&report["tests"]["after"]["passed"], &report["tests"]["after"]["errored"]], [3, 2]);
    assert_eq!(regressions[1]["suspects"][0]["file"], "fare.js");
    (repo, report)
}

#[test]
fn jest() {
    let (repo, report) = story("jest --bail --watchAll", "const assert = require('assert'), before = beforeAll;", &[]);

    repo.edit("package.json", " --bail --watchAll", "");
    assert!(reproduce(&repo, &report["tests"]["regressions"][1]).contains("1 failed, 5 skipped"));
}

#[test]
fn vitest() {
    let (repo, report) =
        story("vitest --globals --bail 1", "const assert = require('assert'), before = beforeAll;", &[]);

    assert!(reproduce(&repo, &report["tests"]["regressions"][1]).contains("1 failed | 5 skipped"));
}

#[test]
fn mocha() {
    let (repo, report) =
        story("mocha -R dot test/", "const assert = require('assert');", &[(".mocharc.json", r#"{"bail": true}"#)]);

    assert!(reproduce(&repo, &report["tests"]["regressions"][1]).contains("1 failing"));
}

#[test]
fn node_test() {
    let prelude = "const assert = require('assert'), { describe, it, before } = require('node:test');";
    let (repo, report) = story("node --test test/*.test.js", prelude, &[]);

    assert!(reproduce(&repo, &report["tests"]["regressions"][1]).contains("a zone costs one"));
}

#[test]
fn jests_todos_retries_and_repeated_titles_are_not_plain_passes() {
    let base = "
        test('later', () => {});
        test('twin', () => { throw new Error('old'); });
        test('twin', () => {});
        test('lucky', () => {});
    ";
    let head = "
        jest.retryTimes(1);
        let tries = 0;
        test.todo('later');
        test('twin', () => { throw new Error('old'); });
        test('twin', () => { throw new Error('new'); });
        test('lucky', () => { expect(++tries).toBe(2); });
    ";
    let repo = propose(&[&[("package.json", r#"{"jest": {}}"#), ("a.test.js", base)]], &[("a.test.js", head)]);

    assert_eq!(
        classes(&guard(&repo, "fail")),
        "regressions: twin; pre_existing: twin; flaky: lucky; newly_skipped: later"
    );
}

#[test]
fn a_stray_only_shuts_tests_out() {
    let tests = "it('one', () => {});\nit('two @critical', () => {});\n";
    for runner in ["mocha", "vitest --globals"] {
        let manifest = format!(r#"{{"scripts": {{"test": "{runner}"}}}}"#);
        let change = [("test/a.test.js", &*tests.replacen("it(", "it.only(", 1))];
        let repo = propose(&[&[("package.json", &manifest), ("test/a.test.js", tests)]], &change);

        assert_eq!(classes(&guard(&repo, "fail")), "newly_skipped: two @critical", "{runner}");
    }
}

#[test]
fn an_unknown_script_gets_no_arguments_and_no_input_and_a_placeholder_is_no_runner() {
    let check = "
        const assert = require('assert');
        assert(process.argv.length === 2 && process.env.CI && !require('fs').readFileSync(0).length);
        assert.equal(require('./fare').fare(1), 3);
    ";
    let base = [("package.json", r#"{"scripts": {"test": "node check.js"}}"#), ("check.js", check), JS_FARE];
    let repo = propose(&[&base], &[WRONG_JS_FARE]);
    assert_eq!(classes(&guard(&repo, "fail")), "regressions: npm test");

    repo.commit(&[("package.json", r#"{"scripts": {"test": "echo none"}}"#)]);
    assert_eq!(guard(&repo, "fail")["tests"]["silenced_packages"][0], ".");
}

#[test]
fn a_manifest_that_does_not_parse_is_named() {
    let repo = propose(&[&[("package.json", r#"{"scripts": {"test": "jest",}}"#), JS_FARE]], &[WRONG_JS_FARE]);

    assert!(text(&guard(&repo, "inconclusive")["doubts"][0]["output"]).contains("package.json"));
}

#[test]
fn what_the_script_builds_first_is_built_on_each_side() {
    let manifest =
        r#"{"scripts": {"pretest": "npm run build", "build": "cp fare.js built.js", "test": "node --test"}}"#;
    let tests = "require('node:test')('zone', () => require('assert').equal(require('./built').fare(1), 3));\n";
    let repo = propose(&[&[("package.json", manifest), ("a.test.js", tests), JS_FARE]], &[WRONG_JS_FARE]);

    let report = guard(&repo, "fail");

    assert_eq!(classes(&report), "regressions: zone");
    reproduce(&repo, &report["tests"]["regressions"][0]);
}

#[test]
fn every_runner_of_the_script_counts_and_one_that_is_unknown_is_a_gap() {
    let script = "mocha unit && ZONES=1 mocha unit && node --test system/fare.js && playwright test";
    let manifest = format!(r#"{{"scripts": {{"test": "{script}"}}}}"#);
    let prelude = "const assert = require('assert'), { fare } = require('../fare.js');";
    let unit = format!("{prelude} const z = +process.env.ZONES || 0; it('adds', () => assert.equal(fare(z), 2 + z));");
    let system = format!("{prelude} require('node:test')('costs four', () => assert.equal(fare(2), 4));");
    let base = [("package.json", &*manifest), JS_FARE, ("unit/fare.js", &unit), ("system/fare.js", &system)];
    let repo = propose(&[&base], &[WRONG_JS_FARE]);

    let report = guard(&repo, "fail");

    assert_eq!(classes(&report), "regressions: adds, costs four");
    assert_eq!(report["tests"]["after"]["total"], 2);
    assert_gap(&report, "not-run", "`playwright test` was not run");
    reproduce(&repo, &report["tests"]["regressions"][1]);
}

#[test]
fn a_member_that_extends_the_list_of_vitest_projects_is_run_from_the_root() {
    let manifest = r#"{"type": "module", "scripts": {"test": "vitest run"}}"#;
    let test = "import { fare } from './fare.js';\ntest('starts at two', () => expect(fare()).toBe(2));\n";
    let base = [
        ("package.json", manifest),
        ("vitest.config.js", "export default { test: { globals: true, projects: ['packages/*'] } };\n"),
        ("packages/tram/package.json", manifest),
        ("packages/tram/vitest.config.js", "export { default } from '../../vitest.config.js';\n"),
        ("packages/tram/fare.js", "export const fare = () => 2;\n"),
        ("packages/tram/fare.test.js", test),
    ];

    let report = guard(&propose(&[&base], &[("packages/tram/fare.js", "export const fare = () => 3;\n")]), "fail");

    assert_eq!(column(&report["tests"]["regressions"], "id"), ["packages/tram/fare.test.js::starts at two"]);
}

//! The newest major versions of the JavaScript tools, on Node 24.

use std::ffi::OsString;

use super::*;

fn path() -> OsString {
    let newest = support::tools_dir().join("newest");
    let folders = [newest.join("tools/bin"), newest.join("node/bin")];
    std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&support::tools_path()))).unwrap()
}

fn failing_guard(repo: &Checkout, sandbox: &str) -> Value {
    let mut command = repo.command(&["guard", "--sandbox", sandbox, "--format", "json"]);
    let report = support::answer(command.env("PATH", path())).json();
    assert_eq!((&report["verdict"], &report["doubts"]), (&"fail".into(), &serde_json::json!([])), "{report:#}");
    report
}

#[test]
fn each_runner_finds_a_nested_regression_and_prints_a_command_that_shows_it() {
    let node_prelude = "import { describe, it } from 'node:test';";
    let runners = [
        ("vitest --globals", "", "it.fails('is free', () => assert.fail())"),
        ("mocha", "", "it.skip('is free', () => {})"),
        ("node --test", node_prelude, "it('is free', { expectFailure: true }, () => assert.fail())"),
    ];
    for (script, prelude, expected_failure) in runners {
        let tests = |last: &str| {
            format!(
                "{prelude} import assert from 'node:assert'; import {{ fare }} from '../fare.js';
                describe('fare', () => {{
                  it('starts', () => assert.equal(fare(0), 2));
                  it('adds > one', () => assert.equal(fare(1), 3, 'a zone costs one'));
                  {last};
                }});"
            )
        };
        let manifest = format!(r#"{{"type": "module", "scripts": {{"test": "{script}"}}}}"#);
        let base = [
            ("package.json", &*manifest),
            ("fare.js", "export const fare = (zones) => 2 + zones;"),
            ("test/a.test.js", &tests("it('is free', () => {})")),
        ];
        let change = [("fare.js", "export const fare = () => 2;"), ("test/a.test.js", &*tests(expected_failure))];
        let repo = propose(&[&base], &change);

        let report = failing_guard(&repo, "none");

        assert_eq!(classes(&report), "regressions: adds > one; newly_skipped: is free", "{script}");
        let printed = reproduce_with(&repo, &report["tests"]["regressions"][0], path());
        assert!(printed.contains("a zone costs one"), "{script}: {printed}");
    }
}

#[test]
fn typescript_and_eslint_report_their_findings() {
    let base = [
        ("package.json", "{}"),
        ("tsconfig.json", r#"{"compilerOptions": {"strict": true}}"#),
        ("eslint.config.mjs", "export default [{ rules: { eqeqeq: 'error' } }];"),
        ("fare.ts", "export const fare: number = 2;"),
    ];
    let repo = propose(&[&base], &[("fare.ts", "export const fare: number = '2';"), ("town.js", "1 == 2;")]);

    let report = failing_guard(&repo, "none");

    assert_eq!(column(&report["types"]["new"], "rule"), ["TS2322"]);
    assert_eq!(column(&report["lint"]["new"], "rule"), ["eqeqeq"]);
}

#[test]
fn pnpm_installs_through_the_mirror_in_the_sandbox() {
    let manifest = r#"{
        "packageManager": "pnpm@12.31.0", "scripts": {"test": "node --test"}, "dependencies": {"is-number": "7.0.0"}
    }"#;
    let tests = "require('node:test')('counts', () => require('assert').ok(require('is-number')(require('./fare'))));";
    let repo = Checkout::with(&[("package.json", manifest), ("a.test.js", tests), ("fare.js", "module.exports = 2;")]);
    repo.commit(&[("fare.js", "module.exports = 'two';")]);

    assert_eq!(classes(&failing_guard(&repo, "bwrap")), "regressions: counts");
}

#[test]
fn typescript_that_node_runs_itself_is_measured_and_its_subtests_are_tried_on_both_sides() {
    let source = |body: &str| format!("export function fare(age: number): number {{\n  // \u{1f68c}\n{body}}}\n");
    let tests = |check: &str| {
        format!(
            "import test from 'node:test'; import assert from 'node:assert'; import {{ fare }} from './fare.ts';
            await test('fare', async (t) => {{
              for (const age of [20, 40]) await t.test(`at ${{age}}`, () => assert.ok(fare(age) {check}));
            }});"
        )
    };
    let manifest = ("package.json", r#"{"type": "module", "scripts": {"test": "node --test"}}"#);
    let head = source("  if (age < (16 as number)) {\n    return 5;\n  }\n  return 12;\n");
    let guard = |old_check: &str| {
        let base: Files = &[manifest, ("fare.ts", &source("  return 10;\n")), ("fare.test.ts", &tests(old_check))];
        let repo = propose(&[base], &[("fare.ts", &head), ("fare.test.ts", &tests("=== 12"))]);
        support::answer(repo.command(&["guard"]).env("PATH", path())).stdout
    };

    let report = guard("> 0");
    assert!(report.starts_with("No regressions, but 1 of 3 changed lines ran in no test."), "{report}");
    assert!(!report.contains("No added or edited test fails"), "{report}");

    let report = guard("=== 10");
    assert!(report.contains("2 old tests would fail"), "{report}");
}

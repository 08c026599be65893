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

/// A change to `fare.js` or `fare.ts` of five executable lines, of which the one on line 7 does not run.
fn with_unrun_line(file: &str, vitest_settings: &str) -> Checkout {
    let (start, annotation) =
        if file.ends_with(".ts") { ("type Age =\n  number;", ": Age") } else { ("// Fares.\n", "") };
    let source = |body: &str| format!("{start}\nexport async function fare(age{annotation}) {{\n{body}}}\n");
    let test = format!("import {{ fare }} from './{file}';\nit('adult', async () => expect(await fare(40)).toBe(10));");
    let base: Files = &[
        ("package.json", r#"{"type": "module", "scripts": {"test": "vitest run --globals"}}"#),
        ("vitest.config.js", &format!("export default {{ test: {{ {vitest_settings} }} }};")),
        (file, &source("  return 10;\n")),
        ("fare.test.js", &test),
    ];
    let body =
        "  if (age > 15) {\n    await age;\n  } else {\n    return 5;\n  }\n  const price = 10;\n  return price;\n";
    propose(&[base], &[(file, &source(body))])
}

fn newest_json(repo: &Checkout, args: &[&str]) -> Value {
    support::answer(repo.command(args).args(["--format", "json"]).env("PATH", path())).json()
}

#[track_caller]
fn assert_unrun_line(report: &Value, file: &str) {
    let unrun = serde_json::json!([{"file": file, "start_line": 7, "end_line": 7, "reason": "no-test"}]);
    assert_eq!(report["changed_lines"], serde_json::json!({"executable": 5, "run": 4, "unrun": unrun}), "{report:#}");
    assert!(!report["gaps"].to_string().contains("threshold"), "{report:#}");
}

#[test]
fn vitest_gives_its_source_maps_to_the_guard_and_to_mutants() {
    let repo = with_unrun_line("fare.ts", "");

    assert_unrun_line(&newest_json(&repo, &["guard"]), "fare.ts");

    let mutants = newest_json(&repo, &["mutants"]);
    assert_eq!(mutants["gaps"], serde_json::json!([]), "{mutants:#}");
    assert!(mutants["killed"] != 0 && !mutants["survived"].to_string().contains("return 5"), "{mutants:#}");
}

#[test]
fn lines_are_recorded_while_vitest_measures_coverage_with_istanbul() {
    for file in ["fare.js", "fare.ts"] {
        let repo = with_unrun_line(file, "coverage: { enabled: true, provider: 'istanbul', thresholds: { lines: 1 } }");
        assert_unrun_line(&newest_json(&repo, &["guard"]), file);

        // Vitest 3 looks for the provider from the checkout upwards.
        let modules = support::tools_dir().join("node/lib/node_modules");
        std::os::unix::fs::symlink(modules, repo.path().with_file_name("node_modules")).unwrap();
        assert_unrun_line(&repo.json(&["guard", "--no-cache"]), file);
    }
}

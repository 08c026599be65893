//! unittest, AVA, tap, borp and `bun test`.

use std::ffi::OsString;

use super::*;

fn modules() -> std::path::PathBuf {
    support::tools_dir().join("more-node/node_modules")
}

/// `PATH` with the further JavaScript tools last, since they bring their own ESLint and TypeScript.
fn path() -> OsString {
    std::env::join_paths(std::env::split_paths(&support::tools_path()).chain([modules().join(".bin")])).unwrap()
}

#[track_caller]
pub(super) fn failing_guard(repo: &Checkout) -> Value {
    let report = support::answer(repo.command(&["guard", "--format", "json"]).env("PATH", path())).json();
    assert_eq!((&report["verdict"], &report["doubts"]), (&"fail".into(), &serde_json::json!([])), "{report:#}");
    report
}

#[test]
fn a_lone_unittest_file_is_run() {
    let tests = "
        import unittest
        from fare import fare

        class Fares(unittest.TestCase):
            def test_base_price(self): self.assertEqual(fare(0), 2)
            def test_zones(self): self.assertEqual(fare(3), 5, 'a zone costs one')
            # MARK
            def test_long_trip(self): self.assertEqual(fare(9), 11)
    ";
    let marked = tests.replace("# MARK", "@unittest.expectedFailure");
    let repo = propose(&[&[("fare.py", FARE), ("tests.py", tests)]], &[WRONG_FARE, ("tests.py", &marked)]);

    let report = guard(&repo, "fail");

    assert_eq!(classes(&report), "regressions: test_zones; newly_skipped: test_long_trip");
    let printed = reproduce(&repo, &report["tests"]["regressions"][0]);
    assert!(printed.contains("a zone costs one") && printed.contains("Ran 1 test"), "{printed}");
}

#[test]
fn a_helper_that_a_unittest_suite_imports_is_no_test() {
    let tests = "import unittest\nfrom fare import fare\n\n\
        class Fares(unittest.TestCase):\n    def test_base_price(self): self.assertEqual(fare(0), 2)\n";
    let change: Files = &[
        ("common.py", "def test_codec_name(codec):\n    return codec\n"),
        ("test_fare.py", &format!("from common import test_codec_name\n{tests}")),
    ];
    let repo = propose(&[&[("fare.py", FARE), ("test_fare.py", tests)]], change);
    assert_eq!(guard(&repo, "pass")["tests"]["after"]["total"], 1);
}

/// The change breaks one test, makes one kill its runner or fail, and marks one as expected to fail.
fn javascript(script: &str, import: &str, for_three_zones: &str) -> Checkout {
    let tests = format!(
        "{import} import assert from 'node:assert'; import {{ fare }} from '../fare.js';
        const check = (t, zones) => {{ assert.equal(fare(zones), 2 + zones, 'a zone costs one'); t?.pass?.(); }};
        test('starts', async (...t) => check(t[0], 0));
        test('adds', async (...t) => check(t[0], 3));
        test('long', async (...t) => check(t[0], 9));
        test('night', async (...t) => check(t[0], 8));"
    );
    let manifest = format!(r#"{{"type": "module", "scripts": {{"test": "{script}"}}}}"#);
    let base = [
        ("package.json", &*manifest),
        ("fare.js", "export const fare = (zones) => 2 + zones;"),
        ("test/fare.test.js", &*tests),
    ];
    let fare =
        format!("export function fare(zones) {{ if (zones === 3) {for_three_zones}; return 2 + Math.min(zones, 5); }}");
    propose(
        &[&base],
        &[("fare.js", &fare), ("test/fare.test.js", &tests.replace("test('night'", "test.failing('night'"))],
    )
}

#[test]
fn ava_and_bun_tell_tests_apart_and_go_on_past_a_crash() {
    let ava = format!("import test from '{}/ava/entrypoints/main.mjs';", modules().display());
    let runners = [("ava --fail-fast", ava.as_str()), ("bun test --bail", "import { test } from 'bun:test';")];
    for (script, import) in runners {
        for for_three_zones in ["return 0", "process.exit(0)"] {
            let repo = javascript(script, import, for_three_zones);

            let report = failing_guard(&repo);

            assert_eq!(
                classes(&report),
                "regressions: adds, long; newly_skipped: night",
                "{script}: {for_three_zones}"
            );
            let long = &report["tests"]["regressions"][1];
            assert!(text(&long["message"]).contains("a zone costs one"), "{long:#}");
            assert!(reproduce_with(&repo, long, path()).contains("a zone costs one"), "{long:#}");
        }
    }
}

#[test]
fn borp_tells_tests_apart() {
    let import = "import { test } from 'node:test'; test.failing = test.skip;";
    let repo = javascript("borp --reporter tap", import, "return 0");

    let report = failing_guard(&repo);

    assert_eq!(classes(&report), "regressions: adds, long; newly_skipped: night");
}

#[test]
fn tap_tells_subtests_apart_and_a_file_that_dies_loses_only_its_remaining_tests() {
    let tests = "const t = require('tap'); const { fare } = require('../fare.js');
        t.equal(fare(0), 2);
        t.test('zones', async (t) => {
          t.test('one', async (t) => t.equal(fare(1), 3));
          t.test('nine', async (t) => t.equal(fare(9), 11, 'a zone costs one'));
        });
        t.test('night', async (t) => t.equal(fare(3), 5));";
    let settings = format!("guard:\n  setup: ['ln -s {} node_modules']\n", modules().display());
    let base = [
        ("package.json", r#"{"scripts": {"test": "tap --bail --disable-coverage --allow-empty-coverage"}}"#),
        ("fare.js", "exports.fare = (zones) => 2 + zones;"),
        ("test/fare.js", tests),
        (SETTINGS.0, &settings),
    ];
    let capped = "exports.fare = (zones) => zones === 3 ? process.exit(3) : 2 + Math.min(zones, 5);";
    let repo = propose(&[&base], &[("fare.js", capped)]);

    let report = failing_guard(&repo);

    let mut broken = column(&report["tests"]["regressions"], "name");
    broken.sort();
    assert_eq!((broken, &report["tests"]["after"]["passed"]), (vec!["night".to_owned(), "nine".to_owned()], &3.into()));
    assert!(report["tests"]["regressions"].to_string().contains("a zone costs one"), "{report:#}");
}

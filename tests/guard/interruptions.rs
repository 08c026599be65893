//! Tests that hang or kill their runner. Waiting for a hang takes 15 s, so those of all runners wait side by side.

use super::*;

/// A project in which one test needs the changed code, and an ordinary regression comes after it.
struct Project {
    base: Files<'static>,
    file: &'static str,
    /// `BODY` stands on line 3, and runs for three zones only.
    head: &'static str,
    hang: &'static str,
    crash: &'static str,
    regressions: &'static str,
}

const PYTHON: Project = Project {
    base: &[
        ("pytest.ini", "[pytest]\n"),
        ("fare.py", FARE),
        (
            "test_fare.py",
            "
            import pytest
            from fare import fare

            @pytest.mark.parametrize('zones', [0, 3, 4])
            def test_adds(zones): assert fare(zones) == 2 + zones
            def test_base_price(): assert fare(0) == 2
            def test_long_trip(): assert fare(9) == 11
            ",
        ),
    ],
    file: "fare.py",
    head: "def fare(zones):\n    if zones == 3:\n        BODY\n    return 2 + min(zones, 5)\n",
    hang: "while True: __import__('time').sleep(1)",
    crash: "import ctypes; ctypes.string_at(0)",
    regressions: "test_adds[3], test_long_trip",
};

const JS_TESTS: &str = "
    const assert = require('assert'), { fare } = require('../fare.js');
    const test = globalThis.it ?? require('node:test');
    test('starts', () => assert.equal(fare(0), 2));
    test('adds', () => assert.equal(fare(3), 5));
    test('long', () => assert.equal(fare(9), 11));
";

const fn javascript(base: Files<'static>) -> Project {
    Project {
        base,
        file: "fare.js",
        head: "exports.fare = (zones) => {\n  if (zones === 3)\n    BODY\n  return 2 + Math.min(zones, 5);\n};\n",
        hang: "for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);",
        crash: "process.kill(process.pid, 'SIGKILL');",
        regressions: "adds, long",
    }
}

const JS_FARE: (&str, &str) = ("fare.js", "exports.fare = (zones) => {\n  return 2 + zones;\n};\n");
const JS_TEST_FILE: (&str, &str) = ("test/fare.test.js", JS_TESTS);
const JEST: Project = javascript(&[("package.json", r#"{"scripts": {"test": "jest"}}"#), JS_FARE, JS_TEST_FILE]);
const MOCHA: Project = javascript(&[("package.json", r#"{"scripts": {"test": "mocha"}}"#), JS_FARE, JS_TEST_FILE]);
const VITEST: Project =
    javascript(&[("package.json", r#"{"scripts": {"test": "vitest --globals"}}"#), JS_FARE, JS_TEST_FILE]);
const NODE: Project = javascript(&[("package.json", r#"{"scripts": {"test": "node --test"}}"#), JS_FARE, JS_TEST_FILE]);

const GO: Project = Project {
    base: &[
        ("go.mod", "module example.com/fare\n\ngo 1.21\n"),
        ("fare.go", "package fare\n\nfunc Fare(zones int) int { return 2 + zones }\n"),
        (
            "fare_test.go",
            r#"
            package fare

            import "testing"

            func check(t *testing.T, zones int) { if Fare(zones) != 2+zones { t.Fail() } }
            func TestAdds(t *testing.T) { t.Run("three", func(t *testing.T) { check(t, 3) }) }
            func TestBase(t *testing.T) { check(t, 0) }
            func TestLong(t *testing.T) { check(t, 9) }
            "#,
        ),
    ],
    file: "fare.go",
    head: "package fare\nimport \"time\"\nfunc Fare(zones int) int { if zones == 3 { BODY }\nreturn 2 + min(zones, 5) }\n",
    hang: "time.Sleep(time.Hour)",
    crash: "panic(time.Now())",
    regressions: "TestAdds[three], TestLong",
};

const RUST: Project = Project {
    base: &[
        ("Cargo.toml", "[package]\nname = 'fare'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\n"),
        ("src/lib.rs", "pub fn fare(zones: u32) -> u32 {\n    2 + zones\n}\n"),
        (
            "tests/fare.rs",
            "
            #[test] fn add() { assert_eq!(fare::fare(0), 2) }
            #[test] fn adds() { assert_eq!(fare::fare(3), 5) }
            #[test] fn long() { assert_eq!(fare::fare(9), 11) }
            ",
        ),
    ],
    file: "src/lib.rs",
    head: "pub fn fare(zones: u32) -> u32 {\n    if zones == 3 {\n        BODY\n    }\n    2 + zones.min(5)\n}\n",
    hang: "loop { std::thread::park() }",
    crash: "std::process::abort()",
    regressions: "adds, long",
};

const RUBY: Project = Project {
    base: &[
        (".rspec", ""),
        ("lib/fare.rb", "def fare(zones)\n  2 + zones\nend\n"),
        (
            "spec/fare_spec.rb",
            "
            require 'fare'
            RSpec.describe 'fare' do
              it('starts') { expect(fare(0)).to eq 2 }
              it('adds') { expect(fare(3)).to eq 5 }
              it('long') { expect(fare(9)).to eq 11 }
            end
            ",
        ),
    ],
    file: "lib/fare.rb",
    head: "def fare(zones)\n  if zones == 3\n    BODY\n  end\n  2 + [zones, 5].min\nend\n",
    hang: "sleep",
    crash: "exit 0",
    regressions: "adds, long",
};

const PHP: Project = Project {
    base: &[
        (
            "phpunit.xml",
            "
            <phpunit bootstrap='fare.php'>
              <testsuites><testsuite name='all'><directory>tests</directory></testsuite></testsuites>
            </phpunit>
            ",
        ),
        ("fare.php", "<?php function fare($zones) {\n    return 2 + $zones;\n}\n"),
        (
            "tests/FareTest.php",
            r"
            <?php
            class FareTest extends PHPUnit\Framework\TestCase {
                function testStarts() { $this->assertSame(2, fare(0)); }
                function testAdds() { $this->assertSame(5, fare(3)); }
                function testLong() { $this->assertSame(11, fare(9)); }
            }
            ",
        ),
    ],
    file: "fare.php",
    head: "<?php function fare($zones) {\n    if ($zones == 3)\n        BODY\n    return 2 + min($zones, 5);\n}\n",
    hang: "sleep(3600);",
    crash: "exit(0);",
    regressions: "testAdds, testLong",
};

const GRADLE: Project = Project {
    base: &[
        ("settings.gradle", ""),
        (
            "build.gradle",
            "apply plugin: 'java'\nrepositories { mavenCentral() }\ndependencies { testImplementation 'junit:junit:4.13.2' }\n",
        ),
        (".github/sprag.yml", "guard:\n  reruns: 1\n"),
        ("src/main/java/Fare.java", "class Fare {\n  static int of(int zones) { return 2 + zones; }\n}\n"),
        (
            "src/test/java/FareTest.java",
            "
            import org.junit.*;
            public class FareTest {
              @Test public void adds() { Assert.assertEquals(5, Fare.of(3)); }
            }
            ",
        ),
    ],
    file: "src/main/java/Fare.java",
    head: "class Fare {\n  static int of(int zones) {\n    BODY\n    return 2 + zones;\n  }\n}\n",
    hang: "while (zones == 3) java.util.concurrent.locks.LockSupport.park();",
    crash: "Runtime.getRuntime().halt(3);",
    regressions: "adds",
};

/// Their names with their cases. No test may be in another class.
fn regressions(report: &Value) -> String {
    assert!(!classes(report).contains(';'), "{report:#}");
    let ids = column(&report["tests"]["regressions"], "id");
    ids.iter().filter_map(|id| id.rsplit("::").next()).collect::<Vec<_>>().join(", ")
}

impl Project {
    fn with(&self, body: &str) -> Checkout {
        propose(&[self.base], &[(self.file, &self.head.replace("BODY", body))])
    }

    /// The regression that the body causes.
    fn regression(&self, body: &str) -> Value {
        let report = guard(&self.with(body), "fail");
        assert_eq!(regressions(&report), self.regressions, "{report:#}");
        assert_eq!(report["doubts"], serde_json::json!([]), "{report:#}");
        report["tests"]["regressions"][0].clone()
    }
}

#[test]
fn a_hang_is_a_regression_with_its_stack_and_the_rest_still_runs() {
    std::thread::scope(|threads| {
        for project in [PYTHON, GO, RUST, RUBY, PHP, JEST, MOCHA, VITEST, NODE] {
            threads.spawn(move || {
                let regression = project.regression(project.hang);
                let message = text(&regression["message"]);
                assert!(message.starts_with("The test hangs"), "{regression:#}");
                assert!(message.contains(project.file.rsplit('/').next().unwrap()), "{regression:#}");
                assert_eq!(regression["suspects"][0]["file"], project.file);
            });
        }
        let found = PYTHON.with(PYTHON.hang).json(&["bisect", "--good", "main", "--test", "test_adds"]);
        assert_eq!(found["status"], "found", "{found:#}");
    });
}

#[test]
fn a_hang_under_gradle_is_named_with_its_line() {
    let repo = GRADLE.with(GRADLE.hang);

    let report = repo.sprag(&["guard", "--sandbox", "bwrap", "--format", "json"]).json();

    assert_eq!(regressions(&report), GRADLE.regressions, "{report:#}");
    assert!(text(&report["tests"]["regressions"][0]["message"]).contains("Fare.java:3"), "{report:#}");
}

#[test]
fn a_test_that_kills_its_runner_is_a_regression_and_the_rest_still_runs() {
    for project in [GO, RUBY, PHP, JEST, MOCHA, VITEST, NODE] {
        project.regression(project.crash);
    }
    let regression = RUST.regression(RUST.crash);
    assert!(text(&regression["message"]).contains("src/lib.rs:3"), "{regression:#}");
    let regression = PYTHON.regression(PYTHON.crash);
    assert!(text(&regression["message"]).contains("Segmentation fault"), "{regression:#}");
    assert_eq!(regression["suspects"][0]["line"], 3);
    let found = PYTHON.with(PYTHON.crash).json(&["bisect", "--good", "main", "--test", "test_adds[3]"]);
    assert_eq!(found["status"], "found");
}

#[test]
fn new_slow_work_that_ends_is_no_hang() {
    let test = ("tests/test_new.py", "import time\n\ndef test_new():\n    time.sleep(5.5)\n");
    let fixture =
        "import pytest, time\n\n@pytest.fixture(scope='session', autouse=True)\ndef server(): time.sleep(11)\n";
    let import = ("conftest.py", "import time\ntime.sleep(5.5)\n");

    std::thread::scope(|threads| {
        for change in [test, ("tests/conftest.py", fixture), import] {
            threads.spawn(move || guard(&propose(&[TRAM], &[change]), "pass"));
        }
    });
}

#[test]
fn a_new_test_in_a_new_folder_runs_after_a_crash() {
    let crash = ("fare.py", "import os\n\ndef fare(zones):\n    return os._exit(3) if zones else 2\n");
    let repo = propose(&[TRAM], &[crash, ("tests/web/test_new.py", "def test_new(): assert False\n")]);

    let expected = "regressions: test_each_zone_adds_one; new_failures: test_new; added: test_new";
    assert_eq!(classes(&guard(&repo, "fail")), expected);
}

#[test]
fn go_subtests_that_a_fatal_call_cuts_off_are_not_removed_and_each_can_be_named() {
    let tests = r#"
        package fare

        import "testing"

        func TestFare(t *testing.T) {
            for zones, name := range []string{"near/none (0)", "near/one (1)", "far"} {
                t.Run(name, func(*testing.T) { if Fare(zones) != 2+zones { t.Fatal("wrong fare") } })
            }
        }
    "#;
    let wrong = "package fare\n\nfunc Fare(zones int) int { return 2 + 2*zones }\n";
    let repo = propose(&[GO.base, &[("fare_test.go", tests)]], &[("fare.go", wrong)]);

    let report = guard(&repo, "fail");

    assert_eq!(regressions(&report), "TestFare[near/one_(1)]");
    let regression = &report["tests"]["regressions"][0];
    assert!(text(&regression["reproduce"]).contains(r"-run=^TestFare$/^near$/^one_\(1\)$"), "{regression:#}");
    assert!(reproduce(&repo, regression).contains("wrong fare"));
    assert_eq!(repo.json(&["bisect", "--good", "main", "--test", "TestFare/near/one_(1)"])["status"], "found");
}

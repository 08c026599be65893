//! Removals and folds, each run by its real runner and read by its real formatter where the tests have one.

use std::process::Command;

use crate::support::{Checkout, dedent, tools_path};
use crate::{PYTEST, Pass, project, read};

#[track_caller]
fn assert_accepted_by(repo: &Checkout, line: &str) {
    let done =
        Command::new("sh").args(["-c", line]).current_dir(repo.path()).env("PATH", tools_path()).output().unwrap();
    assert!(
        done.status.success(),
        "{line}: {}{}",
        String::from_utf8_lossy(&done.stdout),
        String::from_utf8_lossy(&done.stderr)
    );
}

#[test]
fn pytest_with_neighbouring_edits_in_windows_lines() {
    let before = dedent(
        r#"
        from decimal import Decimal

        from sizes import name, shrink


        def a_large_one():
            return Decimal(44)


        def test_shrinks():
            assert shrink(2) < 2


        # The same, really.
        def test_shrinks_too():
            assert shrink(2) < 2


        class TestNothing:
            def test_runs(self):
                print(a_large_one())


        def test_name_of_small():
            assert name(36) == "S"


        def test_name_of_medium():
            assert name(40) == "M"


        def test_name_of_large():
            assert name(44) == "L"
    "#,
    );
    let after = dedent(
        r#"
        import pytest

        from sizes import name, shrink


        def test_shrinks():
            assert shrink(2) < 2


        @pytest.mark.parametrize(
            ("size", "expected"),
            [
                pytest.param(36, "S", id="test_name_of_small"),
                pytest.param(40, "M", id="test_name_of_medium"),
                pytest.param(44, "L", id="test_name_of_large"),
            ],
        )
        def test_name(size, expected):
            assert name(size) == expected
    "#,
    );
    let as_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let sizes = "def name(size):\n    return 'SML'[(size - 36) // 4]\n\n\ndef shrink(size):\n    return size - 1\n";
    let repo = project(&[PYTEST, ("sizes.py", sizes), ("tests/test_sizes.py", &as_on_windows(&before))]);

    Pass::apply(&repo, &["sprint"]).assert_actions("remove", &["test_runs", "test_shrinks_too"]);

    assert_eq!(read(&repo, "tests/test_sizes.py"), as_on_windows(&after));
    // Ruff would drop the byte-order mark, which the file had before.
    repo.write("tests/test_sizes.py", &after);
    assert_accepted_by(&repo, "ruff check --select F,I tests && ruff format --diff tests");
}

const DOUBLING: &str = "
    const assert = require('assert');
    const { double, halve } = require('../numbers');

    describe('numbers', () => {
      it('halves', () => {
        assert.ok(halve(4) < 4);
      });

      it('halves', () => {
        assert.ok(halve(4) < 4);
      });

      it('doubles one', () => {
        assert.equal(double(1), 2);
      });

      it('doubles two', () => {
        assert.equal(double(2), 4);
      });

      it('doubles a debt', () => {
        assert.equal(double(-3), -6);
      });
    });
";

#[test]
fn jest_and_mocha() {
    let each = "  it.each([\n    ['doubles one', 1, 2],\n    ['doubles two', 2, 4],\n    ['doubles a debt', -3, -6],\n  ])('%s', (_title, value, expected) => {\n    assert.equal(double(value), expected);\n  });\n});\n";
    let looped = "  ].forEach(({ title, value, expected }) => {\n    it(title, () => {\n      assert.equal(double(value), expected);\n    });\n  });\n});\n";
    for (runner, ending) in [("jest", each), ("mocha", looped)] {
        let manifest = format!(r#"{{"scripts": {{"test": "{runner}"}}, "devDependencies": {{"{runner}": "*"}}}}"#);
        let numbers = "exports.double = (n) => n * 2;\nexports.halve = (n) => n / 2;\n";
        let repo = project(&[("package.json", &manifest), ("numbers.js", numbers), ("test/numbers.test.js", DOUBLING)]);

        let pass = Pass::apply(&repo, &["sprint"]);

        pass.assert_actions("fold", &["doubles a debt", "doubles one", "doubles two"]);
        let edited = read(&repo, "test/numbers.test.js");
        assert!(edited.ends_with(ending) && edited.matches("'halves'").count() == 1, "{edited}{:#}", pass.report);
    }
}

#[test]
fn go() {
    let test = |name: &str, input: &str, wanted: &str| {
        format!(
            "\nfunc TestSpell{name}(t *testing.T) {{\n\tif got := Spell({input}); got != \"{wanted}\" {{\n\t\tt.Error(got)\n\t}}\n}}\n"
        )
    };
    let tests = [
        "package count\n\nimport (\n\t\"fmt\"\n\t\"testing\"\n)\n".into(),
        test("One", "1", "one"),
        test("Two", "2", "two"),
        test("Zero", "0", ""),
    ];
    let repo = project(&[
        ("go.mod", "module example.com/count\n\ngo 1.20\n"),
        ("count.go", "package count\n\nfunc Spell(n int) string { return []string{\"\", \"one\", \"two\"}[n] }\n"),
        ("count_test.go", &(tests.concat() + "\nfunc TestLater(t *testing.T) {\n\tfmt.Println(\"soon\")\n}\n")),
    ]);

    let pass = Pass::apply(&repo, &["sprint"]);

    pass.assert_actions("fold", &["TestSpellOne", "TestSpellTwo", "TestSpellZero"]);
    pass.assert_actions("remove", &["TestLater"]);
    assert!(read(&repo, "count_test.go").contains("{\"TestSpellTwo\", 2, \"two\"},"));
    assert_accepted_by(&repo, "go vet . && test -z \"$(gofmt -d . | tee /dev/stderr)\"");
}

#[test]
fn rust_folds_and_removes_tests_that_share_a_file_with_their_code() {
    let test = |name: &str, input: u8| {
        format!("\n    #[test]\n    fn {name}() {{\n        assert_eq!(twice({input}), {});\n    }}\n", input * 2)
    };
    let tests = [test("one", 1), test("two", 2), test("two_again", 2), test("three", 3)].concat();
    let library = format!(
        "pub fn twice(n: u8) -> u8 {{\n    n * 2\n}}\n\n#[cfg(test)]\nmod tests {{\n    use super::*;\n{tests}}}\n"
    );
    let repo = project(&[
        ("Cargo.toml", "[package]\nname = \"twice\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"),
        ("src/lib.rs", &library),
    ]);

    let pass = Pass::apply(&repo, &["sprint"]);

    pass.assert_actions("fold", &["one", "three", "two"]);
    pass.assert_actions("remove", &["two_again"]);
    assert!(read(&repo, "src/lib.rs").contains("    twice_tests! {\n        one: 1, 2;\n"));
    assert_accepted_by(&repo, "rustfmt --check src/lib.rs");
}

#[test]
fn a_fold_keeps_types_apart_and_a_removal_leaves_what_is_not_its_own() {
    let row = |name: &str, count: &str, unit: &str| {
        format!(
            "\n\ndef test_seconds_of_a_length_of_time_{name}() -> None:\n    assert seconds({count}, \"{unit}\") > 0\n"
        )
    };
    let rows = [row("short", "5", "s"), row("spelled", "\"5\"", "m"), row("long", "5", "h")].concat();
    let spare = "def measure():\n    return 1\n\n\n# fmt: off\ndef test_later():\n    pass\n# fmt: on\n";
    let repo = project(&[
        PYTEST,
        ("clock.py", "def seconds(count, unit):\n    return int(count)\n"),
        ("test_clock.py", &format!("from clock import seconds\n{rows}")),
        ("test_spare.py", spare),
    ]);

    Pass::apply(&repo, &["sprint"]).assert_actions("remove", &["test_later"]);

    let folded = read(&repo, "test_clock.py");
    assert!(folded.contains(r#"pytest.param("5", "m","#) && folded.contains(r#": "int | str","#), "{folded}");
    assert_accepted_by(&repo, "ruff format --check test_clock.py");
    assert_eq!(read(&repo, "test_spare.py"), "def measure():\n    return 1\n\n\n# fmt: off\n# fmt: on\n");
}

#[test]
fn a_typescript_fold_keeps_its_literal_types() {
    let row = |unit: &str| format!("\nit('counts {unit}', () => {{\n  expect(seconds('{unit}')).toBe(1);\n}});\n");
    let start = "import { seconds } from './clock';\ndeclare const it: any, expect: any;\n";
    let repo = project(&[
        ("package.json", r#"{"type": "module", "scripts": {"test": "vitest --globals"}}"#),
        ("clock.ts", "export const seconds = (unit: 's' | 'm' | 'h') => unit.length;\n"),
        ("clock.test.ts", &(start.to_owned() + &["s", "m", "h"].map(row).concat())),
    ]);

    Pass::apply(&repo, &["sprint"]).assert_actions("fold", &["counts h", "counts m", "counts s"]);

    assert!(read(&repo, "clock.test.ts").contains("] as const)('%s', (_title, value) => {"));
}

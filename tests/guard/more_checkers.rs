//! Biome, oxlint, xo and Pyright.

use super::more_runners::failing_guard;
use super::*;

#[test]
fn a_linter_in_the_test_script_runs_once_with_its_options_and_never_fixes() {
    let linters = [
        ("biome lint --write src", "lint/suspicious/noDebugger"),
        ("oxlint --fix -D no-debugger src", "eslint(no-debugger)"),
        ("xo --fix --space src/fare.js", "no-debugger"),
    ];
    for (step, rule) in linters {
        let manifest = format!(r#"{{"type": "module", "scripts": {{"test": "{step} && node --test"}}}}"#);
        let base = [
            ("package.json", &*manifest),
            ("a.test.js", "import test from 'node:test';\ntest('starts', () => {});\n"),
            ("src/fare.js", "export function fare() {\n  return 2;\n}\n"),
        ];
        let change =
            [("src/fare.js", "export function fare() {\n  debugger;\n  return 2;\n}\n"), ("b.js", "debugger;\n")];

        let report = failing_guard(&propose(&[&base], &change));

        assert_eq!(column(&report["lint"]["new"], "rule"), [rule], "{report:#}");
        assert_eq!(report["lint"]["new"][0]["line"], 2, "{step}");
        assert_eq!(classes(&report), "", "{step} also ran as a step");
    }
}

#[test]
fn pyright_finds_a_new_error_in_an_untouched_file() {
    let base = [
        ("pyrightconfig.json", "{}"),
        ("line.py", "def stops() -> int:\n    return 3\n"),
        ("board.py", "from line import stops\n\nOLD: str = 1\nSHOWN: int = stops()\n"),
    ];

    let report = failing_guard(&propose(&[&base], &[("line.py", "def stops() -> str:\n    return 'three'\n")]));

    let new = &report["types"]["new"];
    assert_eq!(column(new, "rule"), ["reportAssignmentType"]);
    assert_eq!((text(&new[0]["file"]), new[0]["line"].as_u64()), ("board.py", Some(4)));
}

#[test]
fn mypy_checks_only_what_the_project_requires_to_pass() {
    let makefile = "types:\n\tmypy loose.py || echo later\n\tmypy --follow-imports=skip \\\n\t  strict.py\n";
    let base: Files =
        &[("mypy.ini", "[mypy]\n"), ("Makefile", makefile), ("loose.py", ""), ("strict.py", "import loose\n")];
    let repo = propose(&[base], &[("loose.py", "a: int = ''\n")]);
    guard(&repo, "pass");

    repo.commit(&[("strict.py", "import loose\nb: int = ''\n")]);
    assert_eq!(column(&guard(&repo, "fail")["types"]["new"], "file"), ["strict.py"]);
}

//! Type checkers and linters.

use super::*;

/// `file:line rule severity`
fn findings(list: &Value) -> Vec<String> {
    let line =
        |at: &Value| format!("{}:{} {} {}", text(&at["file"]), at["line"], text(&at["rule"]), text(&at["severity"]));
    list.as_array().unwrap().iter().map(line).collect()
}

const RUFF: (&str, &str) = ("ruff.toml", "fix = true\n[lint]\nselect = ['F']\n");

#[test]
fn ruff_findings_follow_moved_lines_and_renamed_files_with_their_counts() {
    let old =
        "import os\nimport sys\n\ndef stop():\n    spare = 1\n\ndef stop():\n    return 'a long enough line to keep'\n";
    let repo = propose(&[&[RUFF, ("stops.py", old)]], &[]);
    repo.git(&["mv", "stops.py", "halts.py"]);
    repo.commit(&[("halts.py", &format!("A = 1\n\ndef go():\n    spare = 1\n\n{}", old.replace("import sys\n", "")))]);

    let lint = &guard(&repo, "fail")["lint"];

    assert_eq!(findings(&lint["new"]), ["halts.py:4 F841 error"]);
    assert_eq!(findings(&lint["resolved"]), ["stops.py:2 F401 error"]);
}

#[test]
fn a_newly_adopted_linter_blames_only_what_the_change_wrote() {
    let repo = propose(&[&[("stops.py", "import os\n")]], &[RUFF, ("stops.py", "import os\nA = 1\n")]);
    assert_gap(&guard(&repo, "inconclusive"), "no-baseline", "`Ruff` is not set up");

    repo.commit(&[("stops.py", "import os\nimport sys\n")]);
    assert_eq!(findings(&guard(&repo, "fail")["lint"]["new"]), ["stops.py:2 F401 error"]);
}

#[test]
fn a_linter_that_did_not_run_is_not_clean() {
    let repo = propose(&[&[RUFF, ("stops.py", "A = 1\n")]], &[("stops.py", "A = 2\n"), ("ruff.toml", "nonsense = [")]);
    let report = guard(&repo, "inconclusive");
    assert_eq!(report["lint"]["status"], "skipped");

    repo.delete("ruff.toml");
    assert_gap(&guard(&repo, "inconclusive"), "tool-on-base-only", "Ruff");
}

#[test]
fn a_linter_installed_on_neither_side_is_a_gap_and_a_missing_runner_is_inconclusive() {
    let missing = "{command: no-such-program}";
    let lint = format!("{}  lint: [{missing}]\n", SETTINGS.1);
    let report = guard(&propose(&[TRAM, &[(SETTINGS.0, &lint)]], &[("stops.py", "")]), "pass");
    assert_gap(&report, "tool-missing", "On both sides");

    let tests = format!("{}  tests: [{missing}]\n", SETTINGS.1);
    assert_gap(
        &guard(&propose(&[TRAM, &[(SETTINGS.0, &tests)]], &[WRONG_FARE]), "inconclusive"),
        "tool-missing",
        "guard.setup",
    );
}

#[test]
fn mypy_finds_new_errors_in_untouched_files_of_a_tree_that_it_refuses_whole() {
    let base: Files = &[
        ("mypy.ini", "[mypy]\npretty = True\n"),
        ("src/line/__init__.py", "def stops() -> int:\n    return 3\n"),
        ("src/line/board.py", "from line import stops\n\nOLD: str = 1\nSHOWN: int = stops()\n"),
        ("scripts/run.py", ""),
        ("tools/run.py", ""),
    ];
    let repo = propose(&[base], &[("src/line/__init__.py", "def stops() -> str:\n    return 'three'\n")]);
    assert_eq!(findings(&guard(&repo, "fail")["types"]["new"]), ["src/line/board.py:4 assignment error"]);

    repo.commit(&[("src/line/__init__.py", "def stops(:\n")]);
    let types = &guard(&repo, "fail")["types"];
    assert_eq!(findings(&types["new"])[0], "src/line/__init__.py:1 syntax error");
    assert!(findings(&types["resolved"]).is_empty(), "what was not looked for is not resolved");
}

#[test]
fn pylint_counts_errors_anywhere_and_warnings_in_changed_files() {
    let settings = (".pylintrc", "[MESSAGES CONTROL]\ndisable = all\nenable = no-name-in-module, unused-import\n");
    let base = [settings, ("stops.py", "FIRST = 1\n"), ("board.py", "from stops import FIRST\nprint(FIRST)\n")];

    let report = guard(&propose(&[&base], &[("stops.py", "import os\nLAST = 1\n")]), "fail");

    assert_eq!(findings(&report["lint"]["new"]), ["board.py:1 E0611 error", "stops.py:1 W0611 warning"]);
}

#[test]
fn tsc_follows_references_and_eslint_shows_warnings() {
    let base: Files = &[
        ("package.json", "{}"),
        ("tsconfig.json", r#"{"files": [], "references": [{"path": "./tsconfig.app.json"}]}"#),
        (
            "tsconfig.app.json",
            r#"{"compilerOptions": {"noEmit": true, "types": [], "lib": ["es5"], "skipLibCheck": true}}"#,
        ),
        (
            "eslint.config.mjs",
            "export default [{ignores: ['made.js']}, {rules: {'no-var': 'warn', 'no-debugger': 2}}];",
        ),
        ("stops.ts", "export const stops = 3;\n"),
        ("board.ts", "import {stops} from './stops';\nexport const shown: number = stops;\n"),
        ("old.js", "debugger;\n"),
    ];
    let change =
        [("stops.ts", "export const stops = '3';\n"), ("old.js", "var a;\ndebugger;\n"), ("made.js", "debugger;\n")];

    let report = guard(&propose(&[base], &change), "fail");

    assert_eq!(findings(&report["types"]["new"]), ["board.ts:2 TS2322 error"]);
    assert_eq!(findings(&report["lint"]["new"]), ["old.js:1 no-var warning"]);
    assert_eq!(report["lint"]["status"], "pass");
}

#[test]
fn eslint_with_the_older_settings_reads_only_what_they_can_parse() {
    let base = [("package.json", "{}"), (".eslintrc.json", r#"{"rules": {"no-debugger": 2}}"#), ("a.js", "")];

    let report = guard(&propose(&[&base], &[("a.js", "debugger;\n"), ("b.ts", "let b: number;\n")]), "fail");

    assert_eq!(findings(&report["lint"]["new"]), ["a.js:1 no-debugger error"]);
}

#[test]
fn a_dependency_that_mypy_cannot_parse_is_named() {
    let base = [("mypy.ini", "[mypy]\nfiles = fare.py\n"), ("fare.py", "import tariffs\n")];
    let repo = propose(&[&base], &[("fare.py", "import tariffs\n\nFARE = 2\n")]);
    let library = repo.data_dir().with_file_name("library");
    std::fs::create_dir(&library).unwrap();
    std::fs::write(library.join("tariffs.py"), "def broken(:\n").unwrap();

    let done = repo.command(&["guard"]).env("MYPYPATH", &library).output().unwrap();

    let printed = String::from_utf8_lossy(&done.stdout);
    assert!(printed.contains("tariffs.py`, which is outside the repository"), "{printed}");
}

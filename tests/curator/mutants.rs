//! `sprag mutants`, with the real runners.

use serde_json::Value;

use crate::support::{Checkout, OWN_TOOLS};
use crate::{Files, PYTEST, text};

const FARE: &str = "def fare(age):\n    if age < 16:\n        return 5\n    return 10\n";
const TESTS: &str = "from fare import fare\n\ndef test_child():\n    assert fare(7) == 5\n\n\
    def test_adult():\n    assert fare(40) == 10\n";
const BOUNDARY: &str = "age < 16 => age <= 16";

fn change(base: Files, head: Files) -> Checkout {
    let repo = Checkout::with(&[&[OWN_TOOLS], base].concat());
    repo.commit(head);
    repo
}

#[track_caller]
fn mutants(repo: &Checkout, flags: &[&str]) -> Value {
    let answer = repo.sprag(&[&["mutants", "--format", "json"], flags].concat());
    assert_eq!(answer.status, 0, "{}", answer.stderr);
    answer.json()
}

/// Asserts the survivors, as `line: original => replacement`, then the killed and the untried, and the kinds of gap.
#[track_caller]
fn assert_report(report: &Value, survived: &[&str], counts: [u64; 2], gaps: &[&str]) {
    let show = |row: &Value| format!("{}: {} => {}", row["line"], text(&row["original"]), text(&row["replacement"]));
    assert_eq!(Vec::from_iter(report["survived"].as_array().unwrap().iter().map(show)), survived, "{report:#}");
    assert_eq!([&report["killed"], &report["untried"]], counts, "{report:#}");
    assert_eq!(report["tried"], counts[0] + survived.len() as u64);
    assert_eq!(crate::support::column(&report["gaps"], "kind"), gaps, "{report:#}");
}

#[test]
fn pytest_starts_three_times_for_many_mutants_and_runs_only_the_tests_that_cover_them() {
    let repo = Checkout::empty();
    let log = repo.path().with_file_name("log");
    let note = |what: &str| format!("open({log:?}, 'a').write('{what} ')\n");
    let others =
        format!("{TESTS}\ndef test_other():\n    {}\ndef test_old():\n    assert fare(16) == 0\n", note("other"));
    repo.commit(&[OWN_TOOLS, PYTEST, ("conftest.py", &note("start"))]);
    repo.branch();
    let unrun = format!("{FARE}\ndef unused(age):\n    return age > 65\n");
    repo.commit(&[("fare.py", &unrun), ("test_fare.py", &others)]);

    assert_report(&mutants(&repo, &[]), &[&format!("2: {BOUNDARY}")], [4, 0], &[]);

    // One start measures, one forks, and one confirms the survivor.
    assert_eq!(std::fs::read_to_string(&log).unwrap(), "start other start start ");
}

#[test]
fn one_start_confirms_all_survivors() {
    let repo = change(&[PYTEST], &[]);
    let log = repo.path().with_file_name("log");
    let source = format!("{FARE}\ndef is_senior(age):\n    return age > 65\n");
    let tests = format!(
        "{TESTS}\ndef test_senior():\n    from fare import is_senior\n    assert is_senior(70) and not is_senior(9)\n\n\
        open({log:?}, 'a').write('start ')\n"
    );
    repo.commit(&[("fare.py", &source), ("test_fare.py", &tests)]);

    assert_report(&mutants(&repo, &[]), &[&format!("2: {BOUNDARY}"), "7: age > 65 => age >= 65"], [6, 0], &[]);

    assert_eq!(std::fs::read_to_string(&log).unwrap(), "start start start ");
}

#[test]
fn a_mutant_that_only_a_child_process_notices_does_not_survive_with_the_others() {
    let source = format!("{FARE}\ndef is_senior(age):\n    return age > 65\n");
    let tests = format!(
        "{TESTS}\ndef test_senior():\n    import fare, subprocess, sys\n    assert fare.is_senior(70) and not fare.is_senior(9)\n    \
        subprocess.run([sys.executable, '-c', 'import fare; assert not fare.is_senior(65)'], check=True)\n"
    );
    let repo = change(&[PYTEST], &[("fare.py", &source), ("test_fare.py", &tests)]);
    assert_report(&mutants(&repo, &[]), &[&format!("2: {BOUNDARY}")], [7, 0], &[]);
}

#[test]
fn a_long_condition_has_one_survivor() {
    let source =
        "def is_free(age, day, zone):\n    return (\n        age < 6\n        and day\n        and zone\n    )\n";
    let test = "from fare import is_free\n\ndef test_free():\n    assert is_free(5, 1, 1) and not is_free(6, 1, 1)\n";
    let repo = change(&[PYTEST], &[("fare.py", source), ("test_fare.py", test)]);
    assert_eq!(crate::support::column(&mutants(&repo, &[])["survived"], "replacement"), ["age < 6"]);
}

#[test]
fn a_mutant_that_hangs_is_untried() {
    let source = "def drain(items):\n    while items:\n        items.pop()\n";
    let test = "from drain import drain\n\ndef test_drain():\n    drain([1])\n";
    let repo = change(&[PYTEST], &[("drain.py", source), ("test_drain.py", test)]);
    assert_report(&mutants(&repo, &[]), &[], [0, 1], &["timed-out"]);
}

#[test]
fn what_the_budget_leaves_is_untried() {
    let repo = change(&[PYTEST], &[("fare.py", FARE), ("test_fare.py", TESTS)]);
    let answer = repo.sprag(&["mutants", "--budget", "0"]);
    assert!(answer.stdout.starts_with("No mutant was tried. 5 mutants were left untried."), "{}", answer.stdout);
    assert!(answer.status == 0 && answer.stdout.contains("The budget of 0 s ran out"));
}

#[test]
fn a_test_that_needs_an_earlier_one_kills_nothing_by_failing_alone() {
    let tests = "from fare import fare\nseen = []\n\ndef test_a():\n    seen.append(1)\n\n\
        def test_b():\n    fare(1)\n    assert seen\n";
    let repo = change(&[PYTEST], &[("fare.py", "def fare(age):\n    return 5\n"), ("test_fare.py", tests)]);
    assert_report(&mutants(&repo, &[]), &["2: 5 => 6"], [0, 0], &[]);
}

#[test]
fn nothing_survives_in_a_file_that_the_tests_do_not_load() {
    let settings = "guard: {setup: [], tests: [{command: python3 -S run_tests.py, report: junit.xml}]}\n";
    let runner = ("run_tests.py", include_str!("../../fixtures/app/run_tests.py"));
    let base = [(OWN_TOOLS.0, settings), runner, ("fare.py", FARE), ("tests/test_fare.py", TESTS)];
    let repo = change(&base, &[("source/fare.py", FARE)]);
    assert_report(&mutants(&repo, &[]), &[], [0, 5], &["not-run"]);
}

/// The tests note each time that they are loaded.
fn javascript_starts_three_times(runner: &str, imports: &str, export: &str) {
    let manifest = format!(r#"{{"scripts": {{"test": "{runner}"}}}}"#);
    let repo = change(&[("package.json", &manifest)], &[]);
    let log = repo.path().with_file_name("log");
    let source = format!("{export}isChild = (age) => {{\n  return age < 16;\n}};\n");
    let tests = format!(
        "{imports}\nfs.appendFileSync({log:?}, 'start ');\nlet isOn = false;\n\
        it('toggles', () => {{ isChild(1); isOn = !isOn; assert(isOn); }});\n\
        it('tells', async () => assert.deepEqual([isChild(7), isChild(40)], [true, false]));\n"
    );
    repo.commit(&[("fare.js", &source), ("test/fare.test.js", &tests)]);

    assert_report(&mutants(&repo, &[]), &[&format!("2: {BOUNDARY}")], [2, 0], &[]);

    assert_eq!(std::fs::read_to_string(&log).unwrap(), "start start start ");
}

const REQUIRES: &str = "const assert = require('assert'), fs = require('fs'), { isChild } = require('../fare');";

#[test]
fn mocha() {
    javascript_starts_three_times("mocha", REQUIRES, "exports.");
}

#[test]
fn jest() {
    javascript_starts_three_times("jest", REQUIRES, "exports.");
}

#[test]
fn vitest() {
    let imports = "import assert from 'assert'; import fs from 'fs'; import { isChild } from '../fare';";
    javascript_starts_three_times("vitest --globals", imports, "export const ");
}

#[test]
fn go_leaves_out_a_mutant_that_does_not_compile() {
    let source = "package fare\n\nfunc Join(a, b string) string {\n\treturn a + b\n}\n\n\
        func IsChild(age int) bool {\n\treturn age < 16\n}\n";
    let test = "package fare\n\nimport \"testing\"\n\nfunc TestFare(t *testing.T) {\n\
        \tif !IsChild(7) || IsChild(40) || Join(\"a\", \"b\") != \"ab\" {\n\t\tt.Fail()\n\t}\n}\n";
    let module = ("go.mod", "module example.com/fare\n\ngo 1.21\n");
    let repo = change(&[module], &[("fare.go", source), ("fare_test.go", test)]);
    assert_report(&mutants(&repo, &[]), &[&format!("8: {BOUNDARY}")], [2, 0], &[]);
}

#[test]
fn rust_builds_once_for_all_mutants() {
    let source = "#![no_std]\npub fn fare(age: u32) -> u32 {\n    if age < 16 {\n        return 5;\n    }\n    10\n}\n\
        pub fn unused(age: u32) -> bool {\n    age > 65\n}\n";
    let test = "#[test]\nfn fares() {\n    assert_eq!((fare::fare(7), fare::fare(40)), (5, 10));\n}\n";
    let manifest = "[package]\nname = \"fare\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n\
        [lib]\ntest = false\ndoctest = false\n";
    let repo = change(&[("Cargo.toml", manifest)], &[("src/lib.rs", source), ("tests/fare.rs", test)]);
    let log = repo.path().with_file_name("log");
    let script = format!(
        "use std::io::Write;\nfn main() {{\n    let log = std::fs::File::options().create(true).append(true).open({log:?});\n    \
        log.unwrap().write_all(b\"build \").unwrap();\n    println!(\"cargo:rerun-if-changed=src/lib.rs\");\n}}\n"
    );
    repo.commit(&[("build.rs", &script)]);

    assert_report(&mutants(&repo, &[]), &[&format!("3: {BOUNDARY}")], [4, 0], &[]);

    assert_eq!(std::fs::read_to_string(&log).unwrap(), "build build ", "one without mutants, and one with all");
}

#[test]
fn go_builds_once_for_the_mutants_of_two_files() {
    let source = |name| format!("// Fares.\npackage fare\n\nfunc {name}(age int) bool {{\n\treturn age < 16\n}}\n");
    let repo = change(&[("go.mod", "module example.com/fare\n\ngo 1.16\n")], &[]);
    let log = repo.path().with_file_name("log");
    let test = format!(
        "package fare\n\nimport (\n\t\"crypto/sha1\"\n\t\"fmt\"\n\t\"os\"\n\t\"testing\"\n)\n\nfunc TestFare(t *testing.T) {{\n\
        \tprogram, _ := os.ReadFile(os.Args[0])\n\
        \tos.WriteFile(fmt.Sprintf(\"%s/%x\", {log:?}, sha1.Sum(program)), nil, 0o644)\n\
        \tif !IsChild(7) || IsChild(40) || !IsFree(7) || IsFree(16) {{\n\t\tt.Fail()\n\t}}\n}}\n"
    );
    std::fs::create_dir(&log).unwrap();
    repo.commit(&[("child.go", &source("IsChild")), ("free.go", &source("IsFree")), ("fare_test.go", &test)]);

    assert_report(&mutants(&repo, &[]), &[&format!("5: {BOUNDARY}")], [5, 0], &[]);

    assert_eq!(std::fs::read_dir(&log).unwrap().count(), 2, "one program without mutants, and one with all");
}

#[test]
fn java_compiles_once_for_all_mutants() {
    let source = "package inn;\nclass Fare {\n  static boolean isChild(int age) {\n    return age < 16;\n  }\n}\n";
    let repo = change(&[("pom.xml", crate::proofs::POM)], &[]);
    let log = repo.path().with_file_name("log");
    let test = format!(
        "package inn;\nimport java.nio.file.*;\nclass FareTest {{\n  @org.junit.jupiter.api.Test void tells() throws Exception {{\n    \
        int digest = java.util.Arrays.hashCode(Files.readAllBytes(Paths.get(\"target/classes/inn/Fare.class\")));\n    \
        Files.write(Paths.get({log:?}, \"\" + digest), new byte[0]);\n    \
        org.junit.jupiter.api.Assertions.assertTrue(Fare.isChild(7) && !Fare.isChild(40));\n  }}\n}}\n"
    );
    std::fs::create_dir(&log).unwrap();
    repo.commit(&[("src/main/java/inn/Fare.java", source), ("src/test/java/inn/FareTest.java", &test)]);

    assert_report(&mutants(&repo, &["--budget", "300"]), &[&format!("4: {BOUNDARY}")], [2, 0], &[]);

    assert_eq!(std::fs::read_dir(&log).unwrap().count(), 2, "one class without mutants, and one with all");
}

//! One checkout moves between the commits and keeps its builds. No commit may get another's result from them.

use super::*;

#[test]
fn a_file_that_a_test_leaves_behind_is_gone_at_the_next_commit() {
    let test = "import os\nfrom fare import fare\n\ndef test_three_zones():\n    \
        known = open('fare.txt').read() if os.path.exists('fare.txt') else str(fare(3))\n    \
        open('fare.txt', 'w').write(known)\n    assert known == '5'\n";
    let (repo, good) = project(&[(TESTS.0, test)]);
    let commits = editions(&repo, &[RIGHT, RIGHT, WRONG, WRONG, WRONG]);

    assert_eq!(culprit(&bisect(&repo, &good, TEST)), commits[2]);
}

#[test]
fn a_kept_rust_build_is_redone_for_an_edit_of_the_same_size() {
    let source = |edition: usize, fare: usize| {
        format!(
            "// {edition}\npub fn fare() -> u32 {{\n    {fare}\n}}\n\n#[test]\nfn costs_two() {{\n    assert_eq!(fare(), 2);\n}}\n"
        )
    };
    let repo = Checkout::empty();
    let manifest = ("Cargo.toml", "[package]\nname = 'tram'\nversion = '0.1.0'\nedition = '2021'\n");
    let good = repo.commit(&[DETECTED, manifest, ("src/lib.rs", &source(0, 2))]);
    let commit = |(edition, fare)| repo.commit(&[("src/lib.rs", &source(edition, fare))]);
    let commits: Vec<String> = (1..).zip([2, 2, 3, 3, 3, 3]).map(commit).collect();

    assert_eq!(culprit(&bisect(&repo, &good, "costs_two")), commits[2]);
}

#[test]
fn a_go_test_goes_back_with_its_types_and_syntax_but_without_neighbours_that_do_not_compile_there() {
    let source = |fare: usize| format!("package tram\n\nfunc Fare() int {{\n\treturn {fare}\n}}\n");
    let repo = Checkout::empty();
    let other = ("other_test.go", "package tram\n\nimport \"testing\"\n\nfunc TestNothing(t *testing.T) {}\n");
    let good = repo.commit(&[DETECTED, ("go.mod", "module tram\n\ngo 1.17\n"), ("fare.go", &source(2)), other]);
    let wanted = repo.commit(&[("fare.go", &source(3))]);
    let bad = repo.commit(&[
        ("stops.go", "package tram\n\nfunc Stops() int { return 1 }\n"),
        ("go.mod", "module tram\n\ngo 1.19\n"),
    ]);
    let tests = "package tram\n\nimport \"testing\"\n\nfunc TestStops(t *testing.T) { Stops() }\n\n\
        type price int\n\nfunc (price) Error() string { return \"\" }\n\n\
        func TestFare(t *testing.T) {\n\tif _, ok := any(price(0)).(error); !ok || Fare() != 2 {\n\t\tt.Fatal(Fare())\n\t}\n}\n";
    let fix = repo.commit(&[("fare.go", &source(2)), ("fare_test.go", tests)]);

    let report = repo.json(&["bisect", "--good", &good, "--bad", &bad, "--test-from", &fix, "--test", "TestFare"]);

    assert_eq!(culprit(&report), wanted);
}

#[test]
fn a_go_test_is_bisected_without_vet_and_without_building_a_typescript_package() {
    let source = |fare: usize| format!("package tram\n\nfunc Fare() int {{\n\treturn {fare}\n}}\n");
    let test = "package tram\n\nimport \"testing\"\n\nfunc TestFare(t *testing.T) {\n\tif Fare() != 2 {\n\t\tt.Fail()\n\t}\n}\n";
    let rejected_by_vet = "package tram\n\nimport \"fmt\"\n\nfunc show() { fmt.Printf(\"%d\", \"a\") }\n";
    let repo = Checkout::empty();
    let good = repo.commit(&[
        DETECTED,
        ("go.mod", "module tram\n\ngo 1.21\n"),
        ("fare.go", &source(2)),
        ("fare_test.go", test),
        ("show.go", rejected_by_vet),
        ("site/package.json", r#"{"devDependencies": {"typescript": "5.9.3"}}"#),
        ("site/tsconfig.json", r#"{"files": [], "references": []}"#),
    ]);
    let wanted = repo.commit(&[("fare.go", &source(3))]);
    repo.delete("show.go");

    let mut sprag = repo.command(&["bisect", "--good", &good, "--test", "TestFare", "--format", "json"]);
    let answer = support::answer(sprag.env("RUST_LOG", "sprag::sandbox::workspace=debug"));

    assert_eq!(culprit(&answer.json()), wanted);
    let search = answer.stderr.split("The search points to").next().unwrap();
    assert!(search.contains(r#"program="go""#) && !search.contains("tsc"), "{search}");
}

/// Bisects a project whose workflow has this step before the tests. Also returns how often the step ran.
fn bisect_with_step(step: &str, test: &str) -> (bool, usize) {
    let job = format!("runs-on: ubuntu-latest, steps: [run: {step}, run: node --test]");
    let workflow = format!("on: pull_request\njobs:\n  test: {{{job}}}\n");
    let repo = Checkout::empty();
    let fare = |edition: usize, fare: usize| format!("// {edition}\nexports.fare = {fare};\n");
    let test = format!(
        "const test = require('node:test');\ntest('costs two', () => require('assert').equal({test}.fare, 2));\n"
    );
    let good = repo.commit(&[
        (".github/workflows/test.yml", &workflow),
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("fare.js", &fare(0, 2)),
        ("built.js", &fare(0, 2)),
        ("fare.test.js", &test),
    ]);
    let commit = |(edition, price)| repo.commit(&[("fare.js", &fare(edition, price))]);
    let commits: Vec<String> = (1..).zip([2, 2, 2, 3, 3, 3, 3]).map(commit).collect();
    let mut sprag = repo.command(&["bisect", "--good", &good, "--test", "costs two", "--format", "json"]);
    let answer = support::answer(sprag.env("RUST_LOG", "sprag::sandbox::workspace=debug"));
    (culprit(&answer.json()) == commits[3], answer.stderr.matches(r#"program="bash""#).count())
}

#[test]
fn a_workflows_step_runs_on_each_commit_only_if_the_failure_depends_on_it() {
    let (is_found, needless_runs) = bisect_with_step("cp fare.js unused.js", "require('./fare')");
    assert!(
        is_found && (1..=3).contains(&needless_runs),
        "once to compare, and for the suite with and without the fix: {needless_runs}"
    );

    let (is_found, needed_runs) = bisect_with_step("cp fare.js built.js", "require('./built')");
    assert!(is_found && needed_runs > 4, "{needed_runs}");
}

/// Each commit has a manifest of its own, with `ms` 2.1.3 from `upgrade` on. `fare` is the formula from the fourth
/// commit on. Returns the culprit's index, and how many installs the search needed.
fn bisect_with_dependency(fare: &str, upgrade: usize) -> (Option<usize>, usize) {
    let repo = Checkout::empty();
    let test = "require('node:test')('costs two', () => require('assert').equal(require('./fare'), 2));";
    let commit = |edition: usize| {
        let version = if edition < upgrade { "2.1.2" } else { "2.1.3" };
        let manifest = format!(
            r#"{{"version": "1.0.{edition}", "scripts": {{"test": "node --test"}}, "dependencies": {{"ms": "{version}"}}}}"#
        );
        let source = format!("module.exports = {};\n", if edition < 3 { "2" } else { fare });
        repo.commit(&[("package.json", &manifest), ("fare.js", &source), ("fare.test.js", test)])
    };
    let commits: Vec<String> = (0..10).map(commit).collect();
    let mut sprag =
        repo.command(&["bisect", "--good", &commits[0], "--test", "fare.test.js::costs two", "--format", "json"]);
    let answer = support::answer(sprag.env("RUST_LOG", "sprag::sandbox::workspace=debug"));
    let search = answer.stderr.split("The search points to").next().unwrap();
    (commits.iter().position(|commit| commit == culprit(&answer.json())), search.matches(r#"program="npm""#).count())
}

#[test]
fn a_search_installs_once_but_still_blames_an_upgrade_that_breaks_older_code() {
    assert_eq!(bisect_with_dependency("3", 7), (Some(3), 1));
    assert_eq!(bisect_with_dependency("require('ms/package.json').version == '2.1.2' ? 2 : 3", 7).0, Some(7));
}

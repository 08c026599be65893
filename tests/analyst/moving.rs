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
fn a_go_test_goes_back_without_the_neighbours_that_do_not_compile_there() {
    let source = |fare: usize| format!("package tram\n\nfunc Fare() int {{\n\treturn {fare}\n}}\n");
    let repo = Checkout::empty();
    let other = ("other_test.go", "package tram\n\nimport \"testing\"\n\nfunc TestNothing(t *testing.T) {}\n");
    let good = repo.commit(&[DETECTED, ("go.mod", "module tram\n\ngo 1.19\n"), ("fare.go", &source(2)), other]);
    let wanted = repo.commit(&[("fare.go", &source(3))]);
    let bad = repo.commit(&[("stops.go", "package tram\n\nfunc Stops() int { return 1 }\n")]);
    let tests = "package tram\n\nimport \"testing\"\n\nfunc TestStops(t *testing.T) { Stops() }\n\n\
        func TestFare(t *testing.T) {\n\tif Fare() != 2 {\n\t\tt.Fatal(Fare())\n\t}\n}\n";
    let fix = repo.commit(&[("fare.go", &source(2)), ("fare_test.go", tests)]);

    let report = repo.json(&["bisect", "--good", &good, "--bad", &bad, "--test-from", &fix, "--test", "TestFare"]);

    assert_eq!(culprit(&report), wanted);
}

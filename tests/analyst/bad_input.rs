//! Each mistake is named, and no commit is blamed.

use std::fs;

use super::*;

#[track_caller]
fn assert_refused(repo: &Checkout, args: &[&str], words: &str) {
    let answer = repo.sprag(args);
    assert!(answer.status == 2 && answer.stderr.contains(words) && answer.stdout.is_empty(), "{}", answer.stderr);
}

#[track_caller]
fn assert_not_reproduced(repo: &Checkout, args: &[&str], words: &str) {
    let answer = repo.sprag(&[&["bisect", "--format", "json", "--test", TEST], args].concat());
    let report = answer.json();
    assert_eq!((answer.status, &report["status"], &report["culprit"]), (3, &"not-reproduced".into(), &Value::Null));
    assert!(report["reason"].as_str().unwrap().contains(words), "{report:#}");
}

#[test]
fn an_id_must_name_one_test() {
    let (repo, good) = project(&[TESTS, ("tests/test_night.py", TESTS.1)]);
    editions(&repo, &[WRONG]);
    assert_refused(
        &repo,
        &["bisect", "--good", &good, "--test", &TEST[..TEST.len() - 1]],
        &format!("nearest is `{TEST}`"),
    );
    assert_refused(&repo, &["bisect", "--good", &good, "--test", "test_three_zones"], "Give the whole id");
    assert_refused(
        &repo,
        &["bisect", "--good", &good, "--metric", "speed"],
        "no command in the settings' `benchmarks`",
    );
    let no_case = bisect(&repo, &good, &format!("{TEST}[9]"));
    assert!(no_case["reason"].as_str().unwrap().starts_with("It did not run"), "{no_case:#}");
}

#[test]
fn the_good_commit_must_pass_and_the_bad_one_fail() {
    let (repo, good) = project(&[TESTS]);
    let commits = editions(&repo, &[RIGHT, "(", "None + zones", WRONG, WRONG]);
    assert_not_reproduced(&repo, &["--good", &commits[3]], "It also fails on the good commit");
    assert_not_reproduced(&repo, &["--good", &commits[2]], "with a different message: `TypeError");
    assert_not_reproduced(&repo, &["--good", &commits[1]], "It did not run on the good commit");
    assert_not_reproduced(&repo, &["--good", &good, "--bad", &commits[0]], "in 14 of 14 runs");
    assert_not_reproduced(&repo, &["--good", &good, "--minutes", "0"], "The time ran out");
}

#[test]
fn the_good_commit_must_be_an_ancestor() {
    let (repo, first) = project(&[TESTS]);
    repo.branch();
    repo.commit(&[("NEWS.md", "Aside\n")]);
    repo.git(&["checkout", "-q", "main"]);
    editions(&repo, &[WRONG]);
    let unrelated = repo.git(&["commit-tree", "-m", "Unrelated", "main^{tree}"]);
    for (good, bad, words) in [
        ("topic", "main", &*format!("Try their merge base, {first:.7}")),
        ("main", &first, "Swap them"),
        ("main", "main", "Choose an earlier good one"),
        (&unrelated, "main", "share no history"),
        ("v9", "main", "`v9` names no commit"),
    ] {
        assert_refused(&repo, &["bisect", "--good", good, "--bad", bad, "--test", TEST], words);
    }
}

#[test]
fn a_shallow_clone_serves_as_far_as_it_goes() {
    let (repo, good) = project(&[TESTS]);
    repo.git(&["branch", "release"]);
    let commits = editions(&repo, &[RIGHT, RIGHT, WRONG]);
    let origin = format!("file://{}", repo.path().display());
    repo.git(&["clone", "-q", "--depth=2", "--no-single-branch", &origin, "../shallow"]);
    let bisect = |good| ["bisect", "--repo", "../shallow", "--good", good, "--test", TEST];

    assert_refused(&repo, &bisect("HEAD~3"), "git fetch --unshallow");
    assert_refused(&repo, &bisect(&commits[0]), "git fetch --unshallow");
    assert_refused(&repo, &bisect(&good), "git fetch --unshallow");
    assert_refused(&repo, &["analyze", "--repo", "../shallow", "--base", &good], "git fetch --unshallow");
    assert_eq!(culprit(&repo.json(&bisect("HEAD~1"))), commits[2]);
    assert!(repo.sprag(&["risk", "--repo", "../shallow"]).stdout.contains("This shallow clone may lack"));
}

#[test]
fn the_users_checkout_and_bisect_are_left_alone() {
    let (repo, good) = project(&[TESTS]);
    let commits = editions(&repo, &[RIGHT, RIGHT, WRONG, WRONG]);
    repo.git(&["bisect", "start", "main", &good]);
    repo.write("staged.py", "");
    repo.git(&["add", "staged.py"]);
    repo.write("fare.py", "unfinished(");
    let state = || {
        let questions = [
            &["status", "--short"][..],
            &["bisect", "log"],
            &["show-ref", "--head"],
            &["worktree", "list"],
            &["reflog"],
        ];
        (questions.map(|question| repo.git(question)), fs::read(repo.path().join("fare.py")).unwrap())
    };
    let before = state();

    assert_eq!(culprit(&repo.json(&["bisect", "--good", &good, "--bad", "main", "--test", TEST])), commits[2]);
    assert_eq!(repo.sprag(&["analyze", "--base", &good, "--head", "main"]).status, 1);

    assert_eq!(state(), before);
}

//! The life of an entry.

use std::fs;

use super::*;

const FILE: &str = ".sprag/regressions/REG-001.yaml";

fn analyze(repo: &Checkout, base: &str, more: &[&str]) -> Value {
    repo.json(&[&["analyze", "--base", base, "--register", ".sprag/regressions"], more].concat())
}

fn entry(repo: &Checkout) -> String {
    fs::read_to_string(repo.path().join(FILE)).unwrap()
}

#[test]
fn an_entry_is_made_once_and_closed_with_what_people_wrote_kept() {
    let (repo, good) = project(&[TESTS]);
    let wanted = repo.edit("fare.py", RIGHT, WRONG);
    assert_eq!([(); 2].map(|()| analyze(&repo, &good, &[])["regressions"][0]["id"].clone()), ["REG-001"; 2]);
    insta::assert_snapshot!(steady(&entry(&repo).replace(&wanted, "[culprit]").replace('"', "")));

    let bad = repo.commit(&[(FILE, &format!("# Seen by a customer.\n{}", entry(&repo).replace("open", "fixing")))]);
    repo.branch();
    let fix = repo.edit("fare.py", WRONG, RIGHT);
    analyze(&repo, &bad, &[]);
    assert!(entry(&repo).contains("status: fixing"), "only the default branch closes an entry");

    repo.git(&["branch", "-f", "main"]);
    analyze(&repo, &bad, &[]);
    assert!(
        ["# Seen by a customer.", "status: resolved", &fix].iter().all(|part| entry(&repo).contains(part)),
        "{}",
        entry(&repo)
    );

    repo.edit("fare.py", RIGHT, "3 + zones");
    let again = &analyze(&repo, &fix, &[])["regressions"][0];
    assert_eq!((&again["id"], &again["similar"][0]), (&"REG-002".into(), &"REG-001".into()));
}

#[test]
fn an_entry_without_a_culprit_gets_it_from_a_later_analysis() {
    let (repo, good) = project(&[TESTS]);
    let commits = editions(&repo, &[WRONG, WRONG]);
    analyze(&repo, &good, &["--minutes", "0"]);
    assert!(!entry(&repo).contains(&commits[0]));
    assert_eq!(analyze(&repo, &good, &[])["regressions"][0]["id"], "REG-001");
    assert!(entry(&repo).contains(&commits[0]));
}

#[test]
fn a_test_that_fails_only_among_the_others_keeps_its_entry_open() {
    let tests = "import fare\n\ndef test_first():\n    fare.fare(1)\n\ndef test_second():\n    assert not hasattr(fare, 'last')\n";
    let (repo, good) = project(&[DETECTED, (TESTS.0, tests)]);
    let bad = repo.edit("fare.py", "edition = 0", "globals()['last'] = zones");
    assert_eq!(culprit(&analyze(&repo, &good, &[])["regressions"][0]), bad);
    repo.commit(&[("NEWS.md", "News\n")]);
    analyze(&repo, &bad, &[]);
    assert!(entry(&repo).contains("status: open"));
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_keeps_its_number() {
    let (repo, good) = project(&[TESTS, (FILE, "id: REG-001\nstatus: gone\n")]);
    repo.edit("fare.py", RIGHT, WRONG);
    let report = analyze(&repo, &good, &[]);
    assert_eq!(report["regressions"][0]["id"], "REG-002");
    assert!(report["gaps"].to_string().contains("REG-001.yaml` was left out") && entry(&repo).contains("gone"));
}

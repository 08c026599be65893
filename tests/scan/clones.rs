//! Partial clones are completed as needed, and formats that cannot be read are refused by name.

use std::fs;

use crate::support::{Checkout, column};

const SETTINGS: &str = "guard:\n  setup: []\n  reruns: 1\n";
const TEST: &str = "from lock.gate import depth\n\n# REQ-1\ndef test_depth():\n    assert depth() == 3\n";

/// A repository whose `topic` breaks a test and then renames a file, and the commit that breaks it.
fn canal() -> (Checkout, String) {
    let origin = Checkout::with(&[
        (".github/sprag.yml", SETTINGS),
        ("lock/__init__.py", ""),
        ("lock/gate.py", "# REQ-1\ndef depth():\n    return 3\n"),
        ("notes/old.md", "One\nTwo\nThree\nFour\n"),
        ("test_gate.py", TEST),
    ]);
    let culprit = origin.edit("lock/gate.py", "3", "4");
    origin.git(&["mv", "notes/old.md", "notes/new.md"]);
    origin.edit("notes/new.md", "Four", "Five");
    origin.edit("lock/gate.py", "4", "5");
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    (origin, culprit)
}

fn partial_clone(origin: &Checkout, filter: &str) -> Checkout {
    let clone = Checkout::empty();
    fs::remove_dir_all(clone.path()).unwrap();
    let url = format!("file://{}", origin.path().display());
    origin.git(&["clone", "-q", &format!("--filter={filter}"), &url, clone.path().to_str().unwrap()]);
    assert!(clone.git(&["rev-list", "--objects", "--missing=print", "--all"]).contains('?'));
    clone
}

#[test]
fn a_partial_clone_gives_the_answers_of_a_full_one() {
    let (origin, _) = canal();
    for filter in ["blob:none", "tree:0"] {
        for (command, field) in [("scan", "selection"), ("scope", "attributions")] {
            let clone = partial_clone(&origin, filter);
            let refs = clone.git(&["for-each-ref"]);
            let report = clone.json(&[command, "--base", "origin/main"]);
            let full = origin.json(&[command]);
            assert!(!full[field].is_null());
            assert_eq!((&report[field], &report["gaps"]), (&full[field], &full["gaps"]), "{command}, {filter}");
            assert_eq!(clone.git(&["for-each-ref"]), refs);
        }
    }
}

#[test]
fn a_partial_clone_is_guarded_and_bisected() {
    let (origin, culprit) = canal();
    let guard = partial_clone(&origin, "blob:none").json(&["guard", "--base", "origin/main"]);
    assert_eq!(column(&guard["tests"]["regressions"], "id"), ["test_gate.py::test_depth"]);
    let bisection = partial_clone(&origin, "tree:0").json(&["bisect", "--good", "origin/main", "--test", "test_depth"]);
    assert_eq!(bisection["culprit"]["commit"], culprit.as_str());
}

#[test]
fn a_partial_clone_without_its_remote_says_so() {
    let (origin, _) = canal();
    let clone = partial_clone(&origin, "blob:none");
    drop(origin);
    let answer = clone.sprag(&["scan", "--base", "origin/main"]);
    assert_eq!(answer.status, 2);
    assert!(answer.stderr.contains("partial clone") && answer.stderr.contains("git fetch origin"), "{}", answer.stderr);
}

#[test]
fn a_format_that_cannot_be_read_is_named() {
    for (extension, words) in [
        ("refStorage = reftable", "git refs migrate --ref-format=files"),
        ("objectFormat = sha256", "SHA-256"),
        ("timeTravel = true", "`extensions.timeTravel`"),
    ] {
        let checkout = Checkout::with(&[("a.py", "A = 1\n")]);
        checkout.write(".git/config", format!("[core]\nrepositoryformatversion = 1\n[extensions]\n{extension}\n"));
        let answer = checkout.sprag(&["scan"]);
        assert!(answer.status == 2 && answer.stderr.contains(words), "{}", answer.stderr);
    }
}

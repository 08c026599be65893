//! Refusals, warnings and the forms of a report.

use crate::support::{Checkout, OWN_TOOLS, column};

const FERRY: &[(&str, &str)] = &[
    OWN_TOOLS,
    ("services/fares.py", "def fare(age):\n    return 5 if age < 16 else 9\n"),
    (
        "web.py",
        "from flask import Flask\nfrom services.fares import fare\n\napp = Flask(__name__)\n\n@app.get('/fare/<int:age>')\ndef quote(age):\n    return fare(age)\n",
    ),
    ("test_fares.py", "from services.fares import fare\n\ndef test_child():\n    assert fare(15) == 5\n"),
];

#[track_caller]
fn assert_refused(checkout: &Checkout, args: &[&str], remedy: &str) {
    let answer = checkout.sprag(args);
    assert!(answer.status == 2 && answer.stdout.is_empty() && answer.stderr.contains(remedy), "{}", answer.stderr);
}

#[test]
fn each_refusal_names_its_remedy() {
    let checkout = Checkout::empty();
    assert_refused(&checkout, &["scan"], "Commit something");
    assert_refused(&checkout, &["tests", "--repo", "/"], "--repo");
    checkout.commit(&[(".github/sprag.yml", "scan:\n  depend: {}\n")]);
    assert_refused(&checkout, &["scan"], "depends");
    assert_refused(&checkout, &["scan", "--config", "absent.yml"], "absent.yml");
    assert_refused(&checkout, &["scan", "--base", "v9"], "fetch");
    checkout.git(&["branch", "-m", "trunk"]);
    assert_refused(&checkout, &["review"], "--base");
    checkout.git(&["checkout", "-q", "--orphan", "apart"]);
    checkout.commit(&[("a", "")]);
    assert_refused(&checkout, &["scan", "--base", "trunk"], "share no history");
}

#[test]
fn uncommitted_work_is_a_warning_and_is_not_judged() {
    let checkout = Checkout::with(FERRY);
    assert_eq!(checkout.json(&["scan"])["git_info"]["is_dirty"], false);
    checkout.write("services/fares.py", "broken(");
    let report = checkout.json(&["scan"]);
    assert!(report["git_info"]["warnings"][0].as_str().unwrap().contains("uncommitted"));
    assert_eq!(
        (&report["files_analyzed"], checkout.git(&["status", "-s"]).as_str()),
        (&0.into(), "M services/fares.py")
    );
}

#[test]
fn the_scan_reads_well_in_both_forms() {
    let checkout = Checkout::with(FERRY);
    checkout.edit("services/fares.py", "16", "15");
    for format in ["text", "markdown"] {
        let report = checkout.sprag(&["scan", "--format", format]).stdout;
        insta::assert_snapshot!(format, report.split("Compared").next().unwrap());
    }
}

#[test]
fn a_review_holds_all_three_reports_and_ends_as_the_guard_does() {
    let checkout = Checkout::with(FERRY);
    checkout.edit("services/fares.py", "16", "15");
    let answer = checkout.sprag(&["review", "--format", "json"]);
    let review = answer.json();
    assert_eq!((answer.status, &review["scope"]["verdict"]), (1, &"not-configured".into()));
    assert_eq!(column(&review["scan"]["endpoints"], "name"), ["GET /fare/{age}"]);
    assert_eq!(column(&review["guard"]["tests"]["regressions"], "id"), ["test_fares.py::test_child"]);
    assert!(checkout.sprag(&["review"]).stdout.trim_end().ends_with("fail"));
}

#[test]
fn settings_named_yaml_are_read_and_a_file_that_is_ignored_is_named() {
    let wrong = "scan:\n  depend: {}\n";
    assert_refused(&Checkout::with(&[(".github/sprag.yaml", wrong)]), &["scan"], ".github/sprag.yaml at");
    for (files, words) in [
        (vec![OWN_TOOLS, (".github/sprag.yaml", wrong)], "`.github/sprag.yaml` was ignored"),
        (vec![("sprag.yml", wrong)], "`sprag.yml` was ignored"),
    ] {
        let messages = column(&Checkout::with(&files).json(&["scan"])["gaps"], "message");
        assert!(messages.len() == 1 && messages[0].starts_with(words), "{messages:?}");
    }
}

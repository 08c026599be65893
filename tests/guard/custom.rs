//! Commands that the settings name.

use super::*;

#[test]
fn commands_that_write_junit_and_sarif_replace_the_detected_tools() {
    let settings = "
        guard:
          setup: []
          reruns: 1
          tests: [{command: 'python -m pytest --junitxml out/a.xml || true', report: 'out/*.xml', folder: bus}]
          lint: [{command: 'ruff check --select F --output-format sarif'}]
    ";
    let base = [(SETTINGS.0, settings), ("bus/fare.py", FARE), ("bus/tests/test_fare.py", FARE_TESTS)];
    let repo = propose(&[&base], &[("bus/fare.py", &format!("import os\n{}", WRONG_FARE.1))]);

    let report = guard(&repo, "fail");

    let regression = &report["tests"]["regressions"][0];
    assert_eq!(classes(&report), "regressions: test_each_zone_adds_one");
    assert_eq!((text(&regression["file"]), &regression["line"]), ("bus/tests/test_fare.py", &6.into()));
    assert_eq!(column(&report["lint"]["new"], "rule"), ["F401"]);
}

#[test]
fn a_report_left_from_before_is_not_read() {
    let settings = format!("{}  tests: [{{command: 'sh run.sh', report: junit.xml}}]\n", SETTINGS.1);
    let report = ("junit.xml", r#"<testsuite><testcase classname="a" name="b"/></testsuite>"#);
    let repo = propose(
        &[&[(SETTINGS.0, &settings), ("run.sh", "cp made.xml junit.xml"), ("made.xml", report.1)]],
        &[report, ("run.sh", "true")],
    );

    assert_gap(&guard(&repo, "inconclusive"), "unreadable-output", "there is no `junit.xml`");
}

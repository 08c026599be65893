//! `/sprag quarantine` sets a test aside in the whole repository.

use crate::sample::WRONG_TAX;
use crate::story::{QUICK, Story};

#[test]
fn a_quarantined_test_fails_no_pull_request_until_it_is_released() {
    let story = Story::begin(&QUICK);
    let pull = story.open(WRONG_TAX);
    let command = "/sprag quarantine test_a_total_includes_tax It depends on the date";
    assert_eq!(story.conclusions(pull)[0], "failure");
    assert!(story.ask(pull, "stranger", command).contains("write access"));
    assert_eq!(story.conclusions(pull)[0], "failure");

    story.ask(pull, "maintainer", command);

    let other = story.open("net * 103 // 100");
    for pull in [pull, other] {
        assert_eq!(story.conclusions(pull)[0], "success");
        let report = story.report(pull, "guard");
        assert!(
            ["test_a_total_includes_tax", "maintainer", "It depends on the date"].iter().all(|it| report.contains(it))
        );
    }

    story.ask(other, "maintainer", "/sprag unquarantine test_a_total_includes_tax");
    assert_eq!(story.conclusions(other)[0], "failure");
}

#[test]
fn a_protected_or_unknown_test_is_refused() {
    let protected = "import pytest\n\n@pytest.mark.critical\ndef test_logins():\n    assert True\n";
    let story = Story::begin(&[("tests/test_logins.py", protected)]);
    let issue = story.hub.open_issue(story.repo);
    let ask = |command| story.ask(issue, "maintainer", command);

    let answers = [
        ask("/sprag quarantine test_logins It is slow"),
        ask("/sprag quarantine test_nothing It is slow"),
        ask("/sprag quarantine test_a_total_includes_tax"),
        ask("/sprag unquarantine test_a_total_includes_tax"),
    ];

    insta::assert_snapshot!(answers.concat());
    assert_eq!(story.sql("SELECT test FROM quarantine"), [""; 0]);
}

//! The sprint pass: what stops a removal.

use crate::{PYTEST, Pass, out, project, read};

const TOLLS: &str = "
    def toll(axles):
        return 4 * axles


    def share(total, people):
        return total // people if people else 0


    def lookup(names, at):
        return names[at - 1]


    # @critical: money leaves the account
    def refund(paid):
        return paid
";

#[test]
fn each_condition_keeps_its_test_and_the_others_go() {
    let twins = |name: &str, check: &str| {
        format!("def {name}():\n    assert {check}\n\n\ndef {name}_again():\n    assert {check}\n\n\n")
    };
    let tests = [
        "import sys\n\nfrom tolls import lookup, refund, share, toll\n\n\n".to_owned(),
        twins("test_toll", "toll(2) == 8"),
        twins("test_refund", "refund(2) == 2"),
        twins("test_flagged", "toll(1) > 0"),
        twins("test_registered", "toll(1) < 9"),
        twins("test_failing", "toll(1) is None"),
        "def test_required():\n    # REQ-4\n    toll(5)\n\n\n".into(),
        "def test_alone():\n    share(4, 2)\n\n\n".into(),
        "def test_first_name():\n    assert lookup(['a', 'a', 'a'], 1)\n\n\n".into(),
        "def test_last_name():\n    lookup(['a'], 1)\n\n\n".into(),
        "def test_big_lorry():\n    toll(9)\n\n\n".into(),
        "def test_lent():\n    assert True\n\n\ndef test_borrows():\n    assert getattr(sys.modules[__name__], 'test_' + 'lent')\n".into(),
    ];
    let repo = project(&[
        PYTEST,
        (".github/sprag.yml", "guard:\n  setup: []\ncurator:\n  flagged: [tests/test_tolls.py::test_flagged_again]\n"),
        (
            ".sprag/regressions/REG-001.yaml",
            "id: REG-001\ndetection:\n  test_name: tests/test_tolls.py::test_registered_again\n",
        ),
        ("tolls.py", TOLLS),
        ("tests/test_tolls.py", &tests.concat()),
    ]);

    let pass = Pass::apply(&repo, &["sprint"]);

    pass.assert_actions("remove", &["test_big_lorry", "test_toll_again"]);
    pass.assert_actions("rewrite", &["test_alone"]);
    pass.assert_stopped("test_refund_again", "always-kept", "marked critical");
    pass.assert_stopped("test_registered_again", "always-kept", "register");
    pass.assert_stopped("test_required", "always-kept", "REQ-4");
    pass.assert_stopped("test_flagged_again", "flag", "curator.flagged");
    pass.assert_stopped("test_failing_again", "history", "fails now");
    pass.assert_stopped("test_alone", "coverage", "tolls.py:6");
    pass.assert_stopped("test_last_name", "mutation", "Only this test kills");
    pass.assert_stopped("test_lent", "trial", "test_borrows");
    let left = read(&repo, "tests/test_tolls.py");
    assert_eq!(left.matches("def test").count(), tests.concat().matches("def test").count() - 2);
    let ledger = std::fs::read_to_string(out(&repo).join("duplicate.md")).unwrap();
    for wanted in [
        "- [ ] `test_toll_again` at `tests/test_tolls.py:10`",
        "`test_toll` (line 6) is the same code",
        "not a guarantee",
        "Kept: 4",
    ] {
        assert!(ledger.contains(wanted), "{wanted} is not in {ledger}");
    }
}

#[test]
fn a_suite_that_cannot_run_is_refused_and_nothing_is_written() {
    let repo =
        project(&[(".github/sprag.yml", "guard:\n  setup: ['exit 7']\n"), ("test_a.py", "def test_a():\n    pass\n")]);
    let answer = repo.sprag(&["curate", "sprint", "--out", out(&repo).to_str().unwrap()]);
    assert!(answer.status == 2 && answer.stderr.contains("the install failed"), "{}", answer.stderr);
    assert_eq!(std::fs::read_dir(out(&repo)).unwrap().count(), 0);
}

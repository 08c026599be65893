//! What the other analyses give to history, and take from it.

use crate::support::{OWN_TOOLS, column};
use crate::*;

fn broken_shop() -> Checkout {
    let tests = "
        from shop import total
        def test_total():
            '''REQ-1'''
            assert total([3, 4]) == 7
        def test_one():
            assert total([3]) == 3
    ";
    let repo = Checkout::with(&[
        OWN_TOOLS,
        ("pytest.ini", "[pytest]\n"),
        ("project/requirements/totals.md", "# Totals\n\n## REQ-1 A total is the sum\n"),
        ("shop.py", "def total(prices):\n    return sum(prices)\n"),
        ("test_shop.py", tests),
    ]);
    repo.edit("shop.py", "sum(", "max(");
    repo
}

#[test]
fn the_guard_records_what_it_ran_and_tells_what_history_knows() {
    let repo = broken_shop();
    record_with(&repo, &["--commit", "main"], "test_total=R");

    let report = repo.json(&["guard"]);

    assert_eq!(column(&report["tests"]["regressions"], "name"), ["test_total"]);
    assert_eq!(column(&report["known_flakes"], "id"), ["test_shop.py::test_total"]);
    assert_eq!(shown(&repo), ["test_one 2/0/0/0", "test_total 3/2/0/1"]);

    // The base's results come from the cache now, and are no new run.
    repo.edit("shop.py", "max(", "0 + sum(");
    assert_eq!(repo.sprag(&["guard"]).status, 0);
    assert_eq!(shown(&repo), ["test_one 3/0/0/0", "test_total 4/2/1/1"]);
}

#[test]
fn a_failing_result_on_the_head_blocks_the_scope_until_a_later_run_passes() {
    let repo = broken_shop();
    assert_eq!(repo.json(&["scope"])["verdict"], "ship-ready");

    record(&repo, "topic", 2, "test_total=F");
    assert_eq!(repo.json(&["scope"])["verdict"], "blocked");

    record(&repo, "topic", 1, "test_total=P");
    assert_eq!(repo.json(&["scope"])["verdict"], "ship-ready");
}

#[test]
fn a_damaged_database_is_a_gap_of_an_analysis_and_an_error_of_history() {
    let repo = broken_shop();
    record(&repo, "topic", 1, "test_total=F");
    let state = std::fs::read_dir(repo.data_dir().join("checkouts")).unwrap().next().unwrap().unwrap().path();
    for file in ["sprag.db", "sprag.db-wal"] {
        std::fs::write(state.join(file), "no database".repeat(100)).unwrap();
    }

    for analysis in ["scan", "scope"] {
        assert!(column(&repo.json(&[analysis])["gaps"], "kind").contains(&"history-unavailable".into()));
    }
    let shown = repo.sprag(&["history", "show"]);
    assert!(shown.status == 2 && shown.stderr.contains("not a database"), "{}", shown.stderr);
}

#[test]
fn a_reported_test_that_the_index_lacks_is_selected_or_is_a_gap() {
    let tests = "import shop\ndef test_listed(): pass\nglobals()['test_made'] = lambda: shop.total()\n";
    let repo = Checkout::with(&[
        ("shop.py", "def total(): return 1\n"),
        ("till.py", "def opens(): return 1\n"),
        ("test_shop.py", tests),
        ("test_till.py", "import till\ndef test_opens(): till.opens()\n"),
    ]);
    let scan_after_editing = |file: &str| {
        repo.branch();
        repo.edit(file, "1", "2");
        let report = repo.json(&["scan"]);
        (column(&report["selection"]["tests"], "name"), column(&report["gaps"], "kind"))
    };

    record(&repo, "main", 2, "test_listed=P test_made=P test_till.test_opens=P");
    assert!(scan_after_editing("shop.py").0.contains(&"test_made".to_owned()));
    assert_eq!(scan_after_editing("till.py"), (vec!["test_opens".to_owned()], Vec::new()));

    record(&repo, "main", 1, "test_listed=P test_made=P test_till.test_opens=P nowhere.test_lost=P");
    assert_eq!(scan_after_editing("till.py").1, ["unlisted-tests"]);
}

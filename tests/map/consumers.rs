//! What the guard, scope and the history make of a map.

use serde_json::json;

use crate::python::{FARE_TESTS, FARES};
use crate::support::{OWN_TOOLS, column};
use crate::{mapped, selected};

#[test]
fn the_guard_keeps_count_of_the_regressions_that_the_selection_misses() {
    // One test leaves state for the next, which neither the graph nor the map can see.
    let chained = "
        import os
        from fares import fare

        def test_leaves():
            os.environ['FARE'] = str(fare(9))

        def test_picks_up():
            assert os.environ['FARE'] == '9'
    ";
    let settings = (OWN_TOOLS.0, "guard:\n  setup: []\n  reruns: 1\n");
    let repo = mapped(&[settings, FARES, FARE_TESTS, ("tests/test_chain.py", chained)], &[]);
    repo.edit("fares.py", "return 9", "return 8");

    let missed = "tests/test_chain.py::test_picks_up";
    assert_eq!(repo.json(&["guard"])["selection"], json!({"regressions": 2, "missed": 1, "missed_here": [missed]}));
    let again = repo.sprag(&["guard", "--format", "markdown"]).stdout;
    assert!(again.contains("missed 1 of this repository's 2 regressions (50.0%)"), "{again}");
}

#[test]
fn a_test_that_failed_while_the_map_was_built_is_selected() {
    let repo = mapped(&[OWN_TOOLS, FARES, FARE_TESTS, ("test_red.py", "def test_red():\n    assert 0\n")], &[]);
    assert_eq!(selected(&repo, "fares.py", "return 9", "return 8"), ["test_long", "test_red"]);
}

#[test]
fn scope_attributes_an_edit_by_the_tests_that_ran_it() {
    let tests = "
        from fares import fare

        def test_long():
            'Verifies REQ-1.'
            assert fare(9)

        def test_short():
            'Verifies REQ-2.'
            assert fare(1)
    ";
    let repo = mapped(&[OWN_TOOLS, FARES, ("tests/test_fares.py", tests)], &[]);
    repo.edit("fares.py", "return 9", "return 8");
    assert_eq!(column(&repo.json(&["scope"])["attributions"], "requirement_or_tc_id"), ["REQ-1"]);
}

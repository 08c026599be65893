//! What goes wrong in comparing two runs.

use super::*;

#[test]
fn every_row_of_the_table_has_its_class() {
    let base = "
        import pytest
        def test_steady(): pass
        def test_still_broken(): assert 0
        def test_mended(): assert 0
        def test_deleted_while_failing(): raise KeyError('gone')
        def test_put_off(): assert [1]
        @pytest.mark.skip
        def test_woken(): assert 0
    ";
    let head = "
        import pytest
        def test_steady(): pass
        def test_still_broken(): assert 0
        def test_mended(): assert 1
        @pytest.mark.xfail
        def test_put_off(): assert []
        def test_woken(): assert 0
        def test_new_and_wrong(): assert len('abc') == 2
    ";
    let report = guard(&propose(&[&[("test_all.py", base)]], &[("test_all.py", head)]), "fail");

    let expected = "new_failures: test_new_and_wrong, test_woken; pre_existing: test_still_broken; improved: test_mended; \
                    added: test_new_and_wrong; removed: test_deleted_while_failing; newly_skipped: test_put_off";
    assert_eq!(classes(&report), expected);
}

#[test]
fn mixed_results_on_one_commit_are_flaky() {
    let counters = tempfile::tempdir().unwrap();
    let tests = format!(
        "
        import pathlib, pytest
        from luck import SIDE

        def run(name, **results):
            counter = pathlib.Path({:?}, name + SIDE)
            counter.write_text(counter.read_text() + '.' if counter.exists() else '')
            assert (results[SIDE] + results[SIDE][-1] * 99)[len(counter.read_text())] == 'P'

        def test_on_head(): run('a', base='P', head='FPFP')
        def test_on_base(): run('b', base='PPF', head='F')
        def test_once(): run('c', base='P', head='FP')
        @pytest.mark.flaky(reruns=1)
        def test_retried(): run('d', base='P', head='FP')
        ",
        counters.path()
    );
    let base = [support::OWN_TOOLS, ("test_luck.py", &tests), ("luck.py", "SIDE = 'base'\n")];

    let report = guard(&propose(&[&base], &[("luck.py", "SIDE = 'head'\n")]), "pass");

    assert_eq!(classes(&report), "flaky: test_on_base, test_on_head, test_once, test_retried");
    let only_on_head: Vec<_> =
        report["tests"]["flaky"].as_array().unwrap().iter().filter(|at| at["only_on_head"] == true).cloned().collect();
    assert_eq!(column(&only_on_head.into(), "name"), ["test_on_head", "test_once", "test_retried"]);
}

#[test]
fn order_dependence_on_either_side_does_not_clear_a_regression() {
    let tests = "
        import queue_state as state

        def test_first(): state.join('ann')
        def test_second(): assert state.join('bob') == ['bob']
        def test_needs_the_first(): assert state.GREETED == ['ann', 'bob']
    ";
    let base = "GREETED = []\ndef join(name):\n    GREETED.append(name)\n    return [name]\n";
    let head = "GREETED = []\ndef join(name, line=[]):\n    line.append(name)\n    return line\n";
    let repo = propose(&[&[("test_queue.py", tests), ("queue_state.py", base)]], &[("queue_state.py", head)]);

    let report = guard(&repo, "fail");

    assert_eq!(classes(&report), "regressions: test_needs_the_first, test_second");
    let second = &report["tests"]["regressions"][0];
    assert_eq!(second["fails_only_in_suite"], true);
    assert!(reproduce(&repo, second).contains("2 failed"));
}

#[test]
fn files_that_a_run_leaves_behind_do_not_pass_for_flakiness() {
    let tests = "
        import os, till

        def test_opens_once():
            os.mkdir('drawer')
            assert till.FLOAT == 50

        def test_first_receipt(): till.receipt()
        def test_cleans_up(): os.makedirs('receipts', exist_ok=True)
    ";
    let base = "import os\nFLOAT = 50\ndef receipt():\n    os.makedirs('receipts/1', exist_ok=True)\n";
    let head = base.replace("50", "0").replace("makedirs('receipts/1', exist_ok=True)", "listdir('receipts')");
    let repo = propose(&[&[("test_till.py", tests), ("till.py", base)]], &[("till.py", &head)]);

    assert_eq!(classes(&guard(&repo, "fail")), "regressions: test_first_receipt, test_opens_once");
}

#[test]
fn phases_retries_and_subtests_make_one_result_also_under_xdist() {
    let tests = "
        import pytest
        from fare import fare

        @pytest.fixture
        def till():
            yield
            assert fare(1) == 3

        def test_body_and_teardown(till): assert fare(1) == 3
        def test_teardown(till): pass
        @pytest.mark.flaky(reruns=2)
        def test_retried_in_vain(): assert fare(1) == 3
        def test_subtests(subtests):
            for zones in (1, 0):
                with subtests.test(zones=zones):
                    assert fare(zones) == 2 + zones
        def test_fine(): pass
    ";
    let repo =
        propose(&[TRAM, &[("tests/test_fare.py", tests), ("pytest.ini", "[pytest]\naddopts = -n 1\n")]], &[WRONG_FARE]);

    let report = guard(&repo, "fail");

    assert_eq!(
        classes(&report),
        "regressions: test_body_and_teardown, test_retried_in_vain, test_subtests, test_teardown"
    );
    let after = &report["tests"]["after"];
    assert_eq!([&after["total"], &after["failed"], &after["errored"]], [5, 4, 1]);
}

#[test]
fn a_renamed_or_moved_test_is_the_same_test() {
    let tests = support::dedent(FARE_TESTS);
    let (kept, moved) = tests.split_at(tests.find("def test_each").unwrap());
    let moved = format!("from fare import fare\n\n{}", moved.replace("test_each_zone_adds_one", "test_zones"));
    let kept = kept.replace("test_base_price", "test_no_zones");
    let repo = propose(&[TRAM], &[WRONG_FARE, ("tests/test_fare.py", &kept), ("tests/test_zones.py", &moved)]);

    let report = guard(&repo, "fail");

    assert_eq!(classes(&report), "regressions: test_zones");
    let regression = &report["tests"]["regressions"][0];
    assert_eq!(regression["formerly"], "tests/test_fare.py::test_each_zone_adds_one");
    assert_eq!(regression["suspects"][0]["file"], "fare.py");
}

#[test]
fn ids_that_differ_from_run_to_run_are_compared_by_their_parent() {
    let tests = "
        import os, time, pytest
        from fare import fare

        @pytest.mark.parametrize('noise', [repr(object()), time.time(), __file__, os.urandom(4).hex()])
        def test_steady(noise): pass

        @pytest.mark.parametrize('zones', [0, 1], ids=lambda _: os.urandom(4).hex())
        def test_zones(zones): assert fare(zones) == 2 + zones
    ";
    let repo = propose(&[TRAM, &[("tests/test_fare.py", tests)]], &[WRONG_FARE]);

    let report = guard(&repo, "fail");

    assert_eq!(classes(&report), "regressions: test_zones");
    assert!(reproduce(&repo, &report["tests"]["regressions"][0]).contains("1 failed, 1 passed"));
}

#[test]
fn losing_a_protected_test_fails_even_if_its_label_goes_too() {
    let base = "
        import pytest

        @pytest.mark.regression_guard
        class TestRefunds:
            def test_marked(self): assert 'a'

        # @contract with the operator
        def test_commented(): assert 1 + 1

        def test_plain(): assert [None]
        def test_stays(): pass
    ";
    let head = "
        import pytest

        @pytest.mark.skip
        def test_commented(): assert 1 + 1

        def test_stays(): pass
    ";
    let settings = format!("{}curator:\n  protect: ['@contract']\n", SETTINGS.1);
    let report =
        guard(&propose(&[&[(SETTINGS.0, &settings), ("test_all.py", base)]], &[("test_all.py", head)]), "fail");

    let tests = &report["tests"];
    assert_eq!(classes(&report), "removed: test_marked, test_plain; newly_skipped: test_commented");
    assert_eq!(tests["removed"][0]["protected_by"], "@regression-guard");
    assert_eq!(tests["removed"][1]["protected_by"], Value::Null);
    assert_eq!(tests["newly_skipped"][0]["protected_by"], "@contract");
}

#[test]
fn a_slower_test_is_no_regression() {
    let slow = "import time\n\ndef fare(zones):\n    time.sleep(0.3)\n    return 2 + zones\n";

    assert_eq!(classes(&guard(&propose(&[TRAM], &[("fare.py", slow)]), "pass")), "");
}

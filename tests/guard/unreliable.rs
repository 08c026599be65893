//! Results that look alike and mean different things: intermittent tests, old causes, moved findings.

use super::*;

#[test]
fn a_stable_test_that_becomes_intermittent_is_a_regression_with_both_rates() {
    let counter = tempfile::NamedTempFile::new().unwrap();
    let base = [
        support::OWN_TOOLS,
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("a.test.js", "require('node:test')('adds', () => require('assert').equal(require('./fare').fare(), 2));"),
        ("fare.js", "exports.fare = () => 2;"),
    ];
    let racy = format!(
        "const fs = require('fs'), file = {:?};
        exports.fare = () => (fs.appendFileSync(file, '.'), fs.statSync(file).size % 2 ? 0 : 2);",
        counter.path()
    );

    let report = guard(&propose(&[&base], &[("fare.js", &racy)]), "fail");

    assert_eq!(classes(&report), "regressions: adds");
    let rates = &report["tests"]["regressions"][0]["failure_rates"];
    assert_eq!(rates["base"]["failures"], 0);
    assert_eq!(rates["head"]["failures"].as_u64(), rates["head"]["runs"].as_u64().map(|runs| runs.div_ceil(2)));
}

fn tests_that_need_a_server(count: usize) -> String {
    let test = |port| format!("def test_page_{port}():\n    raise ConnectionError('no server at 127.0.0.1:{port}')\n");
    (0..count).map(test).collect()
}

#[test]
fn a_suite_of_which_a_third_fails_for_one_cause_is_inconclusive() {
    let project = |passing: usize| {
        let sums = format!("import pytest\n@pytest.mark.parametrize('n', range({passing}))\ndef test_sum(n): pass\n");
        let base = [("test_pages.py", &*tests_that_need_a_server(10)), ("test_sums.py", &sums)];
        propose(&[TRAM, &base], &[("notes.py", "X = 1\n")])
    };

    assert_gap(&guard(&project(18), "inconclusive"), "suite-cannot-run", "10 of 30 tests fail for one cause");
    guard(&project(19), "pass");
}

#[test]
fn a_new_test_that_fails_like_many_old_ones_is_inconclusive_and_another_is_a_failure() {
    let (old, new) = (tests_that_need_a_server(3), tests_that_need_a_server(4));
    let repo = propose(&[TRAM, &[("test_pages.py", &old)]], &[("test_pages.py", &new)]);
    assert_gap(&guard(&repo, "inconclusive"), "no-baseline", "no server at");

    repo.commit(&[("test_new.py", "def test_wrong():\n    assert 1 == 2\n")]);
    assert_eq!(column(&guard(&repo, "fail")["tests"]["new_failures"], "name"), ["test_wrong"]);
}

#[test]
fn an_old_failure_with_a_new_reason_is_said() {
    let repo = propose(&[TRAM, &[WRONG_FARE]], &[("fare.py", "def fare(zones):\n    return {0: 2}[zones]\n")]);

    let report = guard(&repo, "pass");

    assert!(text(&report["tests"]["pre_existing"][0]["former_message"]).contains("a zone costs one"));
    assert!(repo.sprag(&["guard"]).stdout.contains("now fails for another reason"));
}

#[test]
fn a_finding_stays_old_when_it_moves_or_improves_and_is_new_when_it_worsens() {
    let ladder = |rungs| {
        let steps: String = (0..rungs).map(|nth| format!("    if size == {nth}:\n        return {nth}\n")).collect();
        format!("def step(size):\n{steps}    return -1\n")
    };
    let till = "def close(day):\n    spare = 1\n    return day\n";
    let settings = ("ruff.toml", "[lint]\nselect = ['C901', 'F']\n");
    let base = format!("{}{till}", ladder(13));
    let repo = propose(&[&[settings, ("steps.py", &base)]], &[("steps.py", &ladder(11)), ("till.py", till)]);
    assert_eq!(guard(&repo, "pass")["lint"]["new"], serde_json::json!([]));

    repo.commit(&[("steps.py", &ladder(14)), ("till.py", "def other():\n    spare = 1\n")]);
    assert_eq!(column(&guard(&repo, "fail")["lint"]["new"], "rule"), ["C901", "F841"]);
}

#[test]
fn a_test_in_an_xdist_group_keeps_its_id_and_a_docstring_is_no_suspect() {
    let tests = "
        import pytest
        from fare import fare

        @pytest.mark.xdist_group('database')
        @pytest.mark.parametrize('user', ['a@b'])
        def test_adds(user): assert fare(3) == 5
    ";
    let fare = |words: &str, sum: &str| {
        format!("def fare(zones):\n    '''The fare.\n\n    Each zone adds {words}.\n    '''\n    return {sum}\n")
    };
    let base = [
        ("pytest.ini", "[pytest]\naddopts = -n 1 --dist loadgroup\n"),
        ("fare.py", &fare("one", "2 + zones")),
        ("test_fare.py", tests),
    ];

    let report = guard(&propose(&[&base], &[("fare.py", &fare("two", "2 + 2 * zones"))]), "fail");

    let regression = &report["tests"]["regressions"][0];
    assert_eq!(regression["id"], "test_fare.py::test_adds[a@b]");
    assert_eq!(regression["suspects"][0]["line"], 6);
}

#[test]
fn mypy_runs_with_workers() {
    let base = [("mypy.ini", "[mypy]\nnum_workers = 2\n"), ("fare.py", FARE)];
    let repo = propose(&[&base], &[("town.py", "ZONES: int = ''\n")]);

    assert_eq!(column(&guard(&repo, "fail")["types"]["new"], "file"), ["town.py"]);
}

#[test]
fn the_data_folder_may_have_a_colon_in_its_path() {
    let repo = propose(&[TRAM], &[WRONG_FARE]);

    let mut command = repo.command(&["guard", "--format", "json"]);
    let report = support::answer(command.env("SPRAG_DATA_DIR", repo.data_dir().join("job:1"))).json();

    assert_eq!(classes(&report), "regressions: test_each_zone_adds_one");
}

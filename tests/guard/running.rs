//! What goes wrong in running a suite.

use std::fs;

use super::*;

fn settings(more: &str) -> String {
    format!("{}{more}", SETTINGS.1)
}

#[test]
fn the_head_is_compared_with_its_merge_base() {
    let repo = propose(&[TRAM, &[WRONG_FARE]], &[("stops.py", "STOPS = 3\n")]);
    let merge_base = repo.git(&["rev-parse", "main"]);
    repo.git(&["checkout", "-q", "main"]);
    repo.commit(&[("fare.py", FARE)]);
    repo.git(&["checkout", "-q", "topic"]);

    let report = guard(&repo, "pass");

    assert_eq!(classes(&report), "pre_existing: test_each_zone_adds_one");
    assert_eq!((text(&report["base"]), text(&report["head"])), (&*merge_base, &*repo.git(&["rev-parse", "HEAD"])));
}

/// A `pytest` whose search path ends in a folder of the user's checkout, as after an editable install.
fn guard_with_editable_install(repo: &Checkout, folder: &str) -> Value {
    let bin = repo.data_dir().with_file_name("bin");
    fs::create_dir(&bin).unwrap();
    let real = support::tools_dir().join("python/bin/pytest");
    let script = format!(
        "#!/bin/sh\nPYTHONPATH=$PYTHONPATH:{}/{folder} exec {} \"$@\"\n",
        repo.path().display(),
        real.display()
    );
    fs::write(bin.join("script"), script).unwrap();
    // Another thread's fork may still hold the written file open, and it could then not be run.
    assert!(
        std::process::Command::new("install")
            .arg(bin.join("script"))
            .arg(bin.join("pytest"))
            .status()
            .unwrap()
            .success()
    );
    let path = format!("{}:{}", bin.display(), support::tools_path().display());
    support::answer(repo.command(&["guard", "--format", "json"]).env("PATH", path)).json()
}

#[test]
fn each_side_imports_its_own_code_despite_an_editable_install() {
    let manifest = ("pyproject.toml", "[tool.setuptools.packages.find]\nwhere = [\"lib\"]\n");
    let repo = propose(&[&[manifest, ("lib/fare.py", FARE), TRAM[2]]], &[("lib/fare.py", WRONG_FARE.1)]);

    let report = guard_with_editable_install(&repo, "lib");

    assert_eq!(classes(&report), "regressions: test_each_zone_adds_one");
    assert!(reproduce(&repo, &report["tests"]["regressions"][0]).contains("1 failed"));
}

#[test]
fn code_imported_from_the_users_checkout_is_no_evidence() {
    let repo = propose(&[&[("odd/place/fare.py", FARE), TRAM[2]]], &[("odd/place/fare.py", WRONG_FARE.1)]);

    let report = guard_with_editable_install(&repo, "odd/place");

    assert_eq!(report["verdict"], "inconclusive");
    assert_gap(&report, "unreadable-output", "imported `fare` from your working tree");
}

#[test]
fn each_side_runs_the_setup_on_its_own_files_and_its_failure_is_no_test_failure() {
    let settings = "guard:\n  setup: ['cp fare.lock fare.py']\n  reruns: 1\n";
    let repo = propose(&[&[(SETTINGS.0, settings), ("fare.lock", FARE), TRAM[2]]], &[("fare.lock", WRONG_FARE.1)]);
    let report = guard(&repo, "fail");
    assert_eq!(classes(&report), "regressions: test_each_zone_adds_one");
    assert_eq!(report["tests"]["regressions"][0]["suspects"][0]["file"], "fare.lock");

    repo.delete("fare.lock");
    let report = guard(&repo, "inconclusive");
    assert_gap(&report, "install-failed", "On the head");
    assert_eq!(classes(&report), "");
}

#[test]
fn the_bases_results_are_cached_until_its_settings_change() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let conftest = format!("import fare\nopen({:?}, 'a').write(getattr(fare, 'SIDE', 'base') + ' ')\n", log.path());
    let repo = propose(&[TRAM, &[("conftest.py", &conftest)]], &[("fare.py", &format!("SIDE = 'head'\n{FARE}"))]);
    let other = repo.data_dir().with_file_name("other.yml");
    fs::write(&other, settings("  env: {TZ: UTC}\n")).unwrap();

    guard(&repo, "pass");
    guard(&repo, "pass");
    repo.sprag(&["guard", "--config", other.to_str().unwrap()]);

    assert_eq!(fs::read_to_string(log.path()).unwrap(), "base head head base head ");
}

#[test]
fn a_cached_failure_does_not_hide_a_regression_once_the_base_would_pass() {
    let service = tempfile::tempdir().unwrap();
    let up = service.path().join("up");
    let tests = support::dedent(FARE_TESTS).replace("zones = 3", &format!("zones = int(open({up:?}).read())"));
    let repo = propose(&[TRAM, &[("tests/test_fare.py", &tests)]], &[WRONG_FARE]);
    assert_eq!(guard(&repo, "pass")["tests"]["before"]["failed"], 1);

    fs::write(up, "3").unwrap();

    assert_eq!(classes(&guard(&repo, "fail")), "regressions: test_each_zone_adds_one");
}

#[test]
fn a_base_that_cannot_run_is_no_baseline() {
    let repo = propose(&[TRAM, &[("conftest.py", "import generated\n")]], &[("generated.py", "")]);
    assert_gap(&guard(&repo, "pass"), "no-baseline", "On the base, most tests cannot start");

    repo.commit(&[WRONG_FARE]);
    let report = guard(&repo, "inconclusive");
    assert_gap(&report, "no-baseline", "test_each_zone_adds_one");
    assert_eq!(classes(&report), "improved: test_base_price");
}

#[test]
fn a_suite_that_cannot_start_on_either_side_is_inconclusive() {
    let repo = propose(&[TRAM, &[("conftest.py", "import no_such_driver\n")]], &[WRONG_FARE]);

    let report = guard(&repo, "inconclusive");

    assert_eq!(classes(&report), "");
    assert!(text(&report["doubts"][0]["output"]).contains("no_such_driver"));
}

#[test]
fn a_head_that_runs_no_tests_fails() {
    let repo = propose(&[TRAM], &[("pytest.ini", "[pytest]\naddopts = -k nothing\n")]);

    let report = guard(&repo, "fail");

    assert_eq!(classes(&report), "newly_skipped: test_base_price, test_each_zone_adds_one");
    assert_eq!(report["tests"]["silenced_packages"][0], ".");
}

#[test]
fn stopping_at_the_first_failure_is_overridden() {
    let first = ("tests/test_alarm.py", "def test_long_broken():\n    assert False\n");
    let repo = propose(&[TRAM, &[("pytest.ini", "[pytest]\naddopts = -x --stepwise\n"), first]], &[WRONG_FARE]);

    assert_eq!(classes(&guard(&repo, "fail")), "regressions: test_each_zone_adds_one; pre_existing: test_long_broken");
}

#[test]
fn a_file_that_no_longer_loads_takes_its_tests_with_it_and_is_told_once() {
    let other = ("tests/test_other.py", "def test_other():\n    assert True\n");
    let repo = propose(&[TRAM, &[other]], &[("fare.py", "def price(zones):\n    return 2 + zones\n")]);

    let report = guard(&repo, "fail");

    assert_eq!(classes(&report), "regressions: test_base_price, test_each_zone_adds_one");
    assert_eq!(report["tests"]["after"]["passed"], 1);
    assert_eq!(report["tests"]["regressions"][0]["suspects"][0]["evidence"], "named");
    assert_eq!(repo.sprag(&["guard"]).stdout.matches("cannot import name 'fare'").count(), 1);
}

#[test]
fn a_conftest_that_no_longer_loads_is_a_regression_and_a_new_file_a_new_failure() {
    let repo = propose(&[TRAM, &[("conftest.py", "import fare\n")]], &[("fare.py", "def fare(:\n")]);
    assert_eq!(classes(&guard(&repo, "fail")), "regressions: test_base_price, test_each_zone_adds_one");

    repo.branch();
    repo.commit(&[("tests/test_new.py", "import nowhere\n\ndef test_new():\n    pass\n")]);
    assert_eq!(classes(&guard(&repo, "fail")), "new_failures: test_new; added: test_new");
}

#[test]
fn a_failing_exit_status_without_a_failing_test_needs_explaining() {
    let gate = "def pytest_sessionfinish(session):\n    print('coverage is too low')\n    session.exitstatus = 1\n";
    let repo = propose(&[TRAM], &[("conftest.py", gate)]);

    let report = guard(&repo, "inconclusive");

    assert_gap(&report, "unexplained-exit", "though no test failed");
    assert!(text(&report["doubts"][0]["output"]).contains("coverage is too low"));
}

#[test]
fn a_crash_on_both_sides_is_inconclusive_and_its_unreached_tests_are_not_removed() {
    let crash = ("fare.py", "import os\n\ndef fare(zones):\n    os._exit(0)\n");
    let repo = propose(&[TRAM, &[crash]], &[("notes.py", "X = 1\n")]);

    let report = guard(&repo, "inconclusive");

    assert_gap(&report, "unreadable-output", "during `tests/test_fare.py::test_base_price`");
    assert_eq!(classes(&report), "");
}

#[test]
fn a_hang_on_both_sides_is_inconclusive() {
    let hang = ("conftest.py", "import time\ntime.sleep(600)\n");
    let repo = propose(&[TRAM, &[(SETTINGS.0, &settings("  timeout: 1\n")), hang]], &[WRONG_FARE]);

    assert_gap(&guard(&repo, "inconclusive"), "timed-out", "On both sides");
}

#[test]
fn the_sides_run_in_turn_and_leave_the_users_checkout_alone() {
    let shared = tempfile::tempdir().unwrap();
    let lock = shared.path().join("lock");
    let conftest =
        format!("import atexit, os\nos.mkdir({lock:?})\natexit.register(os.rmdir, {lock:?})\nopen('litter', 'w')\n");
    let repo = propose(&[TRAM, &[("conftest.py", &conftest)]], &[WRONG_FARE]);
    repo.write("fare.py", FARE);

    assert_eq!(classes(&guard(&repo, "fail")), "regressions: test_each_zone_adds_one");
    assert_eq!(repo.git(&["status", "--porcelain", "--ignored"]), "M fare.py");
}

#[test]
fn packages_are_judged_apart_and_a_broken_one_matters_only_when_reached() {
    let repo = propose(
        &[&[
            ("bus/pyproject.toml", "[project]\nname = 'bus'\n"),
            ("bus/fare.py", FARE),
            ("bus/tests/test_fare.py", FARE_TESTS),
            ("tram/pyproject.toml", "[project]\nname = 'tram'\n"),
            ("tram/tests/test_fare.py", FARE_TESTS),
        ]],
        &[("bus/fare.py", &format!("NIGHT = 1\n{FARE}"))],
    );
    assert_gap(&guard(&repo, "pass"), "suite-cannot-run", "in `tram`");

    repo.commit(&[("shared.csv", "zone,price\n")]);
    guard(&repo, "inconclusive");

    repo.commit(&[("bus/fare.py", WRONG_FARE.1)]);
    let regression = &guard(&repo, "fail")["tests"]["regressions"][0];
    assert_eq!(regression["id"], "bus/tests/test_fare.py::test_each_zone_adds_one");
    assert!(reproduce(&repo, regression).contains("1 failed"));
}

#[test]
fn a_moved_package_keeps_its_tests_and_a_deleted_one_loses_them() {
    let other: Files = &[("web/pytest.ini", ""), ("web/test_page.py", "def test_page():\n    assert 'page'\n")];
    let repo = propose(
        &[&[("bus/pytest.ini", "[pytest]\n"), ("bus/fare.py", FARE), ("bus/test_fare.py", FARE_TESTS)], other],
        &[],
    );
    repo.git(&["mv", "bus", "coach"]);
    repo.git(&["rm", "-rq", "web"]);
    repo.commit(&[]);

    assert_eq!(classes(&guard(&repo, "pass")), "removed: test_page");
}

#[test]
fn tests_that_pass_to_another_package_keep_their_past() {
    let other = ("test_page.py", "def test_page():\n    assert 'page'\n");
    let repo = propose(
        &[&[("bus/fare.py", WRONG_FARE.1), ("bus/test_fare.py", FARE_TESTS), other]],
        &[("bus/pytest.ini", "")],
    );
    assert_eq!(classes(&guard(&repo, "pass")), "pre_existing: test_each_zone_adds_one");

    repo.git(&["branch", "-f", "main"]);
    repo.delete("bus/pytest.ini");
    assert_eq!(classes(&guard(&repo, "pass")), "pre_existing: test_each_zone_adds_one");
}

#[test]
fn many_failures_with_huge_output_give_a_small_clean_report() {
    let tests = r"
        import pytest
        from fare import fare

        @pytest.mark.parametrize('zones', range(201))
        def test_zone(zones):
            if fare(zones) != 2 + zones:
                print('noise' * 20_000)
                raise ValueError('\x1b[31mwrong\x07 \ud800 @someone ' + 'x' * 100_000)
    ";
    let repo = propose(&[TRAM, &[("tests/test_fare.py", tests)]], &[WRONG_FARE]);

    let answer = repo.sprag(&["guard", "--format", "markdown"]);

    assert!(answer.stdout.starts_with("**200 regressions need you**"), "{}", answer.stdout);
    assert!(answer.stdout.len() < 5_000 && !answer.stdout.contains(['\u{1b}', '\u{7}']));
}

#[test]
fn the_scans_selection_runs_only_the_files_that_the_change_reaches() {
    let unreached = ("tests/test_other.py", "def test_other():\n    assert True\n");
    let repo = propose(&[TRAM, &[(SETTINGS.0, &settings("  select: scan\n")), unreached]], &[WRONG_FARE]);

    let report = guard(&repo, "fail");

    assert_eq!(classes(&report), "regressions: test_each_zone_adds_one");
    assert_eq!(report["tests"]["after"]["total"], 2);
}

#[test]
fn nothing_to_run_is_skipped_and_results_from_ci_are_not_pretended() {
    guard(&propose(&[&[("notes.md", "a\n")]], &[("notes.md", "b\n")]), "skipped");

    let repo = propose(&[TRAM, &[(SETTINGS.0, &settings("  source: ci\n"))]], &[WRONG_FARE]);
    assert_gap(&guard(&repo, "inconclusive"), "no-results", "guard.source");
}

#[test]
fn a_go_failure_is_summarised_by_its_error_and_not_by_what_it_logged_before() {
    let test = "package fare\n\nimport \"testing\"\n\nfunc TestFare(t *testing.T) {\n\tt.Log(\"starting\\nup\")\n\t\
                if Fare != 2 {\n\t\tt.Error(\"wrong fare\")\n\t}\n}\n";
    let base =
        [("go.mod", "module fare\n\ngo 1.21\n"), ("fare.go", "package fare\n\nvar Fare = 2\n"), ("fare_test.go", test)];

    let report = guard(&propose(&[&base], &[("fare.go", "package fare\n\nvar Fare = 3\n")]), "fail");

    assert_eq!(report["tests"]["regressions"][0]["message"], "fare_test.go:8: wrong fare");
}

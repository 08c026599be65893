//! Finding the commit.

use serde_json::json;

use super::*;
use crate::support::column;

#[test]
fn the_report_has_the_commit_the_lines_and_the_fix() {
    let (repo, good) = project(&[TESTS, DETECTED]);
    editions(&repo, &[RIGHT, WRONG, WRONG]);
    let answer = repo.sprag(&["bisect", "--good", &good, "--test", "test_three_zones"]);
    assert_eq!(answer.status, 0);
    insta::assert_snapshot!(steady(&answer.stdout));
}

#[test]
fn the_graph_leads_past_commits_that_the_test_cannot_notice() {
    let (repo, good) = project(&[TESTS]);
    let others = |from: usize| {
        for round in from..from + 4 {
            repo.commit(&[("timetable.py", &format!("STOPS = {round}\n"))]);
            repo.commit(&[("README.md", &format!("Edition {round}\n"))]);
            repo.edit("fare.py", "def fare", &format!("# Note {round}\ndef other_{round}(): pass\ndef fare"));
        }
    };
    others(0);
    let wanted = repo.edit("fare.py", RIGHT, WRONG);
    others(4);

    let report = bisect(&repo, &good, TEST);

    assert_eq!(culprit(&report), wanted);
    assert_eq!(report["trail"].as_array().unwrap().len(), 3 + 1 + 2, "{report:#}");
}

#[test]
fn a_culprit_that_the_graph_does_not_see_is_found_all_the_same() {
    let (repo, good) =
        project(&[TESTS, ("fare.py", &fare(0, "2 + int(open('rate.txt').read()) * zones")), ("rate.txt", "1")]);
    let edit = |edition: usize| repo.edit("fare.py", &format!("= {edition}"), &format!("= {}", edition + 1));
    let (_, _, wanted, _) = (edit(0), edit(1), repo.commit(&[("rate.txt", "2")]), edit(2));
    let report = bisect(&repo, &good, TEST);
    assert_eq!((culprit(&report), hunks(&report)), (&*wanted, vec!["rate.txt:1".to_owned()]));
}

#[test]
fn a_branch_that_forked_before_the_good_commit_is_searched() {
    let (repo, _) = project(&[TESTS]);
    repo.branch();
    let commits = editions(&repo, &[WRONG, WRONG]);
    repo.git(&["checkout", "-q", "main"]);
    let good = repo.commit(&[("NEWS.md", "One\n")]);
    repo.git(&["merge", "-q", "--no-ff", "-m", "Merge", "topic"]);
    assert_eq!(culprit(&bisect(&repo, &good, TEST)), commits[0]);
}

#[test]
fn a_merge_of_two_sound_branches_can_be_the_culprit() {
    let sum = fare(0, "2 + zones + day.EXTRA * night.EXTRA * zones");
    let files = [
        TESTS,
        ("fare.py", &format!("import day, night\n{sum}")),
        ("day.py", "EXTRA = 0\n"),
        ("night.py", "EXTRA = 0\n"),
    ];
    let (repo, good) = project(&files);
    repo.branch();
    repo.edit("night.py", "0", "1");
    repo.git(&["checkout", "-q", "main"]);
    repo.edit("day.py", "0", "1");
    repo.git(&["merge", "-q", "-m", "Merge", "topic"]);
    let merge = repo.git(&["rev-parse", "HEAD"]);
    repo.commit(&[("NEWS.md", "Merged\n")]);

    let report = bisect(&repo, &good, TEST);

    assert_eq!((culprit(&report), hunks(&report)), (&*merge, vec!["night.py:1".to_owned()]));
}

#[test]
fn a_branch_that_lacks_an_earlier_fix_is_not_blamed() {
    let (repo, _) = project(&[TESTS, ("fare.py", &fare(0, WRONG))]);
    repo.branch();
    for edition in 0..6 {
        repo.edit("fare.py", &format!("= {edition}"), &format!("= {}", edition + 1));
    }
    repo.git(&["checkout", "-q", "main"]);
    let good = repo.edit("fare.py", WRONG, RIGHT);
    let wanted = repo.edit("fare.py", RIGHT, WRONG);
    repo.git(&["merge", "-q", "-m", "Merge", "topic"]);

    let report = bisect(&repo, &good, TEST);

    assert_eq!(culprit(&report), wanted);
    assert!(report["runs"].as_u64() < Some(20), "{report:#}");
}

#[test]
fn commits_that_do_not_build_are_skipped() {
    let (repo, good) = project(&[TESTS]);
    let commits = editions(&repo, &["(", "(", "(", RIGHT, WRONG, "(", WRONG]);
    assert_eq!(culprit(&bisect(&repo, &good, TEST)), commits[4]);
}

#[test]
fn a_fault_that_came_with_a_broken_build_is_ambiguous() {
    let (repo, good) = project(&[TESTS, DETECTED]);
    let commits = editions(&repo, &[RIGHT, "(", WRONG]);
    let answer = repo.sprag(&["bisect", "--good", &good, "--test", TEST, "--format", "json"]);
    assert_eq!((answer.status, &answer.json()["candidates"]), (3, &json!(commits[1..])));
}

#[test]
fn the_failure_of_the_bad_commit_is_sought_among_others() {
    let (repo, good) = project(&[TESTS]);
    let commits = editions(&repo, &["None + zones", "None + zones", "None + zones", RIGHT, WRONG, WRONG]);
    assert_eq!(culprit(&bisect(&repo, &good, TEST)), commits[4]);
}

#[test]
fn a_fault_is_followed_back_through_other_values() {
    let (repo, good) = project(&[TESTS]);
    let commits = editions(&repo, &[RIGHT, "2 + 3 * zones", "2 + 3 * zones", WRONG]);
    assert_eq!(culprit(&bisect(&repo, &good, TEST)), commits[1]);
}

#[test]
fn a_failure_that_follows_another_is_named_with_that_doubt() {
    let (repo, good) = project(&[TESTS]);
    let commits = editions(&repo, &[RIGHT, "None + zones", WRONG, WRONG]);
    let report = bisect(&repo, &good, TEST);
    assert_eq!(culprit(&report), commits[2]);
    assert!(column(&report["gaps"], "kind").contains(&"parent-fails".into()));
}

#[test]
fn a_failure_in_every_third_run_is_traced_to_its_line() {
    let counter = tempfile::NamedTempFile::new().unwrap();
    let test = format!(
        "from fare import fare\n\ndef test_three_zones():\n    with open({:?}, 'a') as runs:\n        \
         runs.write('.')\n        assert runs.tell() % 3 or fare(3) == 5\n",
        counter.path()
    );
    let (repo, good) = project(&[(TESTS.0, &test)]);
    let commits = editions(&repo, &[RIGHT, WRONG, WRONG]);

    let report = bisect(&repo, &good, TEST);

    assert_eq!((culprit(&report), hunks(&report)), (&*commits[1], vec!["fare.py:4".to_owned()]));
    assert!(report["failure_rate"].as_f64() < Some(0.7) && report["confidence"].as_f64() >= Some(0.95));
    assert_eq!(report["runs"], counter.as_file().metadata().unwrap().len());
}

#[test]
fn a_test_in_a_language_that_sprag_does_not_read_is_named_as_its_report_names_it() {
    let script = "grep -q '2 + zones' fare.py || failure='<failure message=\"wrong\"/>'\n\
                  echo \"<testsuite><testcase file='check.sh' name='fare'>$failure</testcase></testsuite>\"\n";
    let (repo, good) =
        project(&[(DETECTED.0, "guard: {setup: [], tests: [{command: sh check.sh}]}\n"), ("check.sh", script)]);
    let commits = editions(&repo, &[RIGHT, WRONG, WRONG]);
    assert_eq!(culprit(&bisect(&repo, &good, "check.sh::fare")), commits[1]);
}

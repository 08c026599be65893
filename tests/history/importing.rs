use std::io::Write;
use std::process::Stdio;

use crate::support::column;
use crate::*;

#[test]
fn a_run_counts_once_however_it_arrives() {
    let (repo, first) = shop("test_a test_b");
    put(&repo, "out/a.xml", junit("test_a=P"));
    put(&repo, "copy.zip", zip(&[("elsewhere.xml", junit("test_a=P").as_bytes())]));
    import(&repo, &["out/a.xml", "copy.zip"], &[]);
    put(&repo, "out/b.xml", junit("test_b=F"));

    let again = import(&repo, &["out"], &[]).json();

    assert_eq!([&again["files"][0]["is_new"], &again["files"][1]["is_new"]], [false, true]);
    assert_eq!((&again["branch"], &again["commit"]), (&"main".into(), &first.as_str().into()));
    assert_eq!(shown(&repo), ["test_a 1/0/0/0", "test_b 1/1/0/0"]);
    record(&repo, &first, 3, "test_a=P");
    record(&repo, &repo.commit(&[]), 3, "test_a=P");
    assert_eq!(shown(&repo)[0], "test_a 3/0/0/0");
}

#[test]
fn what_is_refused_is_named_and_its_neighbours_are_stored() {
    let (repo, _) = shop("test_a test_b test_lost");
    let lost = junit("test_lost=P");
    let inner = zip(&[("b.xml", junit("test_b=P").as_bytes())]);
    let cut = &lost.as_bytes()[..lost.len() - 8];
    put(&repo, "mixed.zip", zip(&[("cut.xml", cut), ("__MACOSX/._a.xml", b"\0\x05"), ("inner.zip", &inner)]));
    put(&repo, "out/a.XML", junit("test_a=P"));
    put(&repo, "out/coverage.xml", "<coverage/>");
    put(&repo, "out/log.txt", "not looked at");
    put(&repo, "bare/log.txt", "");
    put(&repo, "escape.zip", zip(&[("lost.xml", lost.as_bytes()), ("../up.xml", lost.as_bytes())]));
    put(&repo, "half.zip", &inner[..inner.len() / 2]);

    let answer = import(&repo, &["mixed.zip", "out", "bare", "escape.zip", "half.zip", "absent.xml"], &[]);

    assert_eq!(answer.status, 2);
    let refused = [
        "mixed.zip/cut.xml was not imported: it is cut off",
        "coverage.xml was not imported: it is not a JUnit test report",
        "bare was not imported: it holds no `.xml` file",
        "escape.zip was not imported: its entry `../up.xml` leaves its folder",
        "half.zip was not imported: it is a damaged zip",
        "absent.xml was not imported: it cannot be read",
    ];
    assert_eq!(answer.stderr.lines().count(), refused.len(), "{}", answer.stderr);
    answer.stderr.lines().zip(refused).for_each(|(line, cause)| assert!(line.contains(cause), "{line}"));
    assert_eq!(shown(&repo), ["test_a 1/0/0/0", "test_b 1/0/0/0"]);
}

#[test]
fn a_limit_is_named_with_the_way_to_raise_it() {
    let (repo, _) = shop("test_a");
    let padded = junit("test_a=P") + &" ".repeat(1 << 20);
    put(&repo, "big.zip", zip(&[("a.xml", padded.as_bytes()), ("log.txt", b"")]));

    for limit in ["report-mb", "archive-mb", "archive-entries"] {
        let answer = import(&repo, &["big.zip"], &[&format!("--max-{limit}"), "1"]);
        let variable = format!("SPRAG_MAX_{}", limit.to_uppercase().replace('-', "_"));
        assert!(answer.status == 2 && answer.stderr.contains(&variable), "{}", answer.stderr);
    }

    assert_eq!(column(&repo.json(&["history", "show"])["gaps"], "kind"), ["no-history"]);
    assert_eq!(import(&repo, &["big.zip"], &[]).status, 0);
}

#[test]
fn a_date_that_cannot_be_right_is_refused() {
    let (repo, _) = shop("test_a");
    put(&repo, "run.xml", junit("test_a=P"));
    for (at, cause) in [("yesterday", "such as"), ("1970-01-01T00:00:00Z", "too far in the past"), (&ago(-3), "future")]
    {
        let answer = import(&repo, &["run.xml"], &["--at", at]);
        assert!(answer.status == 2 && answer.stderr.contains(cause), "{}", answer.stderr);
    }
}

#[test]
fn a_report_without_tests_is_no_pass() {
    let (repo, _) = shop("test_a");
    put(&repo, "run.xml", junit("test_a=S"));
    assert_eq!(column(&import(&repo, &["run.xml"], &[]).json()["gaps"], "kind"), ["no-tests-ran"]);
    assert_eq!(repo.json(&["history", "show"])["runs"], 0);
}

#[test]
fn an_import_that_is_killed_stores_nothing() {
    let (repo, commit) = shop("test_a test_b");
    record(&repo, &commit, 2, "test_a=P");
    put(&repo, "whole.xml", junit("test_b=P"));
    let mut import = repo.command(&["history", "import", "../reports/whole.xml", "/dev/stdin"]);
    let mut import = import.stdin(Stdio::piped()).spawn().unwrap();

    // More than a pipe holds, so the first report has been read once this is written.
    let endless = format!("<testsuite>{}", "<testcase name='test_a'/>".repeat(10_000));
    import.stdin.as_ref().unwrap().write_all(endless.as_bytes()).unwrap();
    import.kill().unwrap();
    import.wait().unwrap();

    assert_eq!(shown(&repo), ["test_a 1/0/0/0"]);
}

#[test]
fn imports_at_the_same_time_lose_nothing() {
    let (repo, _) = shop("test_a test_b test_c test_d");
    let imports = ["a", "b", "c", "d", "a"].map(|shard| put(&repo, shard, junit(&format!("test_{shard}=P"))));
    let imports = imports.map(|path| repo.command(&["history", "import"]).arg(path).stdout(Stdio::null()).spawn());

    assert!(imports.into_iter().all(|import| import.unwrap().wait().unwrap().success()));

    assert_eq!(shown(&repo), ["test_a 1/0/0/0", "test_b 1/0/0/0", "test_c 1/0/0/0", "test_d 1/0/0/0"]);
}

#[test]
fn repositories_that_share_a_data_folder_share_no_history() {
    let ((one, commit), (other, _)) = (shop("test_a"), shop("test_a"));
    record(&one, &commit, 1, "test_a=F");
    let shown = other.json(&["history", "show", "--data-dir", one.data_dir().to_str().unwrap()]);
    assert_eq!(shown["runs"], 0);
}

//! Test history: importing reports, what they say about each test, and the store on both databases.

#[path = "../support/mod.rs"]
mod support;

#[path = "../app/postgres.rs"]
#[allow(dead_code, reason = "the App's tests use more of it")]
mod postgres;

mod analyses;
mod ci;
mod importing;
mod joining;
mod records;
mod store;

use std::io::{Cursor, Write};
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use support::{Answer, Checkout};

/// `test_shop.py` with these tests on `main`, which is checked out.
fn shop(tests: &str) -> (Checkout, String) {
    let repo = Checkout::empty();
    let bodies = tests.split(' ').map(|test| format!("def {test}():\n    assert {test}_works()\n\n\n"));
    let commit = repo.commit(&[("test_shop.py", &bodies.collect::<String>())]);
    (repo, commit)
}

/// A report of `test_shop.py`, from words such as `test_total=F`, or of other files, from `test_till.test_opens=P`.
fn junit(results: &str) -> String {
    let cases = results.split_whitespace().map(|result| {
        let (test, outcome) = result.rsplit_once('=').unwrap();
        let (class, name) = test.rsplit_once('.').unwrap_or(("test_shop", test));
        let child = match outcome {
            "F" => "<failure message='assert 4 == 7'/>",
            "S" => "<skipped/>",
            "R" => "<flakyFailure/>",
            _ => "",
        };
        format!("<testcase classname='{class}' name='{name}'>{child}</testcase>\n")
    });
    format!("<testsuite name='pytest'>\n{}</testsuite>\n", cases.collect::<String>())
}

fn zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn ago(days: i64) -> String {
    let midnight = Timestamp::from_second(Timestamp::now().as_second() / 86_400 * 86_400).unwrap();
    (midnight - SignedDuration::from_hours(24 * days)).to_string()
}

/// Writes a file beside the repository.
fn put(repo: &Checkout, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = repo.path().with_file_name("reports").join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, content).unwrap();
    path
}

/// Imports files that were [`put`].
fn import(repo: &Checkout, names: &[&str], flags: &[&str]) -> Answer {
    let paths: Vec<String> = names.iter().map(|name| format!("../reports/{name}")).collect();
    let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
    repo.sprag(&[&["history", "import", "--format", "json"], &paths[..], flags].concat())
}

#[track_caller]
fn record(repo: &Checkout, commit: &str, days_ago: i64, results: &str) {
    record_with(repo, &["--commit", commit, "--at", &ago(days_ago)], results);
}

#[track_caller]
fn record_with(repo: &Checkout, flags: &[&str], results: &str) {
    put(repo, "run.xml", junit(results));
    let answer = import(repo, &["run.xml"], flags);
    assert_eq!(answer.status, 0, "{}", answer.stderr);
}

/// `id runs/failures/catches/flakes` for each row, without the usual file.
fn rows(list: &Value) -> Vec<String> {
    let row = |row: &Value| {
        let id = row["id"].as_str().unwrap().trim_start_matches("test_shop.py::");
        format!("{id} {}/{}/{}/{}", row["runs"], row["failures"], row["catches"], row["flakes"])
    };
    list.as_array().unwrap().iter().map(row).collect()
}

fn shown(repo: &Checkout) -> Vec<String> {
    rows(&repo.json(&["history", "show"])["tests"])
}

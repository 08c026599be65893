//! `sprag map` with each real runner, and what the scan selects afterwards.

#[path = "../support/mod.rs"]
mod support;

mod consumers;
mod go;
mod jvm;
mod node;
mod python;
mod rust;

use serde_json::Value;
use support::{Checkout, column};

/// These files on `main`, mapped without a gap.
#[track_caller]
fn mapped(files: &[(&str, &str)], flags: &[&str]) -> Checkout {
    let repo = Checkout::with(files);
    let map = repo.json(&[&["map"], flags].concat());
    assert_eq!(map["gaps"], Value::Array(Vec::new()));
    assert_eq!(repo.git(&["status", "--porcelain", "--ignored"]), "");
    repo
}

/// The selection for one edit on a fresh branch.
#[track_caller]
fn selection(repo: &Checkout, file: &str, old: &str, new: &str) -> Value {
    repo.branch();
    repo.edit(file, old, new);
    repo.json(&["scan"])["selection"].take()
}

/// The names of the tests in it, sorted.
#[track_caller]
fn selected(repo: &Checkout, file: &str, old: &str, new: &str) -> Vec<String> {
    column(&selection(repo, file, old, new)["tests"], "name")
}

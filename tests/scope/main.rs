//! `sprag scope` on small repositories.

mod attribution;
mod commands;
mod evidence;
mod index;
mod languages;
mod page;
mod selection;
#[path = "../support/mod.rs"]
mod support;

use serde_json::Value;
use support::Checkout;

const LENDING: &str = "project/requirements/01-loans.md";

/// The sample library with further files on `main`, and `topic` checked out.
fn library(more: &[(&str, &str)]) -> Checkout {
    let repo = Checkout::of_fixture("scope/library");
    if !more.is_empty() {
        repo.git(&["checkout", "-q", "main"]);
        repo.commit(more);
        repo.branch();
    }
    repo
}

/// A change to REQ-1 alone.
fn lengthen_loans(repo: &Checkout) {
    repo.edit("library/loans.py", "14", "21");
}

struct Scope(Value);

impl Scope {
    #[track_caller]
    fn of(repo: &Checkout) -> Self {
        let answer = repo.sprag(&["scope", "--format", "json"]);
        let report = answer.json();
        assert_eq!(answer.status, i32::from(report["verdict"] == "blocked"));
        Self(report)
    }

    /// Each row of a list as the words of those fields that it has, sorted.
    fn rows(&self, list: &str, fields: &[&str]) -> Vec<String> {
        let words = |row: &Value| fields.iter().filter_map(|field| row[field].as_str()).collect::<Vec<_>>().join(" ");
        let mut rows: Vec<String> = self.0[list].as_array().expect("a list").iter().map(words).collect();
        rows.sort();
        rows
    }

    fn attributions(&self) -> Vec<String> {
        self.rows("attributions", &["symbol", "requirement_or_tc_id", "area", "rule", "non_attributable"])
    }

    fn selected(&self) -> Vec<String> {
        self.rows("selected_tests", &["name"])
    }

    fn untested(&self) -> Vec<String> {
        self.rows("coverage_gaps", &["requirement"])
    }
}

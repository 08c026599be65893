//! `sprag scan`, `tests` and `review` on small repositories.

mod bad_input;
mod clones;
mod command_line;
mod confidence;
mod contracts;
mod discovery;
mod incremental;
mod inputs;
mod narrowing;
mod outside;
mod priorities;
mod reach;
mod selection_compiled;
mod selection_javascript;
mod selection_python;
#[path = "../support/mod.rs"]
mod support;
mod unnamed;
mod unsure;

use serde_json::Value;
use support::{Checkout, column};

/// A file, a text in it, and its replacement.
type Edit<'a> = (&'a str, &'a str, &'a str);

/// The scan of one edit, on a fresh branch.
#[track_caller]
fn scan(checkout: &Checkout, (file, old, new): Edit) -> Value {
    checkout.branch();
    checkout.edit(file, old, new);
    checkout.json(&["scan"])
}

/// The names of the selected tests, or `ALL`.
fn selected(report: &Value) -> String {
    let selection = &report["selection"];
    if selection["all"] == true { "ALL".to_owned() } else { column(&selection["tests"], "name").join(", ") }
}

fn affected(report: &Value) -> String {
    column(&report["endpoints"], "name").join(", ")
}

/// Makes each edit on its own, and compares what `read` finds in its scan with what is expected.
#[track_caller]
fn check(files: &[(&str, &str)], read: fn(&Value) -> String, cases: &[(Edit, &str)]) {
    let checkout = Checkout::with(files);
    let found = cases.iter().map(|&(edit, expected)| (edit, read(&scan(&checkout, edit)), expected));
    let wrong: Vec<String> = found
        .filter(|(_, found, expected)| found != expected)
        .map(|(edit, found, expected)| format!("{edit:?} gave {found:?}, not {expected:?}"))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

//! Which endpoints Sprag finds in small applications of each framework, and which of them a change reaches.

mod actix;
mod axum;
mod bad_input;
mod described;
mod django;
mod express;
mod fastapi;
mod flask;
mod go;
mod go_routers;
mod jax_rs;
mod nest;
mod next;
mod node_routers;
mod removals;
mod route_names;
mod siblings;
mod spring;
mod start_up;
#[path = "../support/mod.rs"]
mod support;
mod templates;

use serde_json::Value;
use support::{Checkout, column};

fn names(listing: &Value) -> Vec<String> {
    let name = |row: &Value| {
        let app = row["app"].as_str().map_or(String::new(), |app| format!("{app}: "));
        format!("{app}{} {}", row["method"].as_str().unwrap(), row["path"].as_str().unwrap())
    };
    let mut names: Vec<String> = listing["endpoints"].as_array().unwrap().iter().map(name).collect();
    names.sort();
    names
}

fn sorted(names: &[&str]) -> Vec<String> {
    let mut names: Vec<String> = names.iter().map(|name| name.to_string()).collect();
    names.sort();
    names
}

/// Checks the endpoints, and gives the kinds of the gaps.
#[track_caller]
fn lists(checkout: &Checkout, expected: &[&str]) -> Vec<String> {
    let listing = checkout.json(&["endpoints"]);
    assert_eq!(names(&listing), sorted(expected), "gaps: {}", listing["gaps"]);
    let mut kinds = column(&listing["gaps"], "kind");
    kinds.dedup();
    kinds
}

#[track_caller]
fn lists_without_gaps(checkout: &Checkout, expected: &[&str]) {
    assert_eq!(lists(checkout, expected), [""; 0]);
}

/// Checks the endpoints that one edit on a fresh branch affects.
#[track_caller]
fn reaches(checkout: &Checkout, (file, old, new): (&str, &str, &str), expected: &[&str]) {
    checkout.branch();
    checkout.edit(file, old, new);
    assert_eq!(column(&checkout.json(&["scan"])["endpoints"], "name"), sorted(expected), "after {old} became {new}");
}

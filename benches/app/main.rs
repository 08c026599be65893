//! The App under load, beside Probot with an empty handler. GitHub is a stand-in on loopback for both.
//!
//! Words after `--` choose among `pace`, `growth` and `kills`. Needs `scripts/install-test-tools base python app`
//! and npm, which installs Probot under `target/tmp`.

#[path = "../../tests/app/hub/mod.rs"]
#[expect(dead_code, unused_imports, reason = "the tests use the rest of it")]
mod hub;
#[path = "../../tests/app/postgres.rs"]
mod postgres;
#[path = "../../tests/app/sample.rs"]
mod sample;
#[path = "../../tests/app/server.rs"]
mod server;
#[path = "../../tests/support/mod.rs"]
mod support;

mod growth;
mod kills;
mod load;
mod pace;
mod probot;
mod site;

use std::process::ExitCode;

/// Prints its table, and tells whether it has met its bars.
type Part = fn() -> bool;

const PARTS: [(&str, Part); 3] = [("pace", pace::measure), ("growth", growth::measure), ("kills", kills::measure)];

fn main() -> ExitCode {
    // Cargo passes `--bench`.
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let chosen = PARTS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name));
    let missed = chosen.filter(|(_, measure)| !measure()).count();
    if missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

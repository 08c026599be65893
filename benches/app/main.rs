//! The App under load, beside Probot with an empty handler. GitHub is a stand-in on loopback for both.
//!
//! Words after `--` choose among `pace`, `growth`, `kills` and `scans`, and between `sqlite` and `postgres`. Needs
//! `scripts/install-test-tools base python app` and npm, which installs Probot under `target/tmp`.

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
mod scans;
mod site;

use std::process::ExitCode;

use site::Backend;

/// Prints its table, and tells whether it has met its bars.
type Part = fn(&[Backend]) -> bool;

const PARTS: [(&str, Part); 4] =
    [("pace", pace::measure), ("growth", growth::measure), ("kills", kills::measure), ("scans", scans::measure)];

const BACKENDS: [(&str, Backend); 2] = [("sqlite", Backend::SQLite), ("postgres", Backend::PostgreSQL)];

fn main() -> ExitCode {
    let backends = chosen(&BACKENDS);
    let missed = chosen(&PARTS).into_iter().filter(|measure| !measure(&backends)).count();
    if missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Those that the arguments name, or all if they name none.
fn chosen<T: Copy>(options: &[(&str, T)]) -> Vec<T> {
    let is_named = |name: &str| std::env::args().any(|word| word == name);
    let is_any_named = options.iter().any(|(name, _)| is_named(name));
    options.iter().filter(|(name, _)| is_named(name) || !is_any_named).map(|(_, option)| *option).collect()
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

//! The analyst's bars: `cargo bench --bench analyst -- [clock] [runs] [flaky] [noise]`. `SPRAG_BIN` names another binary.

mod clock;
mod flaky;
mod history;
mod noise;
mod runs;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::process::{Command, ExitCode};

use serde_json::Value;
use support::Checkout;

/// Prints its figures, and tells whether they meet the bar.
type Bar = fn() -> bool;

const BARS: [(&str, Bar); 4] =
    [("clock", clock::measure), ("runs", runs::measure), ("flaky", flaky::measure), ("noise", noise::measure)];

fn main() -> ExitCode {
    // Cargo passes `--bench`.
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let chosen = BARS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name));
    let missed = chosen.filter(|(_, measure)| !measure()).count();
    if missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn sprag(repo: &Checkout, args: &[&str]) -> Value {
    let mut sprag = Command::new(std::env::var_os("SPRAG_BIN").unwrap_or(env!("CARGO_BIN_EXE_sprag").into()));
    sprag.args(args).args(["--format", "json"]).current_dir(repo.path());
    support::answer(sprag.env("SPRAG_DATA_DIR", repo.data_dir()).env("PATH", support::tools_path())).json()
}

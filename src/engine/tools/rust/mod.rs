//! The tools of Rust. A package is a whole Cargo workspace.

mod checks;
mod command_line;
mod libtest;
mod messages;
mod test;

use super::adapter::reported_by_tools;
use super::executor::Command;
use super::installs::{Ecosystem, cargo};
use super::package::{folders_holding, outermost, without_samples};
use super::{Site, Toolset};

pub(super) const TOOLSETS: &[Toolset] = &[Toolset {
    ecosystem: Ecosystem::Rust,
    extensions: &["rs"],
    roots: |snapshot| without_samples(outermost(&folders_holding(snapshot, &["Cargo.toml"]))),
    broken_manifest: reported_by_tools,
    runners: &[&test::CargoTest],
    checkers: &[&checks::CargoCheck, &checks::Clippy],
}];

/// `cargo VERB`, with its messages as JSON.
fn cargo(site: &Site, verb: &str) -> Command {
    cargo::command(&site.absolute(&site.package.root)).args([verb, "--message-format=json"])
}

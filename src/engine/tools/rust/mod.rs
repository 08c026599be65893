//! The tools of Rust. A package is a whole Cargo workspace.

mod checks;
mod command_line;
mod conventions;
mod coverage;
mod install;
mod libtest;
mod lines;
mod messages;
mod probes;
mod stacks;
mod test;

use super::executor::Command;
use super::package::{folders_holding, outermost, without_sample_projects};
use super::toolset::{BuildFolder, Folders, Program, no_test_command, reported_by_tools};
use super::{ToolContext, Toolset};

pub(super) const TOOLSETS: &[Toolset] = &[Toolset {
    name: "rust",
    extensions: &["rs"],
    roots: |snapshot| without_sample_projects(outermost(&folders_holding(snapshot, &["Cargo.toml"]))),
    broken_manifest: reported_by_tools,
    unrun_checks: no_test_command,
    install: install::install,
    programs: &[Program::required("cargo", "--version"), Program::optional("rustc")],
    hosts: &["index.crates.io", "static.crates.io"],
    folders: Folders {
        downloads: &[".cargo/registry"],
        project_programs: &[],
        user_programs: &[".cargo/bin"],
        builds: &[BuildFolder::OfPackage { name: "target", manifest: "Cargo.toml" }],
    },
    runners: &[&test::CargoTest],
    checkers: &[&checks::CargoCheck, &checks::Clippy],
    instruments: &[&coverage::EachTest],
    line_instrument: Some(&lines::Probes),
    conventions: conventions::CONVENTIONS,
}];

/// `cargo VERB`, with its messages as JSON.
fn cargo(context: &ToolContext, verb: &str) -> Command {
    install::command(&context.absolute(&context.package.root)).args([verb, "--message-format=json"])
}

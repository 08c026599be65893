//! The tools of Ruby.

mod conventions;
mod install;
mod rspec;

use super::Toolset;
use super::package::{folders_holding, without_sample_projects};
use super::toolset::{Folders, Program, no_test_command, reported_by_tools};

pub(super) const TOOLSETS: &[Toolset] = &[Toolset {
    name: "ruby",
    extensions: &["rb"],
    roots: |snapshot| without_sample_projects(folders_holding(snapshot, &[".rspec", "Gemfile"])),
    broken_manifest: reported_by_tools,
    unrun_checks: no_test_command,
    install: install::install,
    programs: &[Program::required("ruby", "--version"), Program::optional("bundle")],
    hosts: &["rubygems.org", "index.rubygems.org"],
    folders: Folders { downloads: &[], project_programs: &[], user_programs: &[], builds: &[] },
    runners: &[&rspec::Rspec],
    checkers: &[],
    instruments: &[],
    line_instrument: None,
    conventions: conventions::CONVENTIONS,
}];

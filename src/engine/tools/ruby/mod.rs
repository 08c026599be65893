//! The tools of Ruby.

mod rspec;

use super::Toolset;
use super::adapter::reported_by_tools;
use super::installs::Ecosystem;
use super::package::{folders_holding, without_samples};

pub(super) const TOOLSETS: &[Toolset] = &[Toolset {
    ecosystem: Ecosystem::Ruby,
    extensions: &["rb"],
    roots: |snapshot| without_samples(folders_holding(snapshot, &[".rspec", "Gemfile"])),
    broken_manifest: reported_by_tools,
    runners: &[&rspec::Rspec],
    checkers: &[],
}];

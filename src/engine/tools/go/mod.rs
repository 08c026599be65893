//! The tools of Go. A package is a module.

mod build;
mod events;
mod golangci;
mod test;

use super::Toolset;
use super::adapter::reported_by_tools;
use super::installs::Ecosystem;
use super::package::{folders_holding, without_samples};
use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;

pub(super) const TOOLSETS: &[Toolset] = &[Toolset {
    ecosystem: Ecosystem::Go,
    extensions: &["go"],
    roots,
    broken_manifest: reported_by_tools,
    runners: &[&test::GoTest],
    checkers: &[&build::GoBuild, &golangci::Golangci],
}];

fn roots(snapshot: &Snapshot) -> Vec<RepoPath> {
    let mut roots = folders_holding(snapshot, &["go.mod"]);
    // Go passes over folders that begin with an underscore, and some modules only pin tools.
    roots.retain(|root| !root.as_str().split('/').any(|name| name.starts_with('_')));
    roots.retain(|root| snapshot.under(root.as_str()).iter().any(|entry| entry.path.extension() == "go"));
    without_samples(roots)
}

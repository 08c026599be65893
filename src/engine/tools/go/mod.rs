//! The tools of Go. A package is a module.

mod build;
mod conventions;
mod coverage;
mod events;
mod golangci;
mod install;
mod lines;
mod profile;
mod test;

use super::Toolset;
use super::package::{folders_holding, without_sample_projects};
use super::toolset::{Folders, Program, no_test_command, reported_by_tools};
use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;

pub(super) const TOOLSETS: &[Toolset] = &[Toolset {
    name: "go",
    extensions: &["go"],
    roots,
    broken_manifest: reported_by_tools,
    unrun_checks: no_test_command,
    install: install::install,
    programs: &[Program::required("go", "version")],
    // The module proxy redirects to Google's storage for large modules.
    hosts: &["proxy.golang.org", "sum.golang.org", "storage.googleapis.com/proxy-golang-org-prod/**"],
    folders: Folders {
        downloads: &[".cache/go-build", "go/pkg"],
        project_programs: &[],
        user_programs: &["go/bin"],
        builds: &[],
    },
    runners: &[&test::GoTest],
    checkers: &[&build::GoBuild, &golangci::Golangci],
    instruments: &[&coverage::Profiles],
    line_instrument: Some(&lines::CoverProfile),
    conventions: conventions::CONVENTIONS,
}];

fn roots(snapshot: &Snapshot) -> Vec<RepoPath> {
    let mut roots = folders_holding(snapshot, &["go.mod"]);
    // Go ignores folders that begin with an underscore, and some modules only pin tools.
    roots.retain(|root| !root.as_str().split('/').any(|name| name.starts_with('_')));
    roots.retain(|root| snapshot.under(root.as_str()).iter().any(|entry| entry.path.extension() == "go"));
    without_sample_projects(roots)
}

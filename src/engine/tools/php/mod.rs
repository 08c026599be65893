//! The tools of PHP.

mod conventions;
mod install;
mod phpunit;

use super::Toolset;
use super::package::{folders_holding, without_sample_projects};
use super::toolset::{Folders, Program, no_test_command, reported_by_tools};

pub(super) const TOOLSETS: &[Toolset] = &[Toolset {
    name: "php",
    extensions: &["php"],
    roots: |snapshot| without_sample_projects(folders_holding(snapshot, &phpunit::SETTINGS)),
    broken_manifest: reported_by_tools,
    unrun_checks: no_test_command,
    install: install::install,
    programs: &[Program::required("php", "--version"), Program::optional("composer")],
    hosts: &["packagist.org", "repo.packagist.org"],
    folders: Folders {
        downloads: &[".cache/composer"],
        project_programs: &["vendor/bin"],
        user_programs: &[],
        builds: &[],
    },
    runners: &[&phpunit::Phpunit],
    checkers: &[],
    instruments: &[],
    line_instrument: None,
    conventions: conventions::CONVENTIONS,
}];

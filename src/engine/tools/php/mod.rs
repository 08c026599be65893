//! The tools of PHP.

mod phpunit;

use super::Toolset;
use super::adapter::reported_by_tools;
use super::installs::Ecosystem;
use super::package::{folders_holding, without_samples};

pub(super) const TOOLSETS: &[Toolset] = &[Toolset {
    ecosystem: Ecosystem::Php,
    extensions: &["php"],
    roots: |snapshot| without_samples(folders_holding(snapshot, &phpunit::SETTINGS)),
    broken_manifest: reported_by_tools,
    runners: &[&phpunit::Phpunit],
    checkers: &[],
}];

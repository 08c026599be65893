//! Gaps in reading a commit's files and tests.

use std::fmt::Display;

use super::phrases::and_more;
use crate::engine::model::{Gap, GapKind, Location, RepoPath, TestId};

/// What could not be read from a commit.
pub enum SourceGap<'a> {
    SkippedFile { path: &'a RepoPath, cause: &'a dyn Display },
    UnparsedFile { path: &'a RepoPath, line: u32 },
    UnparsedSettings { path: &'a RepoPath, line: usize },
    UnparsedDescription { place: &'a Location },
    LostDescription { path: &'a RepoPath },
    UncheckedRisks { path: &'a RepoPath, is_on_base: bool, cause: &'a dyn Display },
    UnreadTests { example: &'a RepoPath },
    UnlistedTests { first: &'a TestId, count: usize },
    NoRunner { first: &'a dyn Display, count: usize },
    MissingLfsObjects { first: &'a RepoPath, count: usize, cause: &'a str },
    MissingSubmodule { path: &'a RepoPath, cause: &'a str },
    OnBase { gap: &'a Gap },
}

impl From<SourceGap<'_>> for Gap {
    fn from(cause: SourceGap) -> Self {
        match cause {
            SourceGap::SkippedFile { path, cause } => {
                Gap::new(GapKind::SkippedFile, format!("`{path}` was skipped: {cause}."))
            }
            SourceGap::UnparsedFile { path, line } => Gap::new(
                GapKind::UnparsedFile,
                format!("`{path}` does not parse at line {line}, and was read only in part."),
            ),
            SourceGap::UnparsedSettings { path, line } => Gap::new(
                GapKind::UnparsedSettings,
                format!(
                    "`{path}` does not parse at line {line}, so the tests and imports that it sets up may be missed."
                ),
            ),
            SourceGap::UnparsedDescription { place } => Gap::new(
                GapKind::UnparsedFile,
                format!("`{}` does not parse at line {}, so its contracts were not compared.", place.file, place.line),
            ),
            SourceGap::LostDescription { path } => Gap::new(
                GapKind::UnparsedFile,
                format!("`{path}` is no longer an OpenAPI description, so its contracts were not compared."),
            ),
            SourceGap::UncheckedRisks { path, is_on_base, cause } => {
                let lines = if is_on_base { "deleted" } else { "new" };
                Gap::new(
                    GapKind::UncheckedRisks,
                    format!("The {lines} lines of `{path}` were not searched for risks: {cause}."),
                )
            }
            SourceGap::UnreadTests { example } => {
                Gap::new(GapKind::UnreadTests, format!("Tests such as `{example}` cannot be read, so run them too."))
            }
            SourceGap::UnlistedTests { first, count } => {
                let name = &first.name;
                let more = and_more(count);
                Gap::new(
                    GapKind::UnlistedTests,
                    format!(
                        "The base branch's last run reported `{name}`{more}, which Sprag cannot find in the source \
                         and so cannot select. Run the whole suite to be sure."
                    ),
                )
            }
            SourceGap::NoRunner { first, count } => {
                let more = and_more(count);
                Gap::new(
                    GapKind::NoRunner,
                    format!("No command runs `{first}`{more}: no runner was detected. Run them your own way."),
                )
            }
            SourceGap::MissingLfsObjects { first, count, cause } => {
                let more = and_more(count);
                Gap::new(GapKind::MissingLfsObject, format!("The LFS content of `{first}`{more} is not here. {cause}."))
            }
            SourceGap::MissingSubmodule { path, cause } => {
                Gap::new(GapKind::MissingSubmodule, format!("The submodule `{path}` is empty: {cause}."))
            }
            SourceGap::OnBase { gap } => Gap::new(gap.kind, format!("On the base: {}", gap.message)),
        }
    }
}

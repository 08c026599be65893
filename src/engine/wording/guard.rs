//! The guard's gaps that belong to no single package.

use std::fmt::Display;

use super::phrases::and_more;
use crate::engine::model::{Gap, GapKind, RepoPath, TestId};

/// What the guard could not check.
pub enum GuardGap<'a> {
    NoSuchFolder { folder: &'a RepoPath },
    SampleNotRun { sample: &'a RepoPath },
    CheckNotRun { package: &'a RepoPath, cause: &'a str },
    InvalidManifest { manifest: &'a RepoPath, cause: &'a str },
    MissingOnHeadOnly { gap: &'a Gap },
    PackageNotReached { gap: &'a Gap },
    ManyFiles { count: usize, most: usize },
    OnlyFailingTests,
    StoppedAtFirstFailure,
    ProtectedInQuarantine { test: &'a TestId, label: &'a str },
    FilesNotCollected { first: &'a RepoPath, count: usize },
    TestsNotReported { first: &'a TestId, count: usize },
    StepFailed { command: &'a str, source: &'a str, ending: &'a dyn Display, error: &'a str, is_on_base: bool },
    ToolsAbsent { runner: bool, type_checker: bool, linter: bool, has_other_checks: bool },
}

impl From<GuardGap<'_>> for Gap {
    fn from(cause: GuardGap) -> Self {
        match cause {
            GuardGap::NoSuchFolder { folder } => Gap::new(
                GapKind::NoSuchFolder,
                format!("The settings run a command in `{folder}`, which does not exist. Correct its `folder`."),
            ),
            GuardGap::SampleNotRun { sample } => {
                Gap::new(GapKind::NotRun, format!("`{sample}` looks like a sample project, and was not run."))
            }
            GuardGap::CheckNotRun { package, cause } => {
                let place = if package.is_root() { "the repository's root".to_owned() } else { format!("`{package}`") };
                Gap::new(GapKind::NotRun, format!("In {place}, {cause}."))
            }
            GuardGap::InvalidManifest { manifest, cause } => Gap::new(
                GapKind::InvalidManifest,
                format!("`{manifest}` does not parse ({cause}), so the tools that it sets up cannot run. Fix it."),
            ),
            GuardGap::MissingOnHeadOnly { gap } => Gap::new(
                gap.kind,
                format!("{} It exists on the base, so the failures may come from its absence.", gap.message),
            ),
            GuardGap::PackageNotReached { gap } => {
                Gap::new(gap.kind, format!("{} The change does not reach that package.", gap.message))
            }
            GuardGap::ManyFiles { count, most } => {
                Gap::new(GapKind::ManyFiles, format!("Of {count} changed files, only the first {most} are summarised."))
            }
            GuardGap::OnlyFailingTests => {
                Gap::new(GapKind::OnlyFailingTests, "The change is reached only by tests that already fail.")
            }
            GuardGap::StoppedAtFirstFailure => {
                Gap::new(GapKind::CutShort, "The guard stopped at the first failure, so other tests may fail too.")
            }
            GuardGap::ProtectedInQuarantine { test, label } => Gap::new(
                GapKind::IgnoredSettings,
                format!("The quarantine of `{test}` does not count, since the test is `{label}`."),
            ),
            GuardGap::FilesNotCollected { first, count } => {
                let more = if count > 1 { format!(" and {} more files", count - 1) } else { String::new() };
                Gap::new(
                    GapKind::NotRun,
                    format!("Tests in `{first}`{more} reach the change, but no runner collected them."),
                )
            }
            GuardGap::TestsNotReported { first, count } => {
                let more = and_more(count);
                Gap::new(GapKind::NotRun, format!("No runner reported `{first}`{more}, which can reach the change."))
            }
            GuardGap::StepFailed { command, source, ending, error, is_on_base } => {
                let side = if is_on_base { "both sides" } else { "the head" };
                let error = if error.is_empty() { String::new() } else { format!(": `{}`", error.replace('`', "'")) };
                let remedy =
                    if is_on_base { " If the tests need it, name other commands in `guard.setup`." } else { "" };
                Gap::new(GapKind::StepFailed, format!("`{command}` of `{source}` {ending} on {side}{error}.{remedy}"))
            }
            GuardGap::ToolsAbsent { runner, type_checker, linter, has_other_checks } => {
                let kinds = [("test runner", runner), ("type checker", type_checker), ("linter", linter)];
                let absent: Vec<&str> =
                    kinds.into_iter().filter(|(_, is_absent)| *is_absent).map(|(kind, _)| kind).collect();
                let absent = match absent[..] {
                    [first, second, third] => format!("{first}, {second} or {third}"),
                    _ => absent.join(" or "),
                };
                let message = if has_other_checks {
                    format!("No {absent} that Sprag supports is set up. `sprag plan` shows which other checks it runs.")
                } else {
                    format!("No {absent} is set up.")
                };
                Gap::new(GapKind::NoTool, message)
            }
        }
    }
}

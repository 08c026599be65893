//! The curator's gaps.

use super::phrases::last_line_of;
use crate::engine::model::{Gap, GapKind, RepoPath, TestId};

/// What the curator could not judge. It keeps the tests concerned.
pub enum CuratorGap<'a> {
    NotRun { runner: &'a str, kind: GapKind, cause: &'a str, output: &'a str },
    NotMeasured { kind: GapKind, cause: &'a str, output: &'a str },
    UnreportedTests { first: &'a TestId, count: usize },
    UnparsedTests { first: &'a TestId, count: usize },
    Unloadable { scope: &'a RepoPath, failure: &'a str },
    CutShort { cause: &'a str },
    OutOfTime { count: usize },
    UnparsedFile { path: &'a RepoPath },
    ShallowClone,
    NoMap,
}

impl From<CuratorGap<'_>> for Gap {
    fn from(cause: CuratorGap) -> Self {
        match cause {
            CuratorGap::NotRun { runner, kind, cause, output } => {
                let ending = last_line_of(output);
                Gap::new(kind, format!("`{runner}` did not run, so its tests are kept: {cause}.{ending}"))
            }
            CuratorGap::NotMeasured { kind, cause, output } => {
                let ending = last_line_of(output);
                Gap::new(
                    kind,
                    format!("There is no coverage map, so only orphans and folds can be proposed: {cause}.{ending}"),
                )
            }
            CuratorGap::UnreportedTests { first, count } => Gap::new(
                GapKind::UnreportedTest,
                format!(
                    "Some tests are in the source, but no runner reported them, and are kept: `{first}`, of \
                     {count} in all."
                ),
            ),
            CuratorGap::UnparsedTests { first, count } => Gap::new(
                GapKind::UnparsedTest,
                format!(
                    "Some tests ran, but were not found in the source, and are kept: `{first}`, of {count} in all."
                ),
            ),
            CuratorGap::Unloadable { scope, failure } => {
                let scope = if scope.is_root() { "." } else { scope.as_str() };
                let cause = failure.lines().next().unwrap_or_default();
                Gap::new(GapKind::Unloadable, format!("`{scope}` does not load: {cause}"))
            }
            CuratorGap::CutShort { cause } => Gap::new(GapKind::CutShort, format!("The run was cut short: {cause}.")),
            CuratorGap::OutOfTime { count } => Gap::new(
                GapKind::OutOfTime,
                format!(
                    "The time budget ended before the proof of {count} of the tests, and they are kept. Run the \
                     pass again to continue."
                ),
            ),
            CuratorGap::UnparsedFile { path } => {
                Gap::new(GapKind::UnparsedFile, format!("`{path}` does not parse, so its tests were not judged."))
            }
            CuratorGap::ShallowClone => Gap::new(
                GapKind::ShallowClone,
                "The clone is shallow, so orphans and dead signal may be missed. Run `git fetch --unshallow`.",
            ),
            CuratorGap::NoMap => Gap::new(
                GapKind::NoMap,
                "Finding tests that never fail (dead signal) needs a coverage map. Run `sprag map`.",
            ),
        }
    }
}

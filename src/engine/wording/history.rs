//! Gaps in importing and reading test history.

use std::fmt::Display;

use crate::engine::model::{CommitId, Gap, GapKind, TestId};

/// What the history lacks.
pub enum HistoryGap<'a> {
    UnreadReport { path: &'a str, cause: &'a dyn Display },
    UnreadArtifact { name: &'a str, cause: &'a dyn Display },
    Unavailable,
    NoRuns,
    NoTestsRan,
    UnjoinedResults { commit: CommitId, first: &'a TestId, count: usize },
}

impl From<HistoryGap<'_>> for Gap {
    fn from(cause: HistoryGap) -> Self {
        match cause {
            HistoryGap::UnreadReport { path, cause } => {
                Gap::new(GapKind::UnreadableArtifact, format!("`{path}` was not read: {cause}."))
            }
            HistoryGap::UnreadArtifact { name, cause } => {
                Gap::new(GapKind::UnreadableArtifact, format!("The artifact `{name}` {cause}."))
            }
            HistoryGap::Unavailable => Gap::new(
                GapKind::HistoryUnavailable,
                "Test history was not used, since the database failed. The log has the cause.",
            ),
            HistoryGap::NoRuns => {
                Gap::new(GapKind::NoHistory, "No run is on record. `sprag history import` reads JUnit reports.")
            }
            HistoryGap::NoTestsRan => Gap::new(GapKind::NoTestsRan, "No tests ran."),
            HistoryGap::UnjoinedResults { commit, first, count } => {
                let commit = commit.short();
                let first = first.to_string();
                let first = first.trim_start_matches("::");
                Gap::new(
                    GapKind::UnjoinedResults,
                    format!(
                        "No test at `{commit}` matches {count} of the results, such as `{first}`. They are kept \
                         under the report's names. Check that `--commit` is the commit that was tested, and that the \
                     report names each test's file."
                    ),
                )
            }
        }
    }
}

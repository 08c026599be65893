//! Gaps in the evidence of whether the tests check a change.

use super::phrases::listed;
use crate::engine::model::{Gap, GapKind, RepoPath};

pub enum EvidenceGap<'a> {
    LinesNotMeasured { files: &'a [&'a RepoPath], cause: &'a NotMeasured },
    OldTestsNotRun { count: usize },
}

/// Why it is unknown which lines of a file ran.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotMeasured {
    #[error("Sprag cannot measure `{runner}`")]
    NoInstrument { runner: String },
    /// `cause` completes "`runner` ...".
    #[error("`{runner}` {cause}")]
    Failed { runner: String, cause: String },
    #[error("`{runner}` did not complete a run with the instrument attached")]
    NoCompleteRun { runner: String },
    #[error("failing tests ran some of them, and the passing tests could not be measured on their own")]
    AmongFailingTests,
    #[error(
        "the tests may run it where the instrument cannot follow, as in a child process with other variables or a copy compiled without a source map"
    )]
    Transformed,
    #[error("no test runner is set up for that language")]
    NoRunner,
    #[error("CI uploaded no LCOV, Cobertura, JaCoCo or Go coverage report")]
    NoReport,
    #[error("CI's coverage reports do not list it")]
    NotInReports,
    #[error("some of CI's reports are missing or cannot be read")]
    IncompleteReports,
    #[error("CI measured a merge with a base that has edited it too, so the line numbers differ")]
    OtherLineNumbers,
}

impl From<EvidenceGap<'_>> for Gap {
    fn from(cause: EvidenceGap) -> Self {
        match cause {
            EvidenceGap::LinesNotMeasured { files, cause } => Gap::new(
                GapKind::Unmeasured,
                format!("It is not known whether the changed lines of {} ran: {cause}.", listed(files)),
            ),
            EvidenceGap::OldTestsNotRun { count } => {
                let tests = if count == 1 { "1 edited test".to_owned() } else { format!("{count} edited tests") };
                Gap::new(GapKind::NotRun, format!("The base's version of {tests} could not run on the head."))
            }
        }
    }
}

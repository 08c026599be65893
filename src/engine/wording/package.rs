//! The guard's gaps in one package. Each sentence opens with the side and the package's folder.

use std::fmt;

use super::phrases::{and_more, first_line, in_folder};
use crate::engine::model::{Gap, GapKind, RepoPath, TestId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Affected {
    Base,
    Head,
    Both,
}

impl Affected {
    /// For a problem on the head, which the base may have too.
    pub fn head_and(base_too: bool) -> Self {
        if base_too { Self::Both } else { Self::Head }
    }
}

/// What the guard could not check in one package.
#[derive(Clone, Copy)]
pub enum PackageGap<'a> {
    Obstacle { kind: GapKind, cause: &'a str },
    NoneSelected,
    LeftOutByRunner { cause: &'a str },
    FileExited { file: &'a RepoPath },
    CommonCause { failing: usize, ran: usize, failure: &'a str },
    NoTestsRan,
    MostCannotStart { failure: &'a str },
    NoTestPasses { failure: &'a str },
    NeedsDocker { failure: &'a str },
    NoBrowser,
    BaseChangedAfterHead,
    NoBaseline { cause: MissingBaseline<'a> },
    NoBaselineAndNoPass { cause: MissingBaseline<'a> },
    NoBaselineForFailures { cause: MissingBaseline<'a>, first: &'a TestId, count: usize },
    NoBaselineForErrors { cause: MissingBaseline<'a>, checker: &'a str },
    CrashedOnce { runner: &'a str, crash: &'a str },
    DidNotFinish { runner: &'a str, cause: &'a str },
    UnexplainedExit { runner: &'a str, ending: &'a str, has_failures: bool },
    CheckerRemoved { checker: &'a str },
    CheckerStopped { stop: CheckerStop<'a> },
    NotReproduced { first: &'a TestId, count: usize, cause: &'a str },
    Undecided { test: &'a TestId, failures: u32, runs: u32, base_failures: u32, base_runs: u32 },
    NewTestsWithOldCause { first: &'a TestId, count: usize, failure: &'a str },
    NewTestsNeedNetwork { first: &'a TestId, count: usize },
    TestsLackModule { first: &'a TestId, count: usize },
    NewStepFails { step: &'a str },
    StepRemoved { step: &'a str },
    StepSkipped { step: &'a str },
    StepStillFails { step: &'a str, failure: &'a str },
}

impl PackageGap<'_> {
    pub fn at(self, package: &RepoPath, side: Affected) -> Gap {
        let side = match side {
            Affected::Base => "the base",
            Affected::Head => "the head",
            Affected::Both => "both sides",
        };
        let (kind, clause) = self.kind_and_clause();
        Gap::new(kind, format!("On {side}{}, {}.", in_folder(package), clause.trim_end_matches('.')))
    }

    fn kind_and_clause(self) -> (GapKind, String) {
        match self {
            Self::Obstacle { kind, cause } => (kind, cause.to_owned()),
            Self::NoneSelected => (GapKind::NotRun, "no test ran, since the scan selects none".into()),
            Self::LeftOutByRunner { cause } => (GapKind::NotRun, cause.to_owned()),
            Self::FileExited { file } => (
                GapKind::UnexplainedExit,
                format!(
                    "`{file}` exited with 0 without running any of its tests; look for a `process.exit` or an \
                     empty table"
                ),
            ),
            Self::CommonCause { failing, ran, failure } => {
                let cause = first_line(failure);
                (
                    GapKind::SuiteCannotRun,
                    format!("{failing} of {ran} tests fail for one cause, so they check nothing: `{cause}`"),
                )
            }
            Self::NoTestsRan => (GapKind::SuiteCannotRun, "no tests ran".into()),
            Self::MostCannotStart { failure } => (
                GapKind::SuiteCannotRun,
                format!(
                    "most tests cannot start: `{}`. Check that `guard.setup` and `guard.env` provide what they need",
                    first_line(failure)
                ),
            ),
            Self::NoTestPasses { failure } => {
                (GapKind::SuiteCannotRun, format!("no test passes: `{}`", first_line(failure)))
            }
            Self::NeedsDocker { failure } => (
                GapKind::SuiteCannotRun,
                format!(
                    "the tests need Docker, which the sandbox lacks: `{}`. `guard.source: ci` judges by your own CI",
                    first_line(failure)
                ),
            ),
            Self::NoBrowser => (
                GapKind::SuiteCannotRun,
                "the browser tests fail, and Sprag downloads no browser; `guard.source: ci` judges by your own CI"
                    .into(),
            ),
            Self::BaseChangedAfterHead => (
                GapKind::NotReproduced,
                "tests gave other results once the head's had run. Both sides share the job's services, so the \
                 head may have changed their data. Run the job again"
                    .into(),
            ),
            Self::NoBaseline { cause } => (GapKind::NoBaseline, cause.to_string()),
            Self::NoBaselineAndNoPass { cause } => {
                (GapKind::NoBaseline, format!("{cause}, and no test passes on the head"))
            }
            Self::NoBaselineForFailures { cause, first, count } => {
                let fail = if count > 1 { and_more(count) + " fail" } else { " fails".to_owned() };
                (
                    GapKind::NoBaseline,
                    format!("{cause}. On the head `{first}`{fail}, and it is unknown whether that is new"),
                )
            }
            Self::NoBaselineForErrors { cause, checker } => (
                GapKind::NoBaseline,
                format!("{cause}, so it is unknown whether the errors of `{checker}` on the head are new"),
            ),
            Self::CrashedOnce { runner, crash } => {
                (GapKind::NotReproduced, format!("`{runner}` once {crash}, which did not happen again"))
            }
            Self::DidNotFinish { runner, cause } => {
                (GapKind::UnreadableOutput, format!("`{runner}` did not finish: {cause}"))
            }
            Self::UnexplainedExit { runner, ending, has_failures } => {
                let when = if has_failures { "after an error outside any test" } else { "though no test failed" };
                (GapKind::UnexplainedExit, format!("`{runner}` {ending} {when}"))
            }
            Self::CheckerRemoved { checker } => (
                GapKind::ToolOnBaseOnly,
                format!("`{checker}` is no longer set up, so its findings on the base were not checked again"),
            ),
            Self::CheckerStopped { stop } => (GapKind::UnreadableOutput, stop.to_string()),
            Self::NotReproduced { first, count, cause } => {
                let more = and_more(count);
                (GapKind::NotReproduced, format!("`{first}`{more} failed, but that could not be reproduced: {cause}"))
            }
            Self::Undecided { test, failures, runs, base_failures, base_runs } => (
                GapKind::NotReproduced,
                format!(
                    "`{test}` failed {failures} of {runs} runs, against {base_failures} of {base_runs} on the \
                     base. The time for reruns ended before that was significant; raise `guard.timeout`"
                ),
            ),
            Self::NewTestsWithOldCause { first, count, failure } => {
                let more = and_more(count);
                let cause = first_line(failure);
                (
                    GapKind::NoBaseline,
                    format!(
                        "the new test `{first}`{more} could not be judged: several old tests fail in the same way on \
                         the base, with `{cause}`"
                    ),
                )
            }
            Self::TestsLackModule { first, count } => {
                let more = and_more(count);
                (
                    GapKind::InstallFailed,
                    format!(
                        "`{first}`{more} could not be judged: it imports a module that may belong to a dependency that was left out"
                    ),
                )
            }
            Self::NewTestsNeedNetwork { first, count } => {
                let more = and_more(count);
                (
                    GapKind::NoBaseline,
                    format!(
                        "the new test `{first}`{more} could not be judged: it looks up a host, and the sandbox has no \
                         network. Use a stand-in for that host, or set `guard.source: ci`"
                    ),
                )
            }
            Self::NewStepFails { step } => {
                (GapKind::NoBaseline, format!("the step `{step}` fails, and the base has no result to compare it with"))
            }
            Self::StepRemoved { step } => {
                (GapKind::NotRun, format!("the step `{step}` is no longer part of the test command"))
            }
            Self::StepSkipped { step } => (GapKind::NotRun, format!("the test command's {step} could not be checked")),
            Self::StepStillFails { step, failure } => {
                let cause = first_line(failure);
                (GapKind::NotRun, format!("the step `{step}` fails, as on the base, so it checks nothing: `{cause}`"))
            }
        }
    }
}

/// Why the base has no results to compare with.
#[derive(Clone, Copy)]
pub enum MissingBaseline<'a> {
    Obstacle { cause: &'a str },
    NoRunner,
    StoppedEarly { cause: &'a str },
    MostCannotStart,
    NoChecker { checker: &'a str },
    CheckerStopped { stop: CheckerStop<'a> },
}

impl fmt::Display for MissingBaseline<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Obstacle { cause } => f.write_str(cause),
            Self::NoRunner => write!(f, "no test runner is set up"),
            Self::StoppedEarly { cause } => write!(f, "the tests stopped early: {cause}"),
            Self::MostCannotStart => write!(f, "most tests cannot start"),
            Self::NoChecker { checker } => write!(f, "`{checker}` is not set up"),
            Self::CheckerStopped { stop } => write!(f, "{stop}"),
        }
    }
}

/// A finding, such as a syntax error, after which a checker looks no further.
#[derive(Clone, Copy)]
pub struct CheckerStop<'a> {
    pub checker: &'a str,
    pub file: &'a RepoPath,
    pub line: u32,
    pub message: &'a str,
}

impl fmt::Display for CheckerStop<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { checker, file, line, message } = self;
        write!(f, "`{checker}` stops at `{file}:{line}` ({message}) and checks no further")
    }
}

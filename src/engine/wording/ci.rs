//! The guard's gaps when it judges by CI's results.

use super::phrases::and_more;
use crate::engine::model::{CommitId, Gap, GapKind, RepoPath, TestId};

/// What CI's results do not show. A `job` is empty if it has no name.
pub enum CiGap<'a> {
    StoppedAfterFailure { first: &'a TestId },
    ReportAbsent { report: &'a str, job: &'a str },
    MissingShard { report: &'a str, job: &'a str, is_partial: bool, example: Option<&'a TestId> },
    LeftOut { job: &'a str, test: &'a TestId, file: Option<&'a RepoPath>, files: usize, is_affected: bool },
    TypesAndLintLeftToCi,
    Unfinished { job: &'a str },
    NoResults,
    OlderBaseline { job: &'a str, base: CommitId, ancestor: CommitId },
    SuiteCannotRun { has_run: bool },
    NoBaseline,
    NoBaselineForFailures { first: &'a TestId, count: usize },
    KnownFlakes { first: &'a TestId, count: usize },
    WorkflowFailed { job: &'a str, passed_on_base: Option<bool> },
}

impl From<CiGap<'_>> for Gap {
    fn from(cause: CiGap) -> Self {
        match cause {
            CiGap::StoppedAfterFailure { first } => Gap::new(
                GapKind::NotRun,
                format!("CI has no result for `{first}`, and other tests failed. Have it continue after a failure."),
            ),
            CiGap::ReportAbsent { report, job } => {
                let of_job = of_job(job);
                Gap::new(
                    GapKind::NotRun,
                    format!(
                        "The report `{report}`{of_job} is not among the head's results, though other jobs ran \
                         its tests."
                    ),
                )
            }
            CiGap::MissingShard { report, job, is_partial, example } => {
                let of_job = of_job(job);
                let state = if is_partial { "incomplete" } else { "missing" };
                let example =
                    example.map_or(String::new(), |test| format!(", so nothing is known of tests such as `{test}`"));
                Gap::new(
                    GapKind::MissingShard,
                    format!("The report `{report}`{of_job} is {state} on the head{example}. Run its job again."),
                )
            }
            CiGap::LeftOut { job, test, file, files, is_affected } => {
                let what = match (file, files) {
                    (Some(file), 1) => format!("`{file}`"),
                    (Some(file), _) => format!("{files} test files, such as `{file}`"),
                    (None, _) => format!("tests such as `{test}`"),
                };
                let place = if job.is_empty() { String::new() } else { format!(", which `{job}` ran on the base") };
                let effect = if is_affected {
                    "can affect those tests, so have CI run them"
                } else {
                    "does not affect those tests"
                };
                Gap::new(GapKind::SuiteLeftOut, format!("CI left out {what}{place}. The change {effect}."))
            }
            CiGap::TypesAndLintLeftToCi => Gap::new(GapKind::NoTool, "Types and lint are left to CI."),
            CiGap::Unfinished { job } => Gap::new(
                GapKind::CiUnfinished,
                format!("`{job}` had not finished by the deadline. Sprag checks again when it finishes."),
            ),
            CiGap::NoResults => Gap::new(
                GapKind::NoResults,
                "CI has uploaded no test results for the head. `guard.source` is `ci`, so a workflow must \
                 run on it and upload JUnit XML as an artifact.",
            ),
            CiGap::OlderBaseline { job, base, ancestor } => {
                let of_job = of_job(job);
                let base = base.short();
                let ancestor = ancestor.short();
                Gap::new(
                    GapKind::OlderBaseline,
                    format!(
                        "The base `{base}` has no results{of_job}, so those of its nearest recorded ancestor \
                         `{ancestor}` were used. What changed between the two is attributed to this change."
                    ),
                )
            }
            CiGap::SuiteCannotRun { has_run } => {
                let what = if has_run { "no test passes, or most cannot start" } else { "no tests ran" };
                Gap::new(GapKind::SuiteCannotRun, format!("In CI {what}, and the base is no better."))
            }
            CiGap::NoBaseline => Gap::new(
                GapKind::NoBaseline,
                "The base has no results from CI. Have the workflow run on pushes to the base branch too.",
            ),
            CiGap::NoBaselineForFailures { first, count } => {
                let more = and_more(count);
                Gap::new(
                    GapKind::NoBaseline,
                    format!(
                        "On the head `{first}`{more} failed, and the base has no result to tell whether that is new."
                    ),
                )
            }
            CiGap::KnownFlakes { first, count } => {
                let more = and_more(count);
                Gap::new(
                    GapKind::KnownFlake,
                    format!(
                        "On the head `{first}`{more} failed, which is attributed to known flakiness. Re-run CI to \
                         confirm."
                    ),
                )
            }
            CiGap::WorkflowFailed { job, passed_on_base } => {
                let hint = match passed_on_base {
                    Some(true) => "It passed on the base. Its log has the cause.",
                    Some(false) => "It failed on the base too.",
                    None => "Its log has the cause.",
                };
                Gap::new(
                    GapKind::WorkflowFailed,
                    format!("The workflow `{job}` failed on the head, and no failing test explains that. {hint}"),
                )
            }
        }
    }
}

fn of_job(job: &str) -> String {
    if job.is_empty() { String::new() } else { format!(" of `{job}`") }
}

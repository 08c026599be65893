//! Messages for what the analyst could not check in a bisection, a fix, a benchmark, the register or the risk report.

use super::phrases::listed;
use crate::engine::model::{CommitId, Gap, GapKind, TestId};

/// What the analyst could not establish.
pub enum AnalystGap<'a> {
    ParentFails,
    PinnedDependencies,
    UnconfirmedCulprit { commit: CommitId },
    SearchOutOfTime,
    NotARegression { test: &'a TestId, reason: &'a str },
    FixOutOfTime,
    NotNarrowed { culprit: CommitId, symptom: &'a str },
    NoFix { symptom: &'a str },
    UnverifiedFix { cause: &'a str },
    InRegression { id: &'a str, gap: &'a Gap },
    InvalidEntry { file: &'a str, cause: &'a str },
    LostTest { id: &'a str, test: &'a str },
    NoMap,
    UnmeasuredModules { count: usize },
    ShallowClone,
}

impl From<AnalystGap<'_>> for Gap {
    fn from(cause: AnalystGap) -> Self {
        match cause {
            AnalystGap::PinnedDependencies => Gap::new(
                GapKind::UnconfirmedCulprit,
                "The search ran older commits with the bad commit's dependencies, and no time was left to check the \
                 result with their own.",
            ),
            AnalystGap::ParentFails => Gap::new(
                GapKind::ParentFails,
                "The culprit's parent also fails, with a different message. This is the first commit with \
                 the bad commit's failure.",
            ),
            AnalystGap::UnconfirmedCulprit { commit } => {
                let commit = commit.short();
                Gap::new(
                    GapKind::UnconfirmedCulprit,
                    format!("The search ended at {commit}, which was not shown to differ from its parent."),
                )
            }
            AnalystGap::SearchOutOfTime => Gap::new(GapKind::OutOfTime, "The time ran out during the search."),
            AnalystGap::NotARegression { test, reason } => Gap::new(
                GapKind::NotARegression,
                format!("`{test}` fails, and no commit was shown to break it. {reason}"),
            ),
            AnalystGap::FixOutOfTime => Gap::new(GapKind::OutOfTime, "The time ran out before a fix was verified."),
            AnalystGap::NotNarrowed { culprit, symptom } => {
                let culprit = culprit.short();
                Gap::new(
                    GapKind::NotNarrowed,
                    format!(
                        "Reverting the hunks of {culprit} does not fix `{symptom}`. A dependency, a symbolic link or \
                         a file's mode may be the cause."
                    ),
                )
            }
            AnalystGap::NoFix { symptom } => Gap::new(
                GapKind::NoFix,
                format!(
                    "The code has changed since, and reverting the hunks on the bad commit does not fix `{symptom}`."
                ),
            ),
            AnalystGap::UnverifiedFix { cause } => {
                Gap::new(GapKind::UnverifiedFix, format!("The fix was not verified: {cause}."))
            }
            AnalystGap::InRegression { id, gap } => Gap::new(gap.kind, format!("{id}: {}", gap.message)),
            AnalystGap::InvalidEntry { file, cause } => {
                Gap::new(GapKind::InvalidEntry, format!("`{file}` was left out: {cause}."))
            }
            AnalystGap::LostTest { id, test } => Gap::new(
                GapKind::LostTest,
                format!("{id} stays open, since `{test}` is gone. Set its `test_name` or `status`."),
            ),
            AnalystGap::NoMap => Gap::new(GapKind::NoMap, "Coverage is unknown. Run `sprag map` to measure it."),
            AnalystGap::UnmeasuredModules { count } => {
                Gap::new(GapKind::Unmeasured, format!("The coverage map has no data for {count} of the modules."))
            }
            AnalystGap::ShallowClone => Gap::new(
                GapKind::ShallowClone,
                "This shallow clone may lack recent commits. Run `git fetch --unshallow`.",
            ),
        }
    }
}

/// Why a benchmark could not be judged.
pub enum BenchmarkGap<'a> {
    OnBaseOnly { metric: &'a str },
    OnHeadOnly { metric: &'a str },
    ZeroBaseline { metric: &'a str },
    Noisy { metric: &'a str, worsening: f64, noise: f64 },
    NoBaseline { metrics: &'a [&'a str], cause: &'a str },
    Failed { is_on_base: bool, cause: &'a str },
    OutOfTime { command: &'a str },
}

impl From<BenchmarkGap<'_>> for Gap {
    fn from(cause: BenchmarkGap) -> Self {
        match cause {
            BenchmarkGap::OnBaseOnly { metric } => {
                Gap::new(GapKind::MissingMetric, format!("`{metric}` was measured on the base only."))
            }
            BenchmarkGap::OnHeadOnly { metric } => {
                Gap::new(GapKind::NoBaseline, format!("`{metric}` has no baseline: the base did not report it."))
            }
            BenchmarkGap::ZeroBaseline { metric } => {
                Gap::new(GapKind::NoBaseline, format!("`{metric}` has a baseline of zero, so no change can be judged."))
            }
            BenchmarkGap::Noisy { metric, worsening, noise } => {
                let worse = 100.0 * worsening;
                let noise = 100.0 * noise;
                Gap::new(
                    GapKind::NoisyMetric,
                    format!("`{metric}` is {worse:.0}% worse, which the noise of ±{noise:.0}% may explain."),
                )
            }
            BenchmarkGap::NoBaseline { metrics, cause } => {
                let names = listed(metrics.iter().take(3));
                let more = if metrics.len() > 3 { " and more" } else { "" };
                Gap::new(GapKind::NoBaseline, format!("There is no baseline for {names}{more}: on the base, {cause}."))
            }
            BenchmarkGap::Failed { is_on_base, cause } => {
                let side = if is_on_base { "base" } else { "head" };
                Gap::new(GapKind::BenchmarkFailed, format!("On the {side}, {cause}."))
            }
            BenchmarkGap::OutOfTime { command } => {
                Gap::new(GapKind::BenchmarkFailed, format!("The time ran out while `{command}` was measured."))
            }
        }
    }
}

//! Gaps in measuring the coverage map.

use super::phrases::{in_folder, last_line_of};
use crate::engine::model::{Gap, GapKind, RepoPath, TestId};

/// Which tests the map lacks, and why.
pub enum CoverageGap<'a> {
    NotMapped { package: &'a RepoPath, kind: GapKind, cause: &'a str, output: &'a str },
    NoRunner,
    Unloadable { scope: &'a RepoPath, failure: &'a str },
    CutShort { package: &'a RepoPath, cause: &'a str },
    Unmeasured { example: &'a TestId },
    NoTestRan { package: &'a RepoPath, complaint: Option<&'a str> },
}

impl From<CoverageGap<'_>> for Gap {
    fn from(cause: CoverageGap) -> Self {
        match cause {
            CoverageGap::NotMapped { package, kind, cause, output } => {
                let place = in_folder(package);
                let ending = last_line_of(output);
                Gap::new(kind, format!("The tests{place} were not mapped: {cause}.{ending}"))
            }
            CoverageGap::NoRunner => {
                Gap::new(GapKind::NoTests, "No test runner was detected, so there is nothing to map.")
            }
            CoverageGap::Unloadable { scope, failure } => {
                let scope = if scope.is_root() { "The suite".to_owned() } else { format!("`{scope}`") };
                let cause = failure.lines().next().unwrap_or_default();
                Gap::new(GapKind::Unloadable, format!("{scope} does not load, so its tests were not mapped: {cause}"))
            }
            CoverageGap::CutShort { package, cause } => {
                let place = in_folder(package);
                Gap::new(GapKind::CutShort, format!("The run{place} was cut short: {cause}."))
            }
            CoverageGap::Unmeasured { example } => Gap::new(
                GapKind::Unmeasured,
                format!("Coverage was not measured for some tests, such as `{example}`. They are always selected."),
            ),
            CoverageGap::NoTestRan { package, complaint } => {
                let place = in_folder(package);
                let complaint = complaint.map(|text| format!(" The runner {text}")).unwrap_or_default();
                Gap::new(GapKind::NoTests, format!("No test ran{place}.{complaint}"))
            }
        }
    }
}

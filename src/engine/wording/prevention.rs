//! Advice on preventing a regression from recurring. The register stores it as text.

use std::fmt;

use crate::engine::model::{Location, RepoPath};

/// A test that would have caught the regression.
pub enum SuggestedTest<'a> {
    Boundary { at: &'a Location },
    Snapshot { at: &'a Location },
    Concurrency { name: &'a str },
    Contract { name: &'a str },
    Security { name: &'a str },
    Benchmark { name: &'a str, at: Option<&'a Location> },
    Unit { at: &'a Location },
    First { file: &'a RepoPath },
}

impl fmt::Display for SuggestedTest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Boundary { at } => write!(
                f,
                "A boundary or property test of the comparison at `{at}`: at the limit, and on each side of it."
            ),
            Self::Snapshot { at } => write!(f, "A snapshot test of the state that `{at}` sets."),
            Self::Concurrency { name } => {
                write!(f, "A concurrency test that repeats `{name}` under load, with a fixed seed and clock.")
            }
            Self::Contract { name } => write!(f, "A contract test that pins what clients expect of `{name}`."),
            Self::Security { name } => {
                write!(f, "A test tagged `@security` with further hostile input of the kind behind `{name}`.")
            }
            Self::Benchmark { name, at } => {
                let code = at.map_or(format!("`{name}`"), |at| format!("the code at `{at}`"));
                write!(f, "A benchmark with a threshold for {code} alone, at two sizes of input.")
            }
            Self::Unit { at } => write!(f, "A unit test that pins the result of the code at `{at}`."),
            Self::First { file } => write!(f, "A first test of `{file}`, which is affected and has none."),
        }
    }
}

/// A change to the code, the process or the monitoring.
pub enum Safeguard<'a> {
    StateNullability { at: &'a Location },
    NarrowInterface { dependents: usize },
    PinVersions { file: &'a RepoPath },
    KeepTest { name: &'a str },
    DeprecateFirst,
    SplitCommits { hunks: usize },
    SecondReview { similar: &'a [String] },
    ReviewSnapshots,
    AlertOnMetric { name: &'a str },
    AlertOnClientErrors,
    WatchErrorRate,
}

impl fmt::Display for Safeguard<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::StateNullability { at } => {
                write!(f, "Let a type or an assertion say whether the value at `{at}` may be null.")
            }
            Self::NarrowInterface { dependents } => {
                write!(f, "Narrow the interface of the changed code: {dependents} modules depend on it.")
            }
            Self::PinVersions { file } => write!(f, "Pin the versions in `{file}`, and upgrade them one at a time."),
            Self::KeepTest { name } => {
                write!(f, "Keep `{name}` with the label `@regression-guard`: no test caught this at first.")
            }
            Self::DeprecateFirst => write!(f, "Deprecate an endpoint for a release before removing it."),
            Self::SplitCommits { hunks } => write!(f, "Split large commits: the bug was hidden among {hunks} hunks."),
            Self::SecondReview { similar } => {
                write!(f, "Ask for a second review of this code: see {}.", similar.join(", "))
            }
            Self::ReviewSnapshots => {
                write!(f, "Review the new look, and update the snapshots in the same commit if it is intended.")
            }
            Self::AlertOnMetric { name } => write!(f, "Alert on the counterpart of `{name}` in production."),
            Self::AlertOnClientErrors => write!(f, "Alert on a rise in 4xx responses for each route."),
            Self::WatchErrorRate => {
                write!(f, "Watch the error rate of this code in production: the bug is intermittent.")
            }
        }
    }
}

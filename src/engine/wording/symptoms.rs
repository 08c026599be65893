//! What the analyst saw of a regression, or why it saw nothing.

use std::fmt;

use super::ContractMessage;
use crate::engine::model::RepoPath;

/// A regression in a few words.
pub enum RegressionTitle<'a> {
    TestFails { name: &'a str },
    TestsFail { first: &'a str, others: usize },
    TestFailsSometimes { name: &'a str },
    MetricIsWorse { name: &'a str, worsening: f64 },
    EndpointRemoved { name: &'a str },
    ContractBroken { endpoint: &'a str, change: ContractMessage<'a> },
    ScannerFinding { name: &'a str },
}

impl fmt::Display for RegressionTitle<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::TestFails { name } => write!(f, "`{name}` fails"),
            Self::TestsFail { first, others } => write!(f, "`{first}` and {others} more fail"),
            Self::TestFailsSometimes { name } => write!(f, "`{name}` fails sometimes"),
            Self::MetricIsWorse { name, worsening } => write!(f, "`{name}` is {:.1}% worse", 100.0 * worsening),
            Self::EndpointRemoved { name } => write!(f, "`{name}` was removed"),
            Self::ContractBroken { endpoint, change } => write!(f, "`{endpoint}`: {change}"),
            Self::ScannerFinding { name } => write!(f, "A scanner reports `{name}`"),
        }
    }
}

/// Takes the place of a failure's message where there is none.
pub enum SymptomMessage<'a> {
    Worse { worsening: f64 },
    NoRoute,
    FixedWith { symptom: &'a str },
}

impl fmt::Display for SymptomMessage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Worse { worsening } => write!(f, "It is {:.1}% worse.", 100.0 * worsening),
            Self::NoRoute => write!(f, "No route registers it."),
            Self::FixedWith { symptom } => write!(f, "The fix for `{symptom}` fixes this test too."),
        }
    }
}

/// A clause that says why a run proves nothing.
pub enum NoResult<'a> {
    EmptyCommit,
    MetricNotReported,
    NothingToCheck { tool: &'a str },
    NoTestFile,
    NoRunner { file: &'a RepoPath },
    NotRun,
    Skipped,
    NoTestPassed,
    StillFailsInSuite,
    StoppedEarly { cause: &'a str },
}

impl fmt::Display for NoResult<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::EmptyCommit => write!(f, "the commit has no files"),
            Self::MetricNotReported => write!(f, "the benchmark did not report it"),
            Self::NothingToCheck { tool } => write!(f, "`{tool}` has nothing to check"),
            Self::NoTestFile => write!(f, "it lacks the file that holds the test"),
            Self::NoRunner { file } => write!(f, "no test runner was found for `{file}`"),
            Self::NotRun => write!(f, "the runner did not run it"),
            Self::Skipped => write!(f, "it was skipped"),
            Self::NoTestPassed => write!(f, "no test passed"),
            Self::StillFailsInSuite => {
                write!(f, "with the fix, the test passes alone but still fails in the whole suite")
            }
            Self::StoppedEarly { cause } => write!(f, "the tests stopped early: {cause}"),
        }
    }
}

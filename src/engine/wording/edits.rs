//! Why the curator's edit of a test is not proposed.

use std::fmt;

use crate::engine::model::{RepoPath, TestId};

/// A clause about the test or its edit.
pub enum UnsafeEdit<'a> {
    Unparsed,
    NotEditable,
    /// The language's dialect cannot make the edit, and says why.
    Refused {
        cause: &'a str,
    },
    HoldsProductionCode,
    NotUtf8,
    SuiteDoesNotRun,
    Obstacle {
        cause: &'a str,
    },
    LineUncovered {
        line: &'a str,
    },
    Unloadable {
        scope: &'a RepoPath,
        failure: &'a str,
    },
    CutShort {
        cause: &'a str,
    },
    NoLongerPasses {
        test: &'a TestId,
    },
    AlsoGone {
        test: &'a TestId,
    },
    NoTestLeft,
    Fails {
        test: &'a TestId,
    },
    WrongCount {
        got: usize,
        wanted: usize,
    },
    Combined {
        cause: &'a str,
    },
    BlameUnknown,
}

impl fmt::Display for UnsafeEdit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unparsed => write!(f, "its file does not parse"),
            Self::NotEditable => write!(f, "it is not written in a form that can be edited"),
            Self::Refused { cause } => f.write_str(cause),
            Self::HoldsProductionCode => write!(f, "its file holds production code too"),
            Self::NotUtf8 => write!(f, "its file is not UTF-8, and editing it would change other bytes"),
            Self::SuiteDoesNotRun => write!(f, "its suite does not run"),
            Self::Obstacle { cause } => write!(f, "with the edit, {cause}"),
            Self::LineUncovered { line } => write!(f, "with the edit, `{line}` is no longer covered"),
            Self::Unloadable { scope, failure } => {
                let scope = if scope.is_root() { "." } else { scope.as_str() };
                let cause = failure.lines().next().unwrap_or_default();
                write!(f, "with the edit, `{scope}` does not load: {cause}")
            }
            Self::CutShort { cause } => write!(f, "with the edit, the run is cut short: {cause}"),
            Self::NoLongerPasses { test } => write!(f, "with the edit, `{test}` no longer passes"),
            Self::AlsoGone { test } => write!(f, "with the edit, `{test}` is gone too"),
            Self::NoTestLeft => write!(f, "with the edit, no test is left, which fails most runners"),
            Self::Fails { test } => write!(f, "with the edit, `{test}` fails"),
            Self::WrongCount { got, wanted } => write!(f, "with the edit, {got} cases pass where {wanted} should"),
            Self::Combined { cause } => write!(f, "together with the other change sets: {cause}"),
            Self::BlameUnknown => {
                write!(f, "its change set failed, and too many runs would be needed to tell whether it is to blame")
            }
        }
    }
}

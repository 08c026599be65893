//! Why a bisection named no culprit.

use std::fmt;

use crate::engine::model::CommitId;

/// Why a symptom was not traced to a commit.
pub enum NotBisected<'a> {
    NotRunOnBad { commit: CommitId, cause: &'a str },
    PassesOnBad { commit: CommitId, runs: usize },
    NotWorseOnBad,
    NotRunOnGood { commit: CommitId, cause: &'a str },
    BrokenOnGood { commit: CommitId, failure: &'a str },
    FailsDifferentlyOnGood { commit: CommitId, failure: &'a str },
    FailsOnGood { commit: CommitId },
    TooMany { most: usize },
    NoTimeToStart,
    NoTimeToReproduce,
}

impl fmt::Display for NotBisected<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotRunOnBad { commit, cause } => {
                let commit = commit.short();
                write!(f, "It did not run on the bad commit, {commit}: {cause}.")
            }
            Self::PassesOnBad { commit, runs } => {
                let commit = commit.short();
                write!(f, "It passes on the bad commit, {commit}, in {runs} of {runs} runs.")
            }
            Self::NotWorseOnBad => {
                write!(f, "It is not worse on the bad commit by more than its threshold and the noise.")
            }
            Self::NotRunOnGood { commit, cause } => {
                let commit = commit.short();
                write!(f, "It did not run on the good commit, {commit}: {cause}.")
            }
            Self::BrokenOnGood { commit, failure } => {
                let commit = commit.short();
                let failure = failure.lines().next().unwrap_or_default().replace('`', "'");
                write!(f, "It cannot run on the good commit, {commit}: `{failure}`. Choose another good commit.")
            }
            Self::FailsDifferentlyOnGood { commit, failure } => {
                let commit = commit.short();
                let failure = failure.lines().next().unwrap_or_default().replace('`', "'");
                write!(
                    f,
                    "It also fails on the good commit, {commit}, with a different message: `{failure}`. Choose \
                     another good commit."
                )
            }
            Self::FailsOnGood { commit } => {
                let commit = commit.short();
                write!(f, "It also fails on the good commit, {commit}. Choose an earlier commit.")
            }
            Self::TooMany { most } => write!(f, "Only the first {most} of a kind are bisected."),
            Self::NoTimeToStart => write!(f, "The time ran out before it was bisected."),
            Self::NoTimeToReproduce => write!(f, "The time ran out before it was reproduced."),
        }
    }
}

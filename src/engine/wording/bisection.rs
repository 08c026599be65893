//! Why a bisection could not start, or named no culprit.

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

/// What is wrong with a request to bisect.
pub enum BisectRefusal<'a> {
    SameCommit { good: CommitId },
    Swapped { good: CommitId },
    NotAnAncestor { good: CommitId, bad: CommitId, merge_base: CommitId },
    Unrelated { good: CommitId, bad: CommitId },
    ShallowClone,
    AmbiguousTest { name: &'a str, one: &'a str, other: &'a str },
    UnknownTest { name: &'a str, commit: CommitId, nearest: Option<&'a str> },
}

impl fmt::Display for BisectRefusal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::SameCommit { good } => {
                write!(f, "the good and the bad commit are both {}. Choose an earlier good one", good.short())
            }
            Self::Swapped { good } => {
                write!(f, "the good commit, {}, is newer than the bad one. Swap them", good.short())
            }
            Self::NotAnAncestor { good, bad, merge_base } => {
                let [good, bad, base] = [good, bad, merge_base].map(|commit| commit.short());
                write!(f, "the good commit, {good}, is not an ancestor of {bad}. Try their merge base, {base}")
            }
            Self::Unrelated { good, bad } => write!(f, "{} and {} share no history", good.short(), bad.short()),
            Self::ShallowClone => {
                write!(f, "this shallow clone lacks commits of the range. Run `git fetch --unshallow`")
            }
            Self::AmbiguousTest { name, one, other } => {
                write!(f, "`{name}` may be `{one}` or `{other}`. Give the whole id")
            }
            Self::UnknownTest { name, commit, nearest } => {
                let nearest = nearest.map(|id| format!(" The nearest is `{id}`.")).unwrap_or_default();
                write!(f, "`{name}` names no test at {}.{nearest} `sprag tests` lists them all", commit.short())
            }
        }
    }
}

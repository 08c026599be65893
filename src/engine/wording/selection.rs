//! Why tests are selected.

use std::fmt;

use crate::engine::model::{Location, RepoPath};

/// A clause whose subject is the test.
#[derive(Clone, Copy)]
pub enum SelectionReason<'a> {
    Edited,
    Reaches { name: &'a str, place: &'a Location },
    Reached { name: &'a str, path: &'a RepoPath },
    Requests { endpoint: &'a str },
    FailedLast,
    Loads { path: &'a RepoPath },
    ExampleInReachedFile,
    ExampleInEditedComments,
    ExampleNamesChange,
    CallsServer,
    SharesState { test: &'a str },
    Declared { path: &'a RepoPath },
    Reported,
    UsesCache { name: &'a str },
    UsesDeclaration { name: &'a str },
    MayOpen { path: &'a RepoPath },
    Opened { path: &'a RepoPath },
    Unmapped,
    RanFunction { name: &'a str, path: &'a RepoPath },
    RanFile { path: &'a RepoPath },
    Used { path: &'a RepoPath },
}

impl fmt::Display for SelectionReason<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Edited => write!(f, "it is new or edited"),
            Self::Reaches { name, place } => write!(f, "it can reach `{name}` at `{place}`"),
            Self::Reached { name, path } => write!(f, "before this change it reached `{name}` in `{path}`"),
            Self::Requests { endpoint } => write!(f, "it requests `{endpoint}`"),
            Self::FailedLast => write!(f, "it failed in the last run of the base branch"),
            Self::Loads { path } => write!(f, "it loads `{path}`, which the edit may keep from loading"),
            Self::ExampleInReachedFile => write!(f, "it is an example in a file that the change reaches"),
            Self::ExampleInEditedComments => write!(f, "it is an example in a file whose comments changed"),
            Self::ExampleNamesChange => write!(f, "it is an example in a file that names what the change reaches"),
            Self::CallsServer => write!(f, "it sends requests to a server, which may run the change"),
            Self::SharesState { test } => write!(f, "it may rely on what `{test}` leaves behind"),
            Self::Declared { path } => write!(f, "the settings say that it depends on `{path}`"),
            Self::Reported => write!(f, "an earlier run reported it, and the change may reach its file"),
            Self::UsesCache { name } => write!(f, "it uses `{name}`, which keeps a result of what changed"),
            Self::UsesDeclaration { name } => write!(f, "it can reach `{name}`, which uses an edited declaration"),
            Self::MayOpen { path } => write!(f, "it may open `{path}` unseen"),
            Self::Opened { path } => write!(f, "it opened `{path}`"),
            Self::Unmapped => write!(f, "the coverage map does not know it"),
            Self::RanFunction { name, path } => write!(f, "it ran `{name}` in `{path}`"),
            Self::RanFile { path } => write!(f, "it ran code in `{path}`"),
            Self::Used { path } => write!(f, "it used `{path}`"),
        }
    }
}

/// Why the whole suite is selected.
pub enum WideningReason<'a> {
    UnknownUsers { path: &'a RepoPath, cause: &'a dyn fmt::Display },
    UnreadLanguage { example: &'a RepoPath },
    UnlistedScenarios { steps: &'a RepoPath },
}

impl fmt::Display for WideningReason<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::UnknownUsers { path, cause } => write!(f, "`{path}` {cause}"),
            Self::UnreadLanguage { example } => {
                write!(f, "tests such as `{example}` are in a language that Sprag does not read")
            }
            Self::UnlistedScenarios { steps } => {
                write!(f, "the steps in `{steps}` can reach the change, and Sprag does not list scenarios")
            }
        }
    }
}

//! The analysis process: a child process that parses a repository's source, reports and archives without access to the
//! App's private key.
//!
//! A job sends it one [`Task`]. It can read the repository's git objects and write that repository's cache. To use the
//! database or run the repository's code, it sends requests to the server over a Unix socket. The server limits those
//! requests to that repository.

mod child;
mod protocol;
mod remote_executor;
mod server;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::child::{Analysis, TaskKind, serve_task};
pub use self::protocol::{Notice, Start};
pub use self::server::{Ended, Server};
use crate::engine::model::CommitId;
use crate::workflow::WorkflowError;

/// The hidden command that runs a task.
pub const VERB: &str = "analysis-process";

/// Work on a repository's files. To add one, implement this and add a line to `TASKS` in `app/tasks.rs`.
pub trait Task: Serialize + DeserializeOwned + Send + 'static {
    const KIND: &'static str;
    type Output: Serialize + DeserializeOwned + Send + 'static;

    fn run(self, analysis: &Analysis) -> Result<Self::Output, WorkflowError>;
}

/// Two commits to compare.
#[derive(Clone, Serialize, Deserialize)]
pub struct Revisions {
    pub base_name: String,
    pub base: CommitId,
    pub head: CommitId,
    /// Whether this is a range of the repository's history rather than a proposed change. A range uses the settings of
    /// its last commit, since those of an old release are stale. A proposed change uses the settings of its base.
    pub is_range: bool,
}

impl Revisions {
    pub fn change(base_name: &str, base: CommitId, head: CommitId) -> Self {
        Self { base_name: base_name.to_owned(), base, head, is_range: false }
    }

    pub fn range(base_name: &str, base: CommitId, head: CommitId) -> Self {
        Self { is_range: true, ..Self::change(base_name, base, head) }
    }
}

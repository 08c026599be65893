//! The protocol between the analysis process and the server. Each message is JSON, followed by raw bytes.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::engine::model::{CommitId, Gap, ParseLimits};
use crate::engine::repo::RepoError;
use crate::engine::tools::executor::{Command, Environment, ExecError, Trust};
use crate::engine::tools::provision::{ProvisionError, ServiceRequest, ToolchainRequest};
use crate::report::document::Document;
use crate::report::publication::CheckResult;
use crate::store::StoreError;
use crate::workflow::{Query, WorkflowError};

/// The size limit for each part of a message (the JSON and the raw bytes), so that the child cannot exhaust the
/// server's memory.
const LARGEST_PART: u64 = 512 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Start {
    pub kind: String,
    pub git_dir: PathBuf,
    pub state_dir: PathBuf,
    pub parse_limits: ParseLimits,
    pub largest_settings_bytes: usize,
    /// Whether the repository's code runs under bubblewrap.
    pub is_isolated: bool,
}

/// An intermediate result that a task sends while it is still running.
#[derive(Serialize, Deserialize)]
pub enum Notice {
    FirstFailure(Box<CheckResult>),
    Culprit(Document),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    /// Asks for the task to run. The server sends it in the raw bytes of the response.
    Start,
    /// Reports that the task succeeded. The message's raw bytes hold the task's output.
    Succeed,
    /// Reports that the task did not finish. If `error` is `None`, the task stopped to let other work run.
    Fail {
        error: Option<TaskError>,
        is_copy_damaged: bool,
    },
    Notify(Notice),
    Query(Box<Query>),
    IsAwaitedWorkWaiting,
    Identity(String),
    HasFreeCore,
    Toolchain {
        request: ToolchainRequest,
        call: u64,
    },
    CreateCheckout {
        commit: CommitId,
        trust: Trust,
        checkout: u64,
    },
    InCheckout(u64, CheckoutRequest),
    /// Stops the request with this `call` number.
    Cancel(u64),
}

/// The methods of `Workspace`. A cache key travels as a digest.
#[derive(Serialize, Deserialize)]
pub(super) enum CheckoutRequest {
    Write(PathBuf),
    Remove(PathBuf),
    Exists(PathBuf),
    /// Opens a file. After the response, the server streams the whole file over the same connection.
    Open(PathBuf),
    Files(PathBuf),
    HasProgram(String, Environment),
    Run {
        command: Box<Command>,
        call: u64,
    },
    Keep([u8; 32], Vec<PathBuf>),
    Restore([u8; 32]),
    CarryOver([u8; 32], Vec<PathBuf>),
    MoveTo(CommitId),
    StartService {
        request: Box<ServiceRequest>,
        call: u64,
    },
    SaveServiceData,
    ResetServiceData,
    Delete,
}

#[derive(Serialize, Deserialize)]
pub(super) struct CheckedOut {
    pub root: PathBuf,
    pub tool_folder: PathBuf,
    pub home: Option<PathBuf>,
    pub gaps: Vec<Gap>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum TaskError {
    Transient(String),
    Permanent(String),
}

/// An error from the server, with only the distinctions that the engine needs.
#[derive(Serialize, Deserialize)]
pub(super) enum ServerError {
    Cancelled,
    NoSandbox(String),
    NotProvided(String),
    Git(String),
    Checkout { path: String, cause: String },
    Io { code: Option<i32>, text: String },
    DatabaseFull,
    Database(String),
}

impl From<io::Error> for ServerError {
    fn from(error: io::Error) -> Self {
        Self::Io { code: error.raw_os_error(), text: error.to_string() }
    }
}

impl From<RepoError> for ServerError {
    fn from(error: RepoError) -> Self {
        match error {
            RepoError::Checkout { path, cause } => Self::Checkout { path, cause },
            RepoError::Git { cause, .. } => Self::Git(cause),
            other => Self::Git(other.to_string()),
        }
    }
}

impl From<ExecError> for ServerError {
    fn from(error: ExecError) -> Self {
        match error {
            ExecError::Unavailable(cause) => Self::NoSandbox(cause),
            ExecError::Checkout(error) => error.into(),
            ExecError::Scratch(error) => error.into(),
        }
    }
}

impl From<ProvisionError> for ServerError {
    fn from(error: ProvisionError) -> Self {
        match error {
            ProvisionError::Unavailable(cause) => Self::NotProvided(cause),
            ProvisionError::Cancelled => Self::Cancelled,
            ProvisionError::Executor(error) => error.into(),
        }
    }
}

impl From<WorkflowError> for ServerError {
    fn from(error: WorkflowError) -> Self {
        match &error {
            WorkflowError::Unavailable(cause) if matches!(cause.downcast_ref(), Some(StoreError::Full)) => {
                Self::DatabaseFull
            }
            // The cause may name the operator's machines, so it is not sent to the analysis process.
            _ => {
                tracing::warn!(%error);
                Self::Database("the server's database failed".into())
            }
        }
    }
}

impl From<ServerError> for io::Error {
    fn from(refusal: ServerError) -> Self {
        match refusal {
            ServerError::Io { code: Some(code), .. } => Self::from_raw_os_error(code),
            ServerError::Cancelled => Self::other("the work was cancelled"),
            ServerError::DatabaseFull => Self::other(StoreError::Full),
            ServerError::Io { text, .. }
            | ServerError::NoSandbox(text)
            | ServerError::NotProvided(text)
            | ServerError::Git(text)
            | ServerError::Checkout { cause: text, .. }
            | ServerError::Database(text) => Self::other(text),
        }
    }
}

impl From<ServerError> for ExecError {
    fn from(refusal: ServerError) -> Self {
        match refusal {
            ServerError::NoSandbox(cause) => Self::Unavailable(cause),
            ServerError::Git(cause) => RepoError::Git { action: "check out a commit", cause }.into(),
            ServerError::Checkout { path, cause } => RepoError::Checkout { path, cause }.into(),
            other => Self::Scratch(other.into()),
        }
    }
}

impl From<ServerError> for ProvisionError {
    fn from(refusal: ServerError) -> Self {
        match refusal {
            ServerError::NotProvided(cause) => Self::Unavailable(cause),
            ServerError::Cancelled => Self::Cancelled,
            other => Self::Executor(other.into()),
        }
    }
}

impl From<ServerError> for WorkflowError {
    fn from(refusal: ServerError) -> Self {
        match refusal {
            ServerError::DatabaseFull => StoreError::Full.into(),
            other => Self::Unavailable(io::Error::from(other).into()),
        }
    }
}

pub(super) fn send(mut stream: &UnixStream, message: &impl Serialize, bytes: &[u8]) -> io::Result<()> {
    let json = serde_json::to_vec(message)?;
    let lengths = [json.len(), bytes.len()].map(|length| (length as u64).to_le_bytes());
    stream.write_all(&[lengths.as_flattened(), &json].concat())?;
    stream.write_all(bytes)
}

pub(super) fn receive<T: DeserializeOwned>(mut stream: impl Read) -> io::Result<(T, Vec<u8>)> {
    let lengths = receive_lengths(&mut stream)?;
    receive_parts(stream, lengths)
}

pub(super) fn receive_lengths(mut stream: impl Read) -> io::Result<[u64; 2]> {
    let mut lengths = [[0; 8]; 2];
    stream.read_exact(lengths.as_flattened_mut())?;
    Ok(lengths.map(u64::from_le_bytes))
}

pub(super) fn receive_parts<T: DeserializeOwned>(mut stream: impl Read, lengths: [u64; 2]) -> io::Result<(T, Vec<u8>)> {
    let [json, bytes] = lengths.map(|length| {
        let mut part = Vec::new();
        if length > LARGEST_PART || (&mut stream).take(length).read_to_end(&mut part)? as u64 != length {
            return Err(io::Error::other("a message of the analysis process is too large or cut off"));
        }
        Ok(part)
    });
    Ok((serde_json::from_slice(&json?)?, bytes?))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_message_arrives_whole_or_is_an_error(text: String, bytes: Vec<u8>, cut: prop::sample::Index) {
            let (sender, mut receiver) = UnixStream::pair().unwrap();
            send(&sender, &text, &bytes).unwrap();
            drop(sender);
            let mut sent = Vec::new();
            receiver.read_to_end(&mut sent).unwrap();

            prop_assert_eq!(receive::<String>(&sent[..]).unwrap(), (text, bytes));
            prop_assert!(receive::<String>(&sent[..cut.index(sent.len())]).is_err());
        }
    }
}

//! The child side of the analysis process. It receives a task, runs it, and sends the server requests for whatever it
//! cannot do itself.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::de::DeserializeOwned;

use super::protocol::{Notice, Request, ServerError, Start, TaskError, receive, send};
use super::remote_executor::RemoteExecutor;
use super::{Revisions, Task};
use crate::app::run::JobError;
use crate::engine::model::Cancellation;
use crate::engine::repo::{Commit, RepoError, Repository};
use crate::engine::runs::Preemption;
use crate::engine::tools::executor::Executor;
use crate::report;
use crate::workflow::analyst::Effort;
use crate::workflow::{Comparison, Context, SettingsSource, Storage, WorkflowError};

/// How often a request that waits checks whether it has been cancelled.
const CANCELLATION_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

/// The resources that a task can use.
pub struct Analysis {
    pub context: Context,
    pub settings: SettingsSource,
    executor: RemoteExecutor,
    link: Arc<Link>,
}

impl Analysis {
    /// The executor for the repository's code. Its calls fail unless the job has allowed this task to run code.
    pub fn executor(&self) -> &dyn Executor {
        &self.executor
    }

    pub fn compare(&self, revisions: &Revisions) -> Result<Comparison, WorkflowError> {
        let Revisions { base_name, base, head, is_range } = revisions;
        let mut comparison = Comparison::of_commits(self.context.clone(), base_name, *base, *head, &self.settings)?;
        if *is_range {
            (comparison.settings, comparison.gaps) = self.settings.load(&comparison.head)?;
        }
        Ok(comparison)
    }

    pub fn notify(&self, notice: Notice) {
        let _ = self.link.ask::<()>(&Request::Notify(notice));
    }

    /// Stops the task at its next yield point if a guard is waiting.
    pub fn yield_to_guards(&self) -> Preemption {
        let link = self.link.clone();
        Preemption::when(move || link.ask(&Request::IsAwaitedWorkWaiting).unwrap_or(false))
    }

    /// The analyst's budget. After `time` it starts no further run, and reports what it has. Between runs it yields to
    /// a waiting guard; the job is then queued again, and finds its saved results under the name `job`.
    pub fn effort(&self, job: String, time: Duration) -> Effort {
        let link = self.link.clone();
        let on_culprit = move |commit: &Commit| {
            let _ = link.ask::<()>(&Request::Notify(Notice::Culprit(report::analyst::culprit(commit))));
        };
        let preemption = self.yield_to_guards().resuming(job);
        Effort { time: Some(time), preemption, on_culprit: Arc::new(on_culprit), ..Effort::default() }
    }
}

/// An entry in the registry of tasks.
pub struct TaskKind {
    name: &'static str,
    run: fn(&[u8], &Analysis) -> Result<Vec<u8>, WorkflowError>,
}

impl TaskKind {
    pub const fn of<T: Task>() -> Self {
        let run = |task: &[u8], analysis: &Analysis| {
            let unreadable = |cause: serde_json::Error| WorkflowError::Unavailable(cause.into());
            let output = serde_json::from_slice::<T>(task).map_err(unreadable)?.run(analysis)?;
            serde_json::to_vec(&output).map_err(unreadable)
        };
        Self { name: T::KIND, run }
    }
}

/// The main function of the analysis process: receives one task over `socket`, runs it and sends back the result.
pub fn serve_task(socket: &Path, kinds: &[TaskKind]) -> io::Result<()> {
    let link = Arc::new(Link { socket: socket.to_owned(), idle: Mutex::default(), numbers: AtomicU64::new(0) });
    let (start, task): (Start, _) = link.exchange(&Request::Start, &[], None)?;
    let kind = kinds.iter().find(|kind| kind.name == start.kind).ok_or_else(|| io::Error::other("an unknown task"))?;
    let (request, output) = match open(start, &link).and_then(|analysis| (kind.run)(&task, &analysis)) {
        Ok(output) => (Request::Succeed, output),
        Err(error) => {
            let is_copy_damaged = matches!(error, WorkflowError::Repo(RepoError::Git { .. }));
            let error = match JobError::from(error) {
                JobError::Stopped => None,
                JobError::Transient(cause) => Some(TaskError::Transient(cause)),
                other => Some(TaskError::Permanent(other.to_string())),
            };
            (Request::Fail { error, is_copy_damaged }, Vec::new())
        }
    };
    link.exchange::<()>(&request, &output, None)?;
    Ok(())
}

fn open(start: Start, link: &Arc<Link>) -> Result<Analysis, WorkflowError> {
    let database = link.clone();
    let ask = move |query| Ok(database.exchange::<()>(&Request::Query(Box::new(query)), &[], None)?.1);
    let context = Context {
        parse_limits: start.parse_limits,
        storage: Storage::remote(Arc::new(ask)),
        ..Context::new(Repository::open(&start.git_dir)?, start.state_dir)
    };
    Ok(Analysis {
        context,
        settings: SettingsSource { file: None, is_lenient: true, largest_bytes: start.largest_settings_bytes },
        executor: RemoteExecutor::new(link.clone(), start.is_isolated),
        link: link.clone(),
    })
}

/// The connections to the server. Each carries one request at a time, so threads do not wait for each other.
pub(super) struct Link {
    socket: PathBuf,
    idle: Mutex<Vec<UnixStream>>,
    numbers: AtomicU64,
}

impl Link {
    /// A new number for a checkout, or for a request that can be cancelled.
    pub fn number(&self) -> u64 {
        self.numbers.fetch_add(1, Ordering::Relaxed)
    }

    pub fn connect(&self) -> io::Result<UnixStream> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        idle.map_or_else(|| UnixStream::connect(&self.socket), Ok)
    }

    pub fn ask<T: DeserializeOwned>(&self, request: &Request) -> Result<T, ServerError> {
        Ok(self.exchange(request, &[], None)?.0)
    }

    /// Sends a request and waits for the response. For a request that can be cancelled, `call` holds its number and its
    /// cancellation token.
    pub fn exchange<T: DeserializeOwned>(
        &self,
        request: &Request,
        bytes: &[u8],
        call: Option<(u64, &Cancellation)>,
    ) -> Result<(T, Vec<u8>), ServerError> {
        let stream = self.connect()?;
        send(&stream, request, bytes)?;
        if let Some((number, cancellation)) = call {
            let has_answer = || poll(&mut [PollFd::new(&stream, PollFlags::IN)], Some(&CANCELLATION_INTERVAL)) == Ok(1);
            while !cancellation.is_cancelled() && !has_answer() {}
            if cancellation.is_cancelled() {
                self.ask::<()>(&Request::Cancel(number))?;
            }
        }
        let (answer, bytes): (Result<T, ServerError>, _) = receive(&stream)?;
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(stream);
        Ok((answer?, bytes))
    }
}

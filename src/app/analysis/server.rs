//! The server side of the analysis process. It starts the process and handles its requests, all of which are untrusted.

use std::collections::HashMap;
use std::io;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, RwLock};
use std::thread;

use serde::Serialize;

use super::VERB;
use super::protocol::{
    CheckedOut, CheckoutRequest, Notice, Request, ServerError, Start, TaskError, receive_lengths, receive_parts, send,
};
use crate::app::run::JobError;
use crate::engine::model::{CacheKey, Cancellation, CommitId};
use crate::engine::repo::{Repository, Snapshot};
use crate::engine::tools::executor::{Ending, Executor, Finished, Limit, Workspace};
use crate::sandbox::{JobExecutor, OwnProcess};
use crate::store::BlockingStore;
use crate::workflow::Storage;

/// A guard has at most seven checkouts, and a few threads with a connection and an open file each.
const MAX_CHECKOUTS: usize = 16;
const MAX_CONNECTIONS: usize = 64;
/// Messages with a part larger than this are handled one at a time, to limit how much of the server's memory a child
/// can use.
const LARGE_PART: u64 = 4 << 20;

/// What one analysis process may use.
pub struct Server {
    pub start: Start,
    /// The task, as JSON.
    pub task: Vec<u8>,
    pub store: BlockingStore,
    pub storage: Storage,
    /// `None` for a task that may not run the repository's code.
    pub executor: Option<JobExecutor>,
    pub on_notice: Box<dyn Fn(Notice) + Send + Sync>,
}

pub struct Ended {
    /// The task's output, as JSON.
    pub output: Result<Vec<u8>, JobError>,
    /// Git objects could not be read.
    pub is_copy_damaged: bool,
}

type Checkout = Arc<RwLock<Box<dyn Workspace>>>;

struct Session<'a> {
    server: &'a Server,
    /// Cancelled when the analysis process exits, which stops any work that the server is still doing for it.
    cancellation: Cancellation,
    calls: Mutex<HashMap<u64, Cancellation>>,
    checkouts: Mutex<HashMap<u64, Checkout>>,
    large_message: Mutex<()>,
    ended: OnceLock<Ended>,
}

impl Server {
    /// Runs the analysis process until it exits. If it crashes or exceeds its memory limit, only this job fails.
    pub fn run(&self, process: &OwnProcess, memory: u64, cancellation: &Cancellation) -> io::Result<Ended> {
        let listener = UnixListener::bind(process.socket())?;
        let session = Session {
            server: self,
            cancellation: cancellation.child(),
            calls: Mutex::default(),
            checkouts: Mutex::default(),
            large_message: Mutex::default(),
            ended: OnceLock::new(),
        };
        let connections = AtomicUsize::new(0);
        let span = tracing::Span::current();
        let finished = thread::scope(|scope| {
            let (session, connections, span) = (&session, &connections, &span);
            scope.spawn(move || {
                for stream in listener.incoming().take_while(|_| !session.cancellation.is_cancelled()).flatten() {
                    if connections.load(Ordering::Relaxed) < MAX_CONNECTIONS {
                        connections.fetch_add(1, Ordering::Relaxed);
                        scope.spawn(move || {
                            let _ = span.in_scope(|| session.serve(&stream));
                            connections.fetch_sub(1, Ordering::Relaxed);
                        });
                    }
                }
            });
            let finished = process.run(VERB, memory, cancellation);
            session.cancellation.cancel();
            // This wakes the thread that accepts connections.
            let _ = UnixStream::connect(process.socket());
            finished
        })?;
        for line in finished.stderr.lines().filter(|line| !line.trim().is_empty()) {
            tracing::warn!(line, "from the analysis process");
        }
        let died = || Ended { output: Err(why_it_died(&finished)), is_copy_damaged: false };
        Ok(session.ended.into_inner().unwrap_or_else(died))
    }
}

fn why_it_died(finished: &Finished) -> JobError {
    JobError::Permanent(match finished.ending {
        Ending::Cancelled => return JobError::Stopped,
        Ending::OverLimit(Limit::Memory { bytes }) => format!(
            "the analysis was stopped at its memory limit of {} MB. The operator can raise `SPRAG_MAX_ANALYSIS_MB`",
            bytes >> 20
        ),
        ending => format!("Sprag's analysis crashed: its process {ending}. The operator can find the cause in the log"),
    })
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn reply<T: Serialize>(stream: &UnixStream, answer: Result<T, impl Into<ServerError>>) -> io::Result<()> {
    send(stream, &answer.map_err(Into::<ServerError>::into), &[])
}

fn say(stream: &UnixStream, answer: impl Serialize) -> io::Result<()> {
    reply(stream, Ok::<_, ServerError>(answer))
}

impl Session<'_> {
    /// Answers the requests of one connection, until it is closed or sends anything else.
    fn serve(&self, stream: &UnixStream) -> io::Result<()> {
        let Server { start, task, store, storage, executor, on_notice } = self.server;
        let executor = || executor.as_ref().ok_or_else(|| ServerError::NoSandbox("this job may not run code".into()));
        loop {
            let lengths = receive_lengths(stream)?;
            let _turn = lengths.iter().any(|length| *length > LARGE_PART).then(|| lock(&self.large_message));
            let (request, bytes) = receive_parts(stream, lengths)?;
            match request {
                Request::Start => send(stream, &Ok::<_, ServerError>(start), task),
                Request::Succeed => {
                    let _ = self.ended.set(Ended { output: Ok(bytes), is_copy_damaged: false });
                    say(stream, ())
                }
                Request::Fail { error, is_copy_damaged } => {
                    let error = match error {
                        Some(TaskError::Transient(cause)) => JobError::Transient(cause),
                        Some(TaskError::Permanent(cause)) => JobError::Permanent(cause),
                        None => JobError::Stopped,
                    };
                    let _ = self.ended.set(Ended { output: Err(error), is_copy_damaged });
                    say(stream, ())
                }
                Request::Notify(notice) => {
                    on_notice(notice);
                    say(stream, ())
                }
                Request::Query(query) => match storage.answer(*query) {
                    Ok(answer) => send(stream, &Ok::<_, ServerError>(()), &answer),
                    Err(error) => reply::<()>(stream, Err(error)),
                },
                Request::IsAwaitedWorkWaiting => {
                    say(stream, store.run(async |store| store.is_awaited_work_waiting().await).unwrap_or(false))
                }
                Request::Identity(program) => reply(stream, executor().map(|executor| executor.identity(&program))),
                Request::HasFreeCore => reply(stream, executor().map(Executor::has_free_core)),
                Request::Toolchain { request, call } => {
                    let provide = |cancellation: &_| Ok(executor()?.toolchain(&request, cancellation)?);
                    reply::<_>(stream, self.cancellable::<Result<_, ServerError>>(call, provide))
                }
                Request::CreateCheckout { commit, trust, checkout } => {
                    let check_out = || {
                        if lock(&self.checkouts).len() >= MAX_CHECKOUTS {
                            return Err(ServerError::NoSandbox("this job has too many checkouts".into()));
                        }
                        let workspace = executor()?.check_out(&self.snapshot(commit)?, trust)?;
                        let places = places_of(&*workspace);
                        lock(&self.checkouts).insert(checkout, Arc::new(workspace.into()));
                        Ok(places)
                    };
                    reply(stream, check_out())
                }
                Request::InCheckout(number, request) => {
                    let ends_connection = matches!(request, CheckoutRequest::Open(_));
                    self.serve_checkout(stream, number, request, &bytes)?;
                    if ends_connection {
                        return Ok(());
                    }
                    Ok(())
                }
                Request::Cancel(call) => {
                    self.cancellation_of(call).cancel();
                    say(stream, ())
                }
            }?;
        }
    }

    fn serve_checkout(
        &self,
        stream: &UnixStream,
        number: u64,
        request: CheckoutRequest,
        bytes: &[u8],
    ) -> io::Result<()> {
        let checkout =
            lock(&self.checkouts).get(&number).cloned().ok_or_else(|| io::Error::other("no such checkout"))?;
        let workspace = || checkout.read().unwrap_or_else(PoisonError::into_inner);
        let key = |digest| CacheKey { kind: "install", digest };
        match request {
            CheckoutRequest::Write(file) => reply(stream, workspace().write(&file, bytes)),
            CheckoutRequest::Remove(path) => reply(stream, workspace().remove(&path)),
            CheckoutRequest::Exists(path) => say(stream, workspace().exists(&path)),
            CheckoutRequest::Open(file) => {
                let opened = workspace().open(&file);
                match opened {
                    Ok(mut file) => say(stream, ()).and_then(|()| io::copy(&mut file, &mut &*stream).map(drop)),
                    Err(error) => reply::<()>(stream, Err(error)),
                }
            }
            CheckoutRequest::Files(folder) => {
                let mut files = workspace().files(&folder);
                // JSON cannot carry a name that is not UTF-8, and no tool's report has such a name.
                files.retain(|file| file.to_str().is_some());
                say(stream, files)
            }
            CheckoutRequest::HasProgram(program, environment) => {
                say(stream, workspace().has_program(&program, &environment))
            }
            CheckoutRequest::Run { command, call } => {
                reply(stream, self.cancellable(call, |cancellation| workspace().run(&command, cancellation)))
            }
            CheckoutRequest::Keep(digest, paths) => {
                workspace().keep(&key(digest), &paths);
                say(stream, ())
            }
            CheckoutRequest::Restore(digest) => say(stream, workspace().restore(&key(digest))),
            CheckoutRequest::CarryOver(digest, paths) => {
                workspace().carry_over(&key(digest), &paths);
                say(stream, ())
            }
            CheckoutRequest::MoveTo(commit) => {
                let mut workspace = checkout.write().unwrap_or_else(PoisonError::into_inner);
                let moved = self.snapshot(commit).and_then(|snapshot| Ok(workspace.move_to(&snapshot)?));
                reply(stream, moved.map(|()| places_of(&**workspace)))
            }
            CheckoutRequest::StartService { request, call } => {
                reply(stream, self.cancellable(call, |cancellation| workspace().start_service(&request, cancellation)))
            }
            CheckoutRequest::SaveServiceData => reply(stream, workspace().save_service_data()),
            CheckoutRequest::ResetServiceData => reply(stream, workspace().reset_service_data()),
            CheckoutRequest::Delete => {
                lock(&self.checkouts).remove(&number);
                drop(checkout);
                say(stream, ())
            }
        }
    }

    fn snapshot(&self, commit: CommitId) -> Result<Snapshot, ServerError> {
        Ok(Repository::open(&self.server.start.git_dir)?.snapshot(commit)?)
    }

    /// Returns the cancellation token of a request. It is created on first use, because a `Cancel` message may arrive
    /// before the request that it cancels.
    fn cancellation_of(&self, call: u64) -> Cancellation {
        lock(&self.calls).entry(call).or_insert_with(|| self.cancellation.child()).clone()
    }

    fn cancellable<T>(&self, call: u64, work: impl FnOnce(&Cancellation) -> T) -> T {
        let result = work(&self.cancellation_of(call));
        lock(&self.calls).remove(&call);
        result
    }
}

fn places_of(workspace: &dyn Workspace) -> CheckedOut {
    CheckedOut {
        root: workspace.root().into(),
        tool_folder: workspace.tool_folder().into(),
        home: workspace.home(),
        gaps: workspace.gaps().to_vec(),
    }
}

//! Accepts HTTP connections, bounds their number, and closes those of slow clients.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::Router;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{AbortHandle, Id, JoinSet};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use crate::config::server::Limits;

/// The time limit from receiving a request's headers to sending its response. The webhook route has its own, shorter
/// limits.
const LONGEST_REQUEST: Duration = Duration::from_secs(120);

/// Whether a connection is handling a request, and when it entered that state. At the connection limit, the smallest
/// value is closed first: the connection that has been idle longest, or else the oldest request.
#[derive(Clone)]
struct Activity(Arc<Mutex<(bool, Instant)>>);

impl Activity {
    fn get(&self) -> (bool, Instant) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn set(&self, is_in_request: bool) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = (is_in_request, Instant::now());
    }
}

/// Serves until `shutdown`, and then until the requests that have begun are answered.
pub(super) async fn serve(listener: TcpListener, routes: Router, limits: &Limits, shutdown: &CancellationToken) {
    let patience = Duration::from_secs(limits.max_client_seconds.get().into());
    let mut tasks = JoinSet::new();
    let mut open: HashMap<Id, (AbortHandle, Activity)> = HashMap::new();
    while let Some(accepted) = shutdown.run_until_cancelled(listener.accept()).await {
        while let Some(ended) = tasks.try_join_next_with_id() {
            open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
        }
        let Ok((stream, _)) = accepted else {
            // The process may be out of file descriptors, and an immediate retry would spin.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        // At the limit, close an existing connection. If the new one were refused instead, idle connections could lock
        // GitHub out.
        if open.len() >= limits.max_connections.get() as usize {
            let quietest = open.iter().min_by_key(|(_, (_, active))| active.get());
            if let Some((task, _)) = quietest.map(|(id, _)| *id).and_then(|id| open.remove(&id)) {
                task.abort();
            }
        }
        let active = Activity(Arc::new(Mutex::new((false, Instant::now()))));
        let task = tasks.spawn(serve_one(stream, routes.clone(), patience, active.clone(), shutdown.clone()));
        open.insert(task.id(), (task, active));
    }
    drop(listener);
    while tasks.join_next().await.is_some() {}
}

async fn serve_one(
    stream: TcpStream,
    routes: Router,
    patience: Duration,
    active: Activity,
    shutdown: CancellationToken,
) {
    let _ = stream.set_nodelay(true);
    let service = service_fn(move |request| {
        active.set(true);
        let (answer, active) = (timeout(LONGEST_REQUEST, routes.clone().oneshot(request)), active.clone());
        async move {
            let answer = answer.await.unwrap_or_else(|_| Ok(StatusCode::REQUEST_TIMEOUT.into_response()));
            active.set(false);
            answer
        }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(patience);
    let mut connection = std::pin::pin!(http.serve_connection(TokioIo::new(stream), service));
    if shutdown.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

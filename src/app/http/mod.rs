//! The HTTP server and its routes.

mod connections;
mod intake;
mod page;
mod setup;
mod signature;
mod status;
mod webhook;

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::{RawQuery, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use tokio::net::TcpListener;
use tokio::sync::{Notify, SetOnce};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use self::page::Page;
pub use self::setup::Setup;
pub use self::webhook::Webhook;
use super::Role;
use super::metrics::Metrics;
use crate::config::server::ServerSettings;
use crate::store::Store;

pub struct HttpState {
    pub store: Store,
    pub metrics: Arc<Metrics>,
    /// Present only if the server started without an App.
    pub setup: Option<Setup>,
    /// Set once there is an App, which closes the set-up page.
    pub working: SetOnce<Working>,
    /// Notified when a delivery could not be stored.
    pub delivery_rejected: Notify,
    started: Instant,
    /// When the database was last probed, and whether the write succeeded.
    last_ping: tokio::sync::Mutex<Option<(Instant, bool)>>,
}

pub struct Working {
    pub webhook: Webhook,
    pub lacks_sandbox: bool,
}

impl HttpState {
    pub fn new(store: Store, setup: Option<Setup>) -> Self {
        let metrics = Arc::new(Metrics::new());
        let started = Instant::now();
        Self {
            store,
            metrics,
            setup,
            working: SetOnce::new(),
            delivery_rejected: Notify::new(),
            started,
            last_ping: None.into(),
        }
    }

    /// The route is public, so concurrent requests share one probe of the database.
    async fn is_ready(&self) -> bool {
        let asked = Instant::now();
        let mut last = self.last_ping.lock().await;
        if let Some((_, is_ready)) = last.filter(|(ended, _)| *ended > asked) {
            return is_ready;
        }
        let is_ready = matches!(timeout(Duration::from_secs(3), self.store.ping()).await, Ok(Ok(())));
        *last = Some((Instant::now(), is_ready));
        is_ready
    }

    fn open_setup(&self) -> Option<&Setup> {
        self.setup.as_ref().filter(|_| !self.working.initialized())
    }
}

/// Serves HTTP until `shutdown`, then allows up to `drain_seconds` for requests in progress to finish.
pub async fn serve(
    listener: TcpListener,
    role: Role,
    http_state: Arc<HttpState>,
    shutdown: &CancellationToken,
    settings: &ServerSettings,
) {
    let mut routes =
        Router::new().route("/healthz", get("ok\n")).route("/readyz", get(readiness)).route("/metrics", get(metrics));
    if role == Role::Server {
        routes = routes
            .route("/", get(front_page))
            .route("/webhook", post(webhook::receive))
            .route("/setup", post(setup::confirm))
            .route("/created", get(setup::finish));
    }
    let routes = routes.with_state(http_state);
    let drain = Duration::from_secs(settings.drain_seconds);
    tokio::select! {
        () = connections::serve(listener, routes, &settings.limits, shutdown) => {}
        () = async { shutdown.cancelled().await; sleep(drain).await } => {}
    }
}

async fn front_page(State(http_state): State<Arc<HttpState>>, headers: HeaderMap, RawQuery(query): RawQuery) -> Page {
    match http_state.open_setup() {
        Some(setup) => setup.begin(&headers, query.as_deref().unwrap_or_default()),
        None => status::show(&http_state).await,
    }
}

async fn readiness(State(http_state): State<Arc<HttpState>>) -> impl IntoResponse {
    if http_state.is_ready().await {
        (StatusCode::OK, "ready\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "the database does not accept writes\n")
    }
}

async fn metrics(State(http_state): State<Arc<HttpState>>) -> impl IntoResponse {
    let format = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    ([(header::CONTENT_TYPE, format)], http_state.metrics.render(&http_state.store).await)
}

//! The routes.

mod intake;
mod page;
mod signature;
mod webhook;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use url::Url;

pub use self::webhook::Webhook;
use super::metrics::Metrics;
use crate::store::Store;

pub struct Site {
    pub store: Store,
    pub metrics: Arc<Metrics>,
    /// GitHub's web address.
    pub github: Url,
    /// `None` until an App is registered.
    pub webhook: Option<Webhook>,
    pub can_execute: bool,
}

/// Serves until `shutdown`, and for at most `drain` more to answer the requests that have begun.
pub async fn serve(listener: TcpListener, site: Site, shutdown: &CancellationToken, drain: Duration) {
    let routes = Router::new()
        .route("/", get(page::show))
        .route("/webhook", post(webhook::receive))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .with_state(Arc::new(site));
    let listener = listener.tap_io(|connection| _ = connection.set_nodelay(true));
    tokio::select! {
        _ = axum::serve(listener, routes).with_graceful_shutdown(shutdown.clone().cancelled_owned()) => {}
        () = async { shutdown.cancelled().await; sleep(drain).await } => {}
    }
}

async fn readiness(State(site): State<Arc<Site>>) -> impl IntoResponse {
    match timeout(Duration::from_secs(5), site.store.ping()).await {
        Ok(Ok(())) => (StatusCode::OK, "ready\n"),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "the database does not answer\n"),
    }
}

async fn metrics(State(site): State<Arc<Site>>) -> impl IntoResponse {
    let format = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    ([(header::CONTENT_TYPE, format)], site.metrics.render(&site.store).await)
}

//! Starts the server, and stops it.

use std::net::SocketAddr;
use std::os::unix::fs::DirBuilderExt;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::http::{self, Site, Webhook};
use super::metrics::Metrics;
use super::{App, upkeep, worker};
use crate::config::server::{ServerSettings, ServerSettingsError};
use crate::github::{GitHub, GitHubError};
use crate::sandbox::{self, Sandbox};
use crate::store::queue::{Queue, QueueOptions};
use crate::store::{Database, Lane, Store, StoreError};
use crate::workflow::history;

/// Jobs that talk to GitHub at once. They mostly wait, and GitHub allows a hundred open requests.
const EVENT_SLOTS: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error(transparent)]
    Settings(#[from] ServerSettingsError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    GitHub(#[from] GitHubError),
    #[error("could not listen on {address}: {cause}. Choose another address with SPRAG_LISTEN")]
    Listen { address: SocketAddr, cause: std::io::Error },
    #[error("could not watch for signals: {0}")]
    Signals(std::io::Error),
}

/// Serves until SIGTERM or Ctrl-C, then drains.
pub async fn serve(settings: ServerSettings, mut sandbox: sandbox::Settings) -> Result<(), ServeError> {
    let report_limits = history::Limits {
        report_mb: sandbox.limits.report >> 20,
        archive_mb: settings.limits.max_archive_mb.get().into(),
        archive_entries: settings.limits.max_archive_entries.get().into(),
    };
    let shutdown = on_signal().map_err(ServeError::Signals)?;
    let (credentials, data_dir) = (settings.credentials.load()?, settings.data_dir()?);
    let private = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&data_dir);
    private.map_err(|cause| StoreError::Folder { folder: data_dir.clone(), cause })?;
    let database = settings.database_url()?.map_or_else(|| Database::Sqlite(data_dir.clone()), Database::Postgres);
    let (store, metrics) = (Store::open(database).await?, Arc::new(Metrics::new()));
    let grants = settings.grants()?;
    sandbox.hidden.extend(settings.secret_files().chain([&data_dir]).flat_map(std::path::absolute));
    sandbox.secrets.extend(credentials.iter().flat_map(|app| [app.private_key.clone(), app.webhook_secret.clone()]));
    sandbox.secrets.extend(settings.database_url()?);
    let sandbox = Sandbox::new(sandbox).map_err(|cause| cause.to_string());
    let drain = Duration::from_secs(settings.drain_seconds);
    let mut site = Site {
        store: store.clone(),
        metrics: metrics.clone(),
        github: GitHub::web_url(&settings.github_api_url),
        webhook: None,
        can_execute: sandbox.is_ok(),
    };
    if let Err(cause) = &sandbox {
        tracing::warn!("no tests will be run: {cause}");
    }

    let Some(credentials) = credentials else {
        let (listener, address) = listen(settings.listen).await?;
        tracing::warn!(
            "no GitHub App is registered yet. Open http://{address}/ for the steps, then start Sprag again with \
             SPRAG_APP_ID, SPRAG_PRIVATE_KEY_PATH and SPRAG_WEBHOOK_SECRET"
        );
        http::serve(listener, site, &shutdown, drain).await;
        return Ok(());
    };

    let (api, pace) = (settings.github_api_url.clone(), settings.limits.max_writes_per_minute);
    let github = GitHub::new(api, credentials.app_id, &credentials.private_key, pace)?;
    let slots =
        [(Lane::Events, EVENT_SLOTS), (Lane::Analysis, settings.analysts()), (Lane::Execution, settings.workers())];
    let lease = Duration::from_secs(settings.lease_seconds);
    let queue = Queue::open(&store, QueueOptions { slots: slots.into(), lease, drain }).await?;
    site.webhook = Some(Webhook::new(credentials.webhook_secret, settings.limits.max_webhook_mb, &store));
    let (listener, _) = listen(settings.listen).await?;
    let repositories_dir = data_dir.join("repositories");
    let app = Arc::new(App { settings, repositories_dir, report_limits, grants, store, github, sandbox, metrics });
    tokio::join!(
        http::serve(listener, site, &shutdown, drain),
        queue.run(worker::handler(app.clone()), shutdown.clone()),
        shutdown.run_until_cancelled(upkeep::redeliver_forever(&app)),
        shutdown.run_until_cancelled(upkeep::tidy_forever(&app)),
    );
    tracing::info!("stopped");
    Ok(())
}

async fn listen(address: SocketAddr) -> Result<(TcpListener, SocketAddr), ServeError> {
    let refused = |cause| ServeError::Listen { address, cause };
    let listener = TcpListener::bind(address).await.map_err(refused)?;
    let address = listener.local_addr().map_err(refused)?;
    tracing::info!("listening on http://{address}");
    Ok((listener, address))
}

fn on_signal() -> std::io::Result<CancellationToken> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let shutdown = CancellationToken::new();
    let begin = shutdown.clone();
    tokio::spawn(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("draining");
        begin.cancel();
    });
    Ok(shutdown)
}

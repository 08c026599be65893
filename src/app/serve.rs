//! Starts the server, and stops it.

use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::fs::DirBuilderExt;
use std::sync::Arc;
use std::time::Duration;

use futures::future::OptionFuture;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::http::{self, HttpState, Setup, Webhook, Working};
use super::{App, connect, database, isolated_sandbox_settings, upkeep, worker};
use crate::config::server::{Credentials, ServerSettings, ServerSettingsError};
use crate::github::GitHubError;
use crate::sandbox::{self, Sandbox};
use crate::store::queue::{Queue, QueueOptions};
use crate::store::{Lane, Store, StoreError};
use crate::workflow::history;

const USUAL_ADDRESS: (Ipv4Addr, u16) = (Ipv4Addr::LOCALHOST, 3000);
/// How often to look for stored credentials. Another process on the same data folder may serve the set-up page.
const CREDENTIALS_POLL_INTERVAL: Duration = Duration::from_millis(250);
/// How many event jobs run at once. They mostly wait, and GitHub allows a hundred concurrent requests.
const EVENT_SLOTS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Receives webhooks and, unless its settings say otherwise, does jobs.
    Server,
    /// Only does jobs.
    Worker,
}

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

/// Runs until SIGTERM or Ctrl-C, then shuts down gracefully: running jobs get a limited time to finish.
pub async fn serve(role: Role, settings: ServerSettings, sandbox: sandbox::Settings) -> Result<(), ServeError> {
    let shutdown = on_signal().map_err(ServeError::Signals)?;
    let credentials = settings.credentials()?;
    let data_dir = settings.data_dir()?;
    // Validate the sandbox settings now, so that a mistake appears before GitHub has created the App.
    settings.grants()?;
    let private = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&data_dir);
    private.map_err(|cause| StoreError::Folder { folder: data_dir, cause })?;
    let setup = (role == Role::Server && credentials.is_none()).then(|| Setup::new(&settings));
    let http_state = Arc::new(HttpState::new(Store::open(database(&settings)?).await?, setup));
    let start = async |credentials| Process::start(role, &settings, &sandbox, &http_state, credentials).await;
    let started = OptionFuture::from(credentials.map(&start)).await.transpose()?;

    let address = settings.listen.or((role == Role::Server).then(|| USUAL_ADDRESS.into()));
    let listener = OptionFuture::from(address.map(|address| listen(address, &http_state))).await.transpose()?;
    let routes = async {
        OptionFuture::from(
            listener.map(|listener| http::serve(listener, role, http_state.clone(), &shutdown, &settings)),
        )
        .await;
        Ok::<(), ServeError>(())
    };
    let work = async {
        let process = match started {
            Some(process) => process,
            None => match shutdown.run_until_cancelled(wait_for_an_app(role, &settings)).await {
                Some(credentials) => start(credentials?).await?,
                None => return Ok(()),
            },
        };
        process.run(&http_state, &shutdown).await;
        Ok(())
    };
    tokio::try_join!(routes, work)?;
    tracing::info!("stopped");
    Ok(())
}

async fn wait_for_an_app(role: Role, settings: &ServerSettings) -> Result<Credentials, ServerSettingsError> {
    let stored = settings.stored_app()?;
    if role == Role::Worker {
        tracing::warn!(
            "there is no GitHub App yet. Set SPRAG_APP_ID, SPRAG_PRIVATE_KEY_PATH and SPRAG_WEBHOOK_SECRET, or \
             use the set-up page of `sprag serve`. Waiting for it to write {}",
            stored.path.display()
        );
    }
    loop {
        if let Some(credentials) = stored.read()? {
            return Ok(credentials);
        }
        tokio::time::sleep(CREDENTIALS_POLL_INTERVAL).await;
    }
}

/// A server or worker process that has the App's credentials.
struct Process {
    role: Role,
    app: Arc<App>,
    /// `None` if this process only receives webhooks.
    queue: Option<Queue>,
}

impl Process {
    async fn start(
        role: Role,
        settings: &ServerSettings,
        sandbox: &sandbox::Settings,
        http_state: &HttpState,
        credentials: Credentials,
    ) -> Result<Self, ServeError> {
        let app = Arc::new(App {
            settings: settings.clone(),
            repositories_dir: settings.data_dir()?.join("repositories"),
            report_limits: history::Limits {
                report_mb: sandbox.limits.report >> 20,
                archive_mb: settings.limits.max_archive_mb.get().into(),
                archive_entries: settings.limits.max_archive_entries.get().into(),
            },
            grants: settings.grants()?,
            store: http_state.store.clone(),
            github: connect(settings, &credentials)?,
            sandbox: Sandbox::new(isolated_sandbox_settings(sandbox.clone(), settings, Some(&credentials))?)
                .map_err(|cause| cause.to_string()),
            metrics: http_state.metrics.clone(),
            event_shares: Default::default(),
        });
        let does_jobs = role == Role::Worker || !settings.receive_only;
        let queue = OptionFuture::from(does_jobs.then(|| Queue::open(&app.store, queue_options(settings))));
        let queue = queue.await.transpose()?;
        let obstacle = app.sandbox.as_ref().err().filter(|_| does_jobs);
        if let Some(cause) = obstacle {
            tracing::warn!("no tests will be run: {cause}");
        }
        let webhook = Webhook::new(credentials.webhook_secret, settings.limits.max_webhook_mb, &app.store);
        let _ = http_state.working.set(Working { webhook, lacks_sandbox: obstacle.is_some() });
        tracing::info!(app = credentials.app_id, "started as a {}", format!("{role:?}").to_lowercase());
        Ok(Self { role, app, queue })
    }

    async fn run(self, http_state: &HttpState, shutdown: &CancellationToken) {
        let Self { role, app, queue } = self;
        let redelivery = (role == Role::Server).then(|| upkeep::redeliver_forever(&app, &http_state.delivery_rejected));
        tokio::join!(
            OptionFuture::from(queue.map(|queue| queue.run(worker::handler(app.clone()), shutdown.clone()))),
            shutdown.run_until_cancelled(OptionFuture::from(redelivery)),
            shutdown.run_until_cancelled(upkeep::tidy_forever(&app)),
        );
    }
}

fn queue_options(settings: &ServerSettings) -> QueueOptions {
    QueueOptions {
        slots: vec![
            (Lane::Events, EVENT_SLOTS),
            (Lane::Analysis, settings.analysis_slots()),
            (Lane::Execution, settings.workers()),
        ],
        lease: Duration::from_secs(settings.lease_seconds),
        drain: Duration::from_secs(settings.drain_seconds),
    }
}

async fn listen(address: SocketAddr, http_state: &HttpState) -> Result<TcpListener, ServeError> {
    let refused = |cause| ServeError::Listen { address, cause };
    let listener = TcpListener::bind(address).await.map_err(refused)?;
    let address = listener.local_addr().map_err(refused)?;
    if let Some(setup) = &http_state.setup {
        tracing::warn!(
            "there is no GitHub App yet. To create one, open {} (to use one that you have, set SPRAG_APP_ID, \
             SPRAG_PRIVATE_KEY_PATH and SPRAG_WEBHOOK_SECRET)",
            setup.link(address)
        );
    }
    tracing::info!("listening on http://{address}");
    Ok(listener)
}

fn on_signal() -> std::io::Result<CancellationToken> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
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

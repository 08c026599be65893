//! What each process does now and then, unasked.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::time::sleep;

use super::jobs::JobError;
use super::{App, events};
use crate::github::Mirror;
use crate::sandbox;
use crate::store::RepoKey;

/// How long Enterprise Server can redeliver; github.com keeps three days.
const REDELIVERY_WINDOW: SignedDuration = SignedDuration::from_hours(7 * 24);
const REDELIVERY_PERIOD: Duration = Duration::from_secs(120);
/// Each look goes back a little beyond the last, since GitHub lists a delivery late and its clock is another.
const OVERLAP: SignedDuration = SignedDuration::from_mins(10);
const TIDY_PERIOD: Duration = Duration::from_secs(60);

/// Asks GitHub for the webhooks that failed, as they do while Sprag is away.
pub async fn redeliver_forever(app: &App) {
    loop {
        match redeliver(app).await {
            Ok(()) => sleep(REDELIVERY_PERIOD).await,
            Err(error) => {
                tracing::warn!(%error, "could not look for missed deliveries");
                sleep(REDELIVERY_PERIOD / 8).await;
            }
        }
    }
}

async fn redeliver(app: &App) -> Result<(), JobError> {
    let began = Timestamp::now();
    let last = app.store.deliveries_checked_at().await?;
    let since = last.map_or(Timestamp::MIN, |last| last - OVERLAP).max(began - REDELIVERY_WINDOW);
    for missed in app.github.failed_deliveries(since).await? {
        if events::is_known(&missed.event) && !app.store.has_delivery(&missed.guid).await? {
            tracing::info!(delivery = missed.guid, "asking for a missed delivery");
            match app.github.redeliver(&missed).await {
                Err(error) if error.is_refusal() => tracing::warn!(delivery = missed.guid, %error, "it is lost"),
                asked => asked?,
            }
        }
    }
    Ok(app.store.set_deliveries_checked_at(began).await?)
}

pub async fn tidy_forever(app: &App) {
    loop {
        if let Err(error) = tidy(app).await {
            tracing::warn!(%error, "could not tidy up");
        }
        sleep(TIDY_PERIOD).await;
    }
}

async fn tidy(app: &App) -> Result<(), JobError> {
    app.store.prune_deliveries(2 * REDELIVERY_WINDOW.unsigned_abs()).await?;
    app.store.prune_reviews().await?;
    delete_forgotten_folders(app).await.map(drop)
}

/// Each machine does this for its own disk. False if a folder had to stay because a job has yet to stop.
pub async fn delete_forgotten_folders(app: &App) -> Result<bool, JobError> {
    let mut are_all_gone = true;
    for entry in std::fs::read_dir(&app.repositories_dir).into_iter().flatten().flatten() {
        let folder = entry.path();
        if app.store.knows_repository(&RepoKey::new(entry.file_name().display())).await? {
            continue;
        }
        if Mirror::is_in_use(&folder) {
            are_all_gone = false;
            continue;
        }
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || sandbox::remove_tree(&folder)).await {
            tracing::warn!(%error, repository = ?entry.file_name(), "could not delete a removed repository's files");
        }
    }
    Ok(are_all_gone)
}

//! Periodic maintenance, which every process does.

mod redelivery;

use std::time::Duration;

use tokio::time::sleep;

pub use self::redelivery::redeliver_forever;
use super::App;
use super::disk::{self, RESERVE, delete_forgotten_folders};
use super::jobs::{CheckInstallation, Dashboard, Job};
use crate::store::{JobChange, StoreError, free_bytes};

const PERIOD: Duration = Duration::from_secs(60);
/// Measuring folders and history takes seconds, so it is done only once in this many rounds, or when the disk is low.
const ROUNDS_BETWEEN_MEASURING: u64 = 15;
const ROUNDS_A_DAY: u64 = 24 * 60;
/// The maintenance round in which the daily check runs. It is not the first round, when the process is busy catching up
/// with missed work.
const ROUND_OF_DAILY_CHECK: u64 = 30;

pub async fn tidy_forever(app: &App) {
    for round in 0.. {
        let measures = round % ROUNDS_BETWEEN_MEASURING == 0;
        // Free the disk first, since a database on a full disk cannot even delete rows.
        if measures || free_bytes(&app.repositories_dir).is_some_and(|free| free < RESERVE) {
            disk::prune(app).await;
        }
        if let Err(error) = tidy_records(app, measures).await {
            tracing::warn!(%error, "could not prune old records");
        }
        if round % ROUNDS_A_DAY == ROUND_OF_DAILY_CHECK
            && let Err(error) = check_installations(app).await
        {
            tracing::warn!(%error, "could not check the installations");
        }
        sleep(PERIOD).await;
    }
}

/// GitHub sends no webhook when a repository is transferred away, and any other webhook may be lost.
async fn check_installations(app: &App) -> Result<(), StoreError> {
    for installation in app.store.installations().await? {
        let check = CheckInstallation { installation, added: Vec::new(), expects_removal: false };
        app.store.change_job(JobChange::Enqueue(check.queued())).await?;
    }
    Ok(())
}

async fn tidy_records(app: &App, measures: bool) -> Result<(), StoreError> {
    let limits = &app.settings.limits;
    app.store.prune_deliveries(2 * redelivery::WINDOW.unsigned_abs()).await?;
    app.store.prune_reviews().await?;
    app.store.prune_removed(limits.keep_after_removal()).await?;
    if measures {
        let age = Duration::from_hours(24 * u64::from(limits.max_history_days.get()));
        app.store.prune_history(age, limits.max_history_runs.get()).await?;
    }
    Dashboard::refresh_all_due(&app.store).await?;
    delete_forgotten_folders(app).await.map(drop)
}

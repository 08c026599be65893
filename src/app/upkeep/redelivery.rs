//! Asks GitHub to redeliver webhooks that failed while Sprag or its database was down, and those that were lost by
//! restoring a backup.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::app::run::JobError;
use crate::app::{App, events};

/// How far back GitHub Enterprise Server can redeliver a webhook. On github.com it is three days.
pub const WINDOW: SignedDuration = SignedDuration::from_hours(7 * 24);
const CHECK_INTERVAL: Duration = Duration::from_secs(120);
const RETRY_DELAY: Duration = Duration::from_secs(15);
/// Each check overlaps the previous one, since GitHub lists deliveries late and its clock may differ.
const OVERLAP: SignedDuration = SignedDuration::from_mins(10);
const PING_INTERVAL: Duration = Duration::from_secs(3);

/// `delivery_rejected` is notified when this process could not store a delivery.
pub async fn redeliver_forever(app: &App, delivery_rejected: &Notify) {
    // Restoring a backup requires stopping all processes, so only the first successful check can follow a restore.
    let mut may_be_restored = true;
    loop {
        // Wait, since a redelivery would be rejected again right now.
        while app.store.ping().await.is_err() {
            sleep(PING_INTERVAL).await;
        }
        let outcome = redeliver(app, may_be_restored).await;
        may_be_restored &= outcome.is_err();
        let pause = match outcome {
            Ok(()) => CHECK_INTERVAL,
            Err(JobError::Wait(wait)) => wait,
            Err(error) => {
                tracing::warn!(%error, "could not look for missed deliveries");
                RETRY_DELAY
            }
        };
        if timeout(pause, delivery_rejected.notified()).await.is_ok() {
            sleep(PING_INTERVAL).await;
        }
    }
}

async fn redeliver(app: &App, may_be_restored: bool) -> Result<(), JobError> {
    let began = Timestamp::now();
    let last = app.store.deliveries_checked_at().await?;
    let since = last.map_or(Timestamp::MIN, |last| last - OVERLAP).max(began - WINDOW);
    // A new database has lost nothing: earlier deliveries belonged to a previous installation of Sprag.
    let may_have_lost_some = may_be_restored && last.is_some();
    for delivery in app.github.deliveries_since(since).await? {
        let attempt = &delivery.latest;
        if events::is_wanted(&attempt.event, attempt.action.as_deref().unwrap_or_default())
            && (!delivery.has_arrived || may_have_lost_some)
            && !app.store.has_delivery(&attempt.guid).await?
        {
            tracing::info!(delivery = attempt.guid, "asking for a missed delivery");
            match app.github.redeliver(attempt).await {
                Err(error) if error.is_refusal() => tracing::warn!(delivery = attempt.guid, %error, "it is lost"),
                result => result?,
            }
        }
    }
    Ok(app.store.set_deliveries_checked_at(began).await?)
}

//! Asks GitHub for the webhooks that failed, as they do while Sprag or its database is away.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::app::jobs::JobError;
use crate::app::{App, events};

/// How long Enterprise Server can redeliver; github.com keeps three days.
pub const WINDOW: SignedDuration = SignedDuration::from_hours(7 * 24);
const PERIOD: Duration = Duration::from_secs(120);
const AFTER_FAILURE: Duration = Duration::from_secs(15);
/// Each look goes back a little beyond the last, since GitHub lists a delivery late and its clock is another.
const OVERLAP: SignedDuration = SignedDuration::from_mins(10);
const BETWEEN_PINGS: Duration = Duration::from_secs(3);

/// `turned_away` tells of a delivery that this process could not store.
pub async fn redeliver_forever(app: &App, turned_away: &Notify) {
    loop {
        // What is asked for now would only be turned away again.
        while app.store.ping().await.is_err() {
            sleep(BETWEEN_PINGS).await;
        }
        let looked =
            redeliver(app).await.inspect_err(|error| tracing::warn!(%error, "could not look for missed deliveries"));
        if timeout(if looked.is_ok() { PERIOD } else { AFTER_FAILURE }, turned_away.notified()).await.is_ok() {
            sleep(BETWEEN_PINGS).await;
        }
    }
}

async fn redeliver(app: &App) -> Result<(), JobError> {
    let began = Timestamp::now();
    let last = app.store.deliveries_checked_at().await?;
    let since = last.map_or(Timestamp::MIN, |last| last - OVERLAP).max(began - WINDOW);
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

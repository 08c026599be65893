//! GitHub's log of the App's webhook deliveries. GitHub never retries a failed one by itself.

use std::collections::HashMap;

use http::Method;
use jiff::Timestamp;
use serde::Deserialize;

use super::auth::Identity;
use super::retry::Repeat;
use super::transport::Call;
use super::{GitHub, GitHubError};

/// A delivery with this many recent failures is not requested again until they are older.
const MAX_TRIES: usize = 5;

#[derive(Clone, Debug, Deserialize)]
pub struct Attempt {
    id: u64,
    /// The same in all attempts at one delivery.
    pub guid: String,
    pub event: String,
    pub action: Option<String>,
    /// 0 if there was no answer.
    pub status_code: u16,
    delivered_at: Timestamp,
}

/// The outcome of one webhook, over all of its attempts.
pub struct Delivery {
    pub latest: Attempt,
    /// Some attempt was answered with success.
    pub has_arrived: bool,
    failures: usize,
    is_refused: bool,
}

impl GitHub {
    /// The deliveries since that time that are worth redelivering, oldest first.
    pub async fn deliveries_since(&self, since: Timestamp) -> Result<Vec<Delivery>, GitHubError> {
        // Each delivery is stored with the list position of its oldest attempt. GitHub lists attempts newest first.
        let mut deliveries: HashMap<String, (usize, Delivery)> = HashMap::new();
        let mut place = 0;
        let take = |page: Vec<Attempt>| {
            let wants_more = page.last().is_some_and(|oldest| oldest.delivered_at >= since);
            for attempt in page.into_iter().filter(|attempt| attempt.delivered_at >= since) {
                let guid = attempt.guid.clone();
                let status = attempt.status_code;
                let new = Delivery { latest: attempt, has_arrived: false, failures: 0, is_refused: false };
                let (oldest, delivery) = deliveries.entry(guid).or_insert((place, new));
                place += 1;
                *oldest = place;
                match status {
                    200..=299 => delivery.has_arrived = true,
                    // A delivery that Sprag refused as unreadable or too large would be refused again.
                    400 | 413 => delivery.is_refused = true,
                    // Sprag answers 503 when it is temporarily unavailable, so that does not count as a failure of the
                    // delivery.
                    503 => {}
                    _ => delivery.failures += 1,
                }
            }
            wants_more
        };
        self.pages(Call::new(Identity::Deliveries, Method::GET, "/app/hook/deliveries".into()), take).await?;
        let mut deliveries: Vec<_> = deliveries.into_values().collect();
        deliveries.retain(|(_, delivery)| !delivery.is_refused && delivery.failures < MAX_TRIES);
        deliveries.sort_by_key(|(oldest, _)| std::cmp::Reverse(*oldest));
        Ok(deliveries.into_iter().map(|(_, delivery)| delivery).collect())
    }

    pub async fn latest_delivery(&self) -> Result<Option<Attempt>, GitHubError> {
        let call = Call::new(Identity::App, Method::GET, "/app/hook/deliveries".into()).query("per_page", 1);
        Ok(self.json::<Vec<Attempt>>(call).await?.into_iter().next())
    }

    pub async fn redeliver(&self, attempt: &Attempt) -> Result<(), GitHubError> {
        let call =
            Call::new(Identity::Deliveries, Method::POST, format!("/app/hook/deliveries/{}/attempts", attempt.id));
        self.send(call.repeat(Repeat::Safe)).await
    }
}

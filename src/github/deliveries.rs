//! GitHub's record of the App's webhooks. It never sends a failed one again unasked.

use std::collections::HashMap;

use http::Method;
use jiff::Timestamp;
use serde::Deserialize;

use super::auth::Identity;
use super::retry::Repeat;
use super::transport::Call;
use super::{GitHub, GitHubError};

/// A delivery that has failed this often lately is left alone until those failures have aged.
const MOST_TRIES: usize = 5;

#[derive(Clone, Debug, Deserialize)]
pub struct Attempt {
    id: u64,
    /// The same in all attempts at one delivery.
    pub guid: String,
    pub event: String,
    /// 0 if there was no answer.
    pub status_code: u16,
    delivered_at: Timestamp,
}

impl GitHub {
    /// The latest attempt at each delivery that has only failed since then, oldest first.
    pub async fn failed_deliveries(&self, since: Timestamp) -> Result<Vec<Attempt>, GitHubError> {
        // How often each has failed; `None` once it has arrived. Pages come newest first.
        let mut failures: HashMap<String, Option<usize>> = HashMap::new();
        let mut latest = Vec::new();
        let take = |page: Vec<Attempt>| {
            let wants_more = page.last().is_some_and(|oldest| oldest.delivered_at >= since);
            for attempt in page.into_iter().filter(|attempt| attempt.delivered_at >= since) {
                let is_latest = !failures.contains_key(&attempt.guid);
                let count = failures.entry(attempt.guid.clone()).or_insert(Some(0));
                // What Sprag refused as unreadable or too large, it would refuse again.
                *count = count.filter(|_| !matches!(attempt.status_code, 200..=299 | 400 | 413));
                // 503 is Sprag's own "not now", which says nothing against the delivery.
                *count = count.map(|count| count + usize::from(attempt.status_code != 503));
                if count.is_some() && is_latest {
                    latest.push(attempt);
                }
            }
            wants_more
        };
        self.pages(Call::new(Identity::App, Method::GET, "/app/hook/deliveries".into()), take).await?;
        latest.retain(|attempt| failures[&attempt.guid].is_some_and(|count| count < MOST_TRIES));
        latest.reverse();
        Ok(latest)
    }

    pub async fn latest_delivery(&self) -> Result<Option<Attempt>, GitHubError> {
        let call = Call::new(Identity::App, Method::GET, "/app/hook/deliveries".into()).query("per_page", 1);
        Ok(self.json::<Vec<Attempt>>(call).await?.into_iter().next())
    }

    pub async fn redeliver(&self, attempt: &Attempt) -> Result<(), GitHubError> {
        let call = Call::new(Identity::App, Method::POST, format!("/app/hook/deliveries/{}/attempts", attempt.id));
        self.send(call.repeat(Repeat::Safe)).await
    }
}

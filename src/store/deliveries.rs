//! The webhooks that have been received.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::database::{millis, now, over_json_list};
use super::jobs::enqueue;
use super::{NewJob, Store, StoreError};

/// A webhook, and the job that it asks for.
pub struct Delivery {
    pub id: String,
    /// A delivery without a job is stored too, or it would look as if a restore had lost it.
    pub job: Option<NewJob>,
}

impl Store {
    /// Stores deliveries and their jobs in one durable write. Returns whether each is new; repeated ones have no
    /// effect.
    pub async fn record_deliveries(&self, deliveries: &[Delivery]) -> Result<Vec<bool>, StoreError> {
        let mut transaction = self.pool.begin().await?;
        let insert = sqlx::query_scalar(over_json_list!(
            transaction,
            "INSERT INTO deliveries (id, received_at) SELECT value->>0, $2",
            "WHERE TRUE ORDER BY 1 ON CONFLICT DO NOTHING RETURNING id"
        ));
        let ids: Value = deliveries.iter().map(|delivery| json!([delivery.id])).collect();
        let new: Vec<String> = insert.bind(ids.to_string()).bind(now()).fetch_all(&mut *transaction).await?;
        let mut new: HashSet<String> = new.into_iter().collect();
        let are_new: Vec<bool> = deliveries.iter().map(|delivery| new.remove(&delivery.id)).collect();
        let jobs: Vec<_> = deliveries
            .iter()
            .zip(&are_new)
            .filter(|(_, is_new)| **is_new)
            .filter_map(|(at, _)| at.job.as_ref())
            .collect();
        enqueue(&mut transaction, jobs).await?;
        transaction.commit().await?;
        self.job_due.notify_one();
        Ok(are_new)
    }

    pub async fn has_delivery(&self, id: &str) -> Result<bool, StoreError> {
        Ok(sqlx::query("SELECT id FROM deliveries WHERE id = $1").bind(id).fetch_optional(&self.pool).await?.is_some())
    }

    /// When any process last looked for missed deliveries.
    pub async fn deliveries_checked_at(&self) -> Result<Option<Timestamp>, StoreError> {
        let at = sqlx::query_scalar("SELECT checked_at FROM delivery_checks").fetch_optional(&self.pool).await?;
        Ok(at.and_then(|at| Timestamp::from_millisecond(at).ok()))
    }

    pub async fn set_deliveries_checked_at(&self, at: Timestamp) -> Result<(), StoreError> {
        let upsert = "INSERT INTO delivery_checks VALUES (1, $1) ON CONFLICT (id) DO UPDATE SET checked_at = $1";
        sqlx::query(upsert).bind(at.as_millisecond()).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn prune_deliveries(&self, older_than: Duration) -> Result<(), StoreError> {
        let delete = sqlx::query("DELETE FROM deliveries WHERE received_at <= $1");
        delete.bind(now() - millis(older_than)).execute(&self.pool).await?;
        Ok(())
    }
}

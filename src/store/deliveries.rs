//! The webhooks that have been received.

use std::time::Duration;

use jiff::Timestamp;

use super::database::{millis, now};
use super::jobs::enqueue;
use super::{NewJob, Store, StoreError};

/// A webhook, and the job that it asks for.
pub struct Delivery {
    pub id: String,
    pub job: NewJob,
}

impl Store {
    /// Stores deliveries with their jobs in one durable write. Tells of each whether it is new; others do nothing.
    pub async fn record_deliveries(&self, deliveries: &[Delivery]) -> Result<Vec<bool>, StoreError> {
        let mut transaction = self.pool.begin().await?;
        let mut are_new = Vec::with_capacity(deliveries.len());
        for delivery in deliveries {
            let insert = sqlx::query("INSERT INTO deliveries (id, received_at) VALUES ($1, $2) ON CONFLICT DO NOTHING");
            let is_new = insert.bind(&delivery.id).bind(now()).execute(&mut *transaction).await?.rows_affected() == 1;
            if is_new {
                enqueue(&mut transaction, &delivery.job).await?;
            }
            are_new.push(is_new);
        }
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

//! Hands due jobs to apalis, in a fair order, and replaces tickets that were lost.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::{Duration, Instant};

use sqlx::AnyConnection;

use super::backend::Ticket;
use super::{HEARTBEAT, Queue};
use crate::store::database::{millis, now};
use crate::store::jobs::unique_id;
use crate::store::{Lane, StoreError, Urgency};

const BATCH: i64 = 200;
/// How long to pause for each dispatched job. During a flood of webhooks this gives priority to storing deliveries,
/// which GitHub is waiting for. It does not limit throughput, since jobs finish more slowly than this.
const PAUSE_A_JOB: Duration = Duration::from_micros(500);
const LAST_TURN: i64 = (1 << 29) - 1;

impl Queue {
    pub(super) async fn dispatch_forever(&self, wake: impl Fn(Lane)) {
        let mut swept = Instant::now();
        loop {
            if swept.elapsed() > self.options.lease / 2 {
                swept = Instant::now();
                if let Err(error) = self.sweep().await {
                    tracing::warn!(%error, "could not look for lost jobs");
                }
            }
            match self.dispatch(&wake).await {
                Ok(0) => drop(tokio::time::timeout(HEARTBEAT, self.store.job_due.notified()).await),
                Ok(count) => tokio::time::sleep(PAUSE_A_JOB * count as u32).await,
                Err(error) => {
                    tracing::warn!(%error, "could not dispatch jobs");
                    tokio::time::sleep(HEARTBEAT).await;
                }
            }
        }
    }

    async fn dispatch(&self, wake: impl Fn(Lane)) -> Result<usize, StoreError> {
        let due = sqlx::query_as(
            "SELECT ticket, lane, urgency, installation FROM jobs WHERE dispatched_at = 0 AND due_at <= $1
             ORDER BY due_at LIMIT $2",
        );
        let due: Vec<(String, String, i64, i64)> = due.bind(now()).bind(BATCH).fetch_all(&self.store.pool).await?;
        let found = due.len();
        if found == 0 {
            return Ok(0);
        }

        let mut turns = HashMap::new();
        let mut connection = self.store.pool.acquire().await?;
        for (_, lane, urgency, installation) in &due {
            if let Entry::Vacant(unknown) = turns.entry((lane, urgency, installation)) {
                unknown.insert(next_turn(&mut connection, lane, *urgency, *installation).await?);
            }
        }
        drop(connection);

        let mut tickets: HashMap<&str, Vec<Ticket>> = HashMap::new();
        let mut transaction = self.store.pool.begin().await?;
        for (id, lane, urgency, installation) in &due {
            let turn = turns.entry((lane, urgency, installation)).or_default();
            // `+ 0` makes PostgreSQL look the job up by its ticket, instead of scanning all undispatched jobs.
            let mark = "UPDATE jobs SET dispatched_at = $2, turn = $3 WHERE ticket = $1 AND dispatched_at + 0 = 0";
            let mark = sqlx::query(mark).bind(id).bind(now()).bind(*turn);
            if mark.execute(&mut *transaction).await?.rows_affected() == 1 {
                tickets.entry(lane).or_default().push(Ticket { id: id.clone(), priority: priority(*urgency, *turn) });
                *turn += 1;
            }
        }
        transaction.commit().await?;

        for lane in Lane::ALL {
            if let Some(tickets) = tickets.remove(lane.name()) {
                self.backend.push(lane, tickets).await?;
                wake(lane);
            }
        }
        Ok(found)
    }

    async fn sweep(&self) -> Result<(), StoreError> {
        for lane in Lane::ALL {
            for urgency in [Urgency::Awaited, Urgency::Background] {
                while self.replace_lost_tickets(lane, urgency).await? > 0 {}
            }
        }
        self.backend.prune().await
    }

    /// Finds jobs that no worker holds and that apalis will not deliver, as after a crash while dispatching. It checks
    /// only the front of the queue, which every lost job reaches in time, so its cost does not grow with the queue.
    async fn replace_lost_tickets(&self, lane: Lane, urgency: Urgency) -> Result<u64, StoreError> {
        let idle = sqlx::query_scalar(
            "SELECT ticket FROM jobs WHERE lane = $1 AND urgency = $2 AND turn >= 0 AND dispatched_at + 0 < $3
             AND held_until < $4 ORDER BY turn LIMIT $5",
        );
        let idle = idle.bind(lane.name()).bind(urgency as i64).bind(now() - millis(self.options.lease / 4));
        let idle: Vec<String> = idle.bind(now()).bind(BATCH).fetch_all(&self.store.pool).await?;
        if idle.is_empty() {
            return Ok(0);
        }
        let live = self.backend.live_among(lane, &idle).await?;
        let mut replaced = 0;
        for lost in idle.iter().filter(|ticket| !live.contains(*ticket)) {
            let reset =
                "UPDATE jobs SET ticket = $2, dispatched_at = 0, turn = -1 WHERE ticket = $1 AND held_until < $3";
            let reset = sqlx::query(reset).bind(lost).bind(unique_id()).bind(now());
            replaced += reset.execute(&self.store.pool).await?.rows_affected();
        }
        Ok(replaced)
    }
}

/// Picks a job's round-robin turn: the one after its installation's last job, but never earlier than the turn that is
/// currently being served.
async fn next_turn(connection: &mut AnyConnection, lane: &str, urgency: i64, installation: i64) -> sqlx::Result<i64> {
    let select = sqlx::query_as(
        "SELECT
             COALESCE((SELECT MIN(turn) FROM jobs WHERE lane = $1 AND urgency = $2 AND turn >= 0 AND holder = ''), 0),
             COALESCE((SELECT MAX(turn) FROM jobs WHERE lane = $1 AND urgency = $2 AND installation = $3), -1)",
    );
    let (served, own): (i64, i64) = select.bind(lane).bind(urgency).bind(installation).fetch_one(connection).await?;
    Ok(served.max(own + 1))
}

/// apalis serves the highest priority first, and stores it in 32 bits.
fn priority(urgency: i64, turn: i64) -> usize {
    usize::try_from(urgency * (LAST_TURN + 1) + LAST_TURN - turn.min(LAST_TURN)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn urgency_outranks_turns_and_earlier_turns_go_first(turn in 0..i64::MAX - 1, other in 0..i64::MAX) {
            prop_assert!(priority(1, turn) > priority(0, other));
            prop_assert!(priority(1, turn) >= priority(1, turn + 1));
            prop_assert!(i32::try_from(priority(1, turn)).is_ok());
        }
    }
}

//! Stores deliveries in batches. Those that arrive during one write share the next, so a burst needs few disk syncs.

use tokio::sync::{mpsc, oneshot};

use crate::store::{Delivery, Store};

const LARGEST_BATCH: usize = 256;

type Waiting = (Delivery, oneshot::Sender<bool>);

pub struct Intake(mpsc::Sender<Waiting>);

impl Intake {
    pub fn start(store: Store) -> Self {
        let (sender, mut receiver) = mpsc::channel::<Waiting>(4 * LARGEST_BATCH);
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while receiver.recv_many(&mut batch, LARGEST_BATCH).await > 0 {
                let (deliveries, senders): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
                let mut stored = store.record_deliveries(&deliveries).await;
                if stored.is_err() {
                    // Retry, since a deadlock or a broken connection is usually over by now.
                    stored = store.record_deliveries(&deliveries).await;
                }
                match stored {
                    Ok(are_new) => {
                        senders.into_iter().zip(are_new).for_each(|(sender, is_new)| _ = sender.send(is_new))
                    }
                    Err(error) => tracing::error!(%error, "could not store deliveries"),
                }
            }
        });
        Self(sender)
    }

    /// Returns whether the delivery is new, once it is stored durably. `None` if it could not be stored.
    pub async fn store(&self, delivery: Delivery) -> Option<bool> {
        let (sender, stored) = oneshot::channel();
        self.0.send((delivery, sender)).await.ok()?;
        stored.await.ok()
    }
}

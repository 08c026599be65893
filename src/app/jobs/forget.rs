use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Identity, Job, JobError, Run};
use crate::app::upkeep;
use crate::store::{Lane, RepoKey};

const MOMENT: Duration = Duration::from_secs(2);

/// Deletes what Sprag stored of repositories that have removed the App.
#[derive(Serialize, Deserialize)]
pub struct Forget {
    pub installation: i64,
    /// `None` for all of the installation's repositories.
    pub only: Option<Vec<u64>>,
}

impl Job for Forget {
    const KIND: &'static str = "forget";
    const LANE: Lane = Lane::Events;

    fn identity(&self) -> Identity {
        let which = hex::encode(&Sha256::digest(format!("{:?}", self.only))[..8]);
        Identity { installation: self.installation, repository: None, key: format!("{}/{which}", self.installation) }
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        // A job that is running learns a moment later that it is cancelled, and may write until then.
        self.delete_rows(run).await?;
        tokio::time::sleep(MOMENT).await;
        self.delete_rows(run).await?;
        let are_gone = upkeep::delete_forgotten_folders(&run.app).await?;
        if are_gone { Ok(()) } else { Err(JobError::Wait(MOMENT)) }
    }
}

impl Forget {
    async fn delete_rows(&self, run: &Run) -> Result<(), JobError> {
        let store = &run.app.store;
        let Some(ids) = &self.only else { return Ok(store.forget(self.installation, None).await?) };
        for id in ids {
            store.forget(self.installation, Some(&RepoKey::new(id))).await?;
        }
        Ok(())
    }
}

use serde::{Deserialize, Serialize};

use super::{Identity, Job, JobError, Refresh, Run};
use crate::app::review::Subject;
use crate::store::Lane;

/// Catches up after a suspension, during which GitHub answered no call and sent no webhook.
#[derive(Serialize, Deserialize)]
pub struct Resume {
    pub installation: i64,
}

impl Job for Resume {
    const KIND: &'static str = "resume";
    const LANE: Lane = Lane::Events;

    fn identity(&self) -> Identity {
        Identity { installation: self.installation, repository: None, key: self.installation.to_string() }
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let store = &run.app.store;
        store.hasten_jobs(self.installation).await?;
        for key in store.repositories_of(self.installation).await? {
            let subjects = store.lasting_reviews(&key).await?;
            let Some(id) = key.as_str().parse().ok().filter(|_| !subjects.is_empty()) else { continue };
            let Some(repo) = run.app.github.repository(self.installation, id).await? else { continue };
            for number in subjects.iter().filter_map(|subject| subject.parse::<Subject>().ok()?.pull()) {
                run.enqueue(&Refresh::of(&repo, number)).await?;
            }
        }
        Ok(())
    }
}

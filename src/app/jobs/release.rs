use serde::{Deserialize, Serialize};

use super::{A_DAY_OF_TRIES, Identity, Job, JobError, Run};
use crate::app::local::LocalCopy;
use crate::app::review::{Base, ReviewSubject, ReviewTarget};
use crate::github::Repo;
use crate::report::publication::Check;
use crate::store::Lane;

/// How many earlier releases are searched for an ancestor of this one.
const CANDIDATES: usize = 20;

/// Starts the scope check on a published release's commit.
#[derive(Serialize, Deserialize)]
pub struct Release {
    pub repo: Repo,
    pub id: u64,
    pub tag: String,
    pub is_prerelease: bool,
}

impl Job for Release {
    const KIND: &'static str = "release";
    const LANE: Lane = Lane::Analysis;
    const TRIES: u32 = A_DAY_OF_TRIES;

    fn identity(&self) -> Identity {
        Identity::within(&self.repo, self.id)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        // Compare a full release with the last full release, since its own release candidates would leave almost no
        // diff.
        let mut earlier = run.app.github.on(&self.repo).releases().await?;
        earlier.drain(..earlier.iter().position(|release| release.tag == self.tag).map_or(0, |own| own + 1));
        earlier.retain(|release| self.is_prerelease || !release.is_prerelease);
        let tags = [&self.tag].into_iter().chain(earlier.iter().take(CANDIDATES).map(|release| &release.tag));
        let refs: Vec<String> = tags.map(|tag| format!("refs/tags/{tag}")).collect();

        let copy = LocalCopy::open(run, &self.repo).await?;
        let commits = copy.fetch(refs.clone()).await?;
        let head = commits[0].ok_or_else(|| JobError::Transient(format!("there is no tag `{}`", self.tag)))?;
        let candidates: Vec<_> = refs[1..].iter().cloned().zip(commits[1..].iter().copied()).collect();
        // The latest release may be a fix on an older line, so one in this commit's own history is preferred.
        let base = copy.read_git(move |repository| {
            let is_ancestor = |commit| repository.merge_base(commit, head).is_ok_and(|found| found == commit);
            let present = candidates.into_iter().filter(|(_, commit)| commit.is_some());
            let best = present.min_by_key(|(_, commit)| !commit.is_some_and(is_ancestor));
            Ok(best.map(|(full_ref, commit)| Base { full_ref, commit }))
        });
        let target = ReviewTarget { head, head_ref: refs[0].clone(), base: base.await? };
        run.update(&self.repo, ReviewSubject::Release(self.id), |review| {
            review.observe(target.clone(), None, &[Check::Scope])
        })
        .await
    }
}

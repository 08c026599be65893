//! Looks for renames between a commit and its recorded neighbours.

use crate::engine::history::{ancestry, lineage};
use crate::engine::index::Index;
use crate::engine::model::{CommitId, TestId};
use crate::engine::repo::RepoError;
use crate::workflow::{Context, WorkflowError};

/// Old and new names, and the position of a commit that has the new ones.
type Renames = (Vec<(TestId, TestId)>, i64);

/// The renames since the nearest recorded ancestor. Runs arrive in any order, so this also finds those up to the next
/// recorded commit of `branch`. There are none if a commit with the fingerprint `suite` was already processed.
pub(super) fn around(
    context: &Context,
    index: &Index,
    suite: &str,
    branch: Option<&str>,
) -> Result<Vec<Renames>, WorkflowError> {
    let (repository, commit) = (&context.repository, index.snapshot().commit());
    let position = ancestry::position(repository, commit)?;
    if context.storage.has_suite(suite.to_owned())? {
        return Ok(Vec::new());
    }
    let next = match branch {
        Some(branch) => context.storage.commit_after(branch.to_owned(), position)?,
        None => None,
    };
    let mut visits = context.storage.visits(position)?;
    visits.iter_mut().for_each(|visit| visit.job.clear());
    // After a squash or a rebase, no recorded commit may be an ancestor.
    let previous = ancestry::nearest(repository, commit, &visits).into_values().map(|(commit, _)| commit).next();
    let previous = previous.or_else(|| Some(visits.first()?.commit));

    let index_of = |commit: CommitId| context.indexer().index(&repository.snapshot(commit)?);
    let since = previous.map(|previous| Ok((lineage::trace(&index_of(previous)?, index)?, position)));
    let until = next.map(|next| Ok((lineage::trace(index, &index_of(next)?)?, ancestry::position(repository, next)?)));
    // A recorded commit may no longer be in the clone.
    Ok(since.into_iter().chain(until).filter_map(Result::<Renames, RepoError>::ok).collect())
}

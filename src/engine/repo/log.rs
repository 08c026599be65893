use gix::ObjectId;
use gix::revision::walk::Sorting;

use super::error::During;
use super::repository::commit_id;
use super::{RepoError, Repository};
use crate::engine::model::CommitId;

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Commit {
    pub id: CommitId,
    pub parents: Vec<CommitId>,
    /// The author's name, never the address.
    pub author: String,
    /// When it was committed, in seconds since 1970.
    pub time: i64,
    pub message: String,
}

impl Commit {
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

impl Repository {
    pub fn commit(&self, id: CommitId) -> Result<Commit, RepoError> {
        read_commit(&self.local(), id)
    }

    /// The commits that `head` has and `base` lacks, newest first; with no base, all of them.
    pub fn commits(&self, base: Option<CommitId>, head: CommitId) -> Result<Vec<Commit>, RepoError> {
        let git = self.local();
        let walk = git.rev_walk([ObjectId::from(head.0)]).with_hidden(base.map(|base| ObjectId::from(base.0)));
        let walk = walk.sorting(Sorting::ByCommitTime(Default::default())).all().during("read the log")?;
        walk.map(|step| read_commit(&git, commit_id(&step.during("read the log")?.id))).collect()
    }
}

fn read_commit(git: &gix::Repository, id: CommitId) -> Result<Commit, RepoError> {
    let commit = git.find_commit(ObjectId::from(id.0)).during("read a commit")?;
    Ok(Commit {
        id,
        parents: commit.parent_ids().map(|parent| commit_id(&parent)).collect(),
        author: commit.author().map(|author| author.name.to_string()).unwrap_or_default(),
        time: commit.time().map(|time| time.seconds).unwrap_or_default(),
        message: commit.message_raw_sloppy().to_string(),
    })
}

//! The commits between a good and a bad one, as the search sees them.

use rustc_hash::FxHashMap;

use crate::engine::analyst::hints::{Hints, UNLIKELY};
use crate::engine::analyst::investigator::{InvestigationError, Investigator};
use crate::engine::analyst::search::Node;
use crate::engine::model::CommitId;
use crate::engine::repo::{Commit, RepoError, Repository};
use crate::engine::wording::BisectRefusal;

/// The most commits to compute prior weights for. In a longer range, reading all commits costs more than the runs that
/// it would save.
const MAX_WEIGHED: usize = 3_000;

/// The commits to search, in this order: the ancestors of the good commit at which merged branches fork, the good
/// commit, and then the rest with parents before children.
#[derive(Clone)]
pub(super) struct Range {
    commits: Vec<Commit>,
    pub nodes: Vec<Node>,
    pub good: usize,
}

impl Range {
    pub fn between(repository: &Repository, good: CommitId, bad: CommitId) -> Result<Self, InvestigationError> {
        let refusal = match repository.merge_base(good, bad) {
            _ if good == bad => Some(BisectRefusal::SameCommit { good }),
            Ok(base) if base == good => None,
            Ok(base) if base == bad => Some(BisectRefusal::Swapped { good }),
            Ok(base) => Some(BisectRefusal::NotAnAncestor { good, bad, merge_base: base }),
            Err(RepoError::NoMergeBase { .. }) => Some(BisectRefusal::Unrelated { good, bad }),
            Err(other) => return Err(other.into()),
        };
        if let Some(refusal) = refusal {
            return Err(InvestigationError::Refused(refusal.to_string()));
        }
        let read = || {
            let mut inner: FxHashMap<_, _> =
                repository.commits(Some(good), bad)?.into_iter().map(|at| (at.id, at)).collect();
            let parents = inner.values().flat_map(|commit| &commit.parents);
            let mut forks: Vec<CommitId> =
                parents.filter(|id| **id != good && !inner.contains_key(id)).copied().collect();
            forks.sort();
            forks.dedup();
            let mut commits =
                forks.iter().chain([&good]).map(|&id| repository.commit(id)).collect::<Result<Vec<_>, _>>()?;
            let mut pending = vec![bad];
            while let Some(&id) = pending.last() {
                match inner.get(&id).and_then(|commit| commit.parents.iter().find(|parent| inner.contains_key(parent)))
                {
                    Some(&parent) => pending.push(parent),
                    None => commits.extend(pending.pop().and_then(|id| inner.remove(&id))),
                }
            }
            Ok((commits, forks.len()))
        };
        let (commits, good) = read().map_err(|error: RepoError| match repository.is_shallow() {
            true => InvestigationError::Refused(BisectRefusal::ShallowClone.to_string()),
            false => error.into(),
        })?;
        let places: FxHashMap<CommitId, usize> = commits.iter().zip(0..).map(|(commit, at)| (commit.id, at)).collect();
        let node = |(at, commit): (usize, &Commit)| match at.cmp(&good) {
            std::cmp::Ordering::Less => Node { parents: Vec::new(), suspicion: UNLIKELY },
            std::cmp::Ordering::Equal => Node { parents: (0..good).collect(), suspicion: UNLIKELY },
            std::cmp::Ordering::Greater => {
                Node { parents: commit.parents.iter().map(|id| places[id]).collect(), suspicion: 1.0 }
            }
        };
        Ok(Self { nodes: commits.iter().enumerate().map(node).collect(), commits, good })
    }

    pub fn weigh(&mut self, investigator: &Investigator, mut hints: Hints, is_pinned: bool) -> Result<(), RepoError> {
        if !(2..=MAX_WEIGHED).contains(&self.length()) {
            return Ok(());
        }
        investigator.indexer.progress.step("Reading the commits", None);
        let repository = investigator.repository;
        let first = self.good + 1;
        hints.follow_renames(&repository.diff(self.id(self.good), self.id(self.bad()))?);
        let suspicions =
            hints.suspicions(repository, &self.commits[first..], investigator.indexer.limits, is_pinned)?;
        self.nodes[first..].iter_mut().zip(suspicions).for_each(|(node, suspicion)| node.suspicion = suspicion);
        Ok(())
    }

    /// The fork point, and its descendants that do not descend from the good commit.
    pub fn behind_good(&self, fork: usize) -> Vec<usize> {
        let descendants = |of: usize| {
            let mut descends = vec![false; self.nodes.len()];
            for (at, node) in self.nodes.iter().enumerate() {
                descends[at] = at == of || node.parents.iter().any(|&parent| descends[parent]);
            }
            descends
        };
        let of_fork = descendants(fork);
        let of_good = descendants(self.good);
        (0..self.nodes.len()).filter(|&at| of_fork[at] && !of_good[at]).collect()
    }

    pub fn bad(&self) -> usize {
        self.commits.len() - 1
    }

    pub fn length(&self) -> usize {
        self.commits.len() - self.good - 1
    }

    pub fn commit(&self, node: usize) -> &Commit {
        &self.commits[node]
    }

    pub fn node(&self, id: CommitId) -> usize {
        self.commits.iter().position(|commit| commit.id == id).expect("a commit of the range")
    }

    pub fn id(&self, node: usize) -> CommitId {
        self.commits[node].id
    }

    /// The commits of these nodes, without the good commit and its ancestors.
    pub fn commits_of(&self, nodes: &[usize]) -> Vec<Commit> {
        nodes.iter().filter(|&&node| node > self.good).map(|&node| self.commits[node].clone()).collect()
    }
}

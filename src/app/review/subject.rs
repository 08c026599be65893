use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::engine::model::CommitId;
use crate::report::publication::Check;

/// The thing under review.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReviewSubject {
    Pull(u64),
    MergeGroup(CommitId),
    Release(u64),
}

impl ReviewSubject {
    pub fn pull(self) -> Option<u64> {
        if let Self::Pull(number) = self { Some(number) } else { None }
    }

    /// The key under which its installed dependencies are cached.
    pub fn change(self) -> String {
        self.to_string().replace('/', "-")
    }
}

impl fmt::Display for ReviewSubject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pull(number) => write!(f, "pull/{number}"),
            Self::MergeGroup(head) => write!(f, "merge/{head}"),
            Self::Release(id) => write!(f, "release/{id}"),
        }
    }
}

impl FromStr for ReviewSubject {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        match text.split_once('/').ok_or(())? {
            ("pull", number) => number.parse().map(Self::Pull).map_err(drop),
            ("merge", head) => head.parse().map(Self::MergeGroup).map_err(drop),
            ("release", id) => id.parse().map(Self::Release).map_err(drop),
            _ => Err(()),
        }
    }
}

/// A check run's `external_id`. It identifies the run, and maps a button press back to its pull request, even a fork's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunId {
    pub subject: ReviewSubject,
    pub check: Check,
    pub attempt: String,
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.subject, self.check.word(), self.attempt)
    }
}

impl FromStr for RunId {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let [subject, check, attempt] = text.split(':').collect::<Vec<_>>()[..] else { return Err(()) };
        let check = Check::ALL.into_iter().find(|known| known.word() == check).ok_or(())?;
        Ok(Self { subject: subject.parse()?, check, attempt: attempt.to_owned() })
    }
}

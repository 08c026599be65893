//! Commits, trees, blobs and differences, read from git objects. Nothing here writes to the repository.

mod branches;
mod change;
mod checkout;
mod error;
mod log;
mod repository;
mod snapshot;
mod touched;
mod worktree;

pub use change::{Change, FileChange, Hunk, hunks_between};
pub use error::RepoError;
pub use log::Commit;
pub use repository::{BlobReader, Repository};
pub use snapshot::{Entry, EntryKind, Snapshot};
pub use touched::{Touched, TouchedFile};

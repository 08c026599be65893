//! Commits, trees, blobs and diffs, read from git objects. Nothing here writes to the repository. An [`ObjectFetcher`]
//! supplies the objects that a partial clone lacks.

mod branches;
mod change;
mod checkout;
mod error;
mod format;
mod lines;
mod log;
mod partial;
mod patch;
mod repository;
mod snapshot;
mod touched;
mod worktree;

pub use change::{Change, FileChange, Hunk, hunks_between};
pub use error::RepoError;
pub use lines::{cut, splice};
pub use log::Commit;
pub use partial::ObjectFetcher;
pub use patch::{git_diff, unified_diff};
pub use repository::{BlobReader, Repository};
pub use snapshot::{Entry, EntryKind, Snapshot};
pub use touched::{Touched, TouchedFile};

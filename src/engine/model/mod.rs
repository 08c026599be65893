//! The basic types and traits that all other modules share, such as paths, commit ids and test ids.

mod cache;
pub mod coverage;
mod gap;
mod globs;
pub mod history;
mod limits;
mod object_id;
mod path;
mod progress;
pub mod test_id;
pub mod test_run;
mod text;
pub mod words;

pub use cache::{Cache, CacheKey, NoCache};
pub use gap::{Gap, GapKind};
pub use globs::Globs;
pub use limits::ParseLimits;
pub use object_id::{BlobId, CommitId};
pub use path::{Location, RepoPath};
pub use progress::{Cancellation, Progress, Silent};
pub use test_id::TestId;
pub use text::{decode_text, without_colours};

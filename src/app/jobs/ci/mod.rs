//! Jobs that import artifacts from the repository's own CI, and derive the guard's verdict from them.

mod artifacts;
mod backfill;
mod finished;
mod verdict;
mod watch;

pub use self::artifacts::ImportTask;
pub use self::finished::CloseEntriesTask;
pub use self::verdict::{CiBaseTask, CiVerdictTask};
pub use backfill::Backfill;
pub use finished::RunFinished;
pub use verdict::CiVerdict;
pub use watch::WatchCi;

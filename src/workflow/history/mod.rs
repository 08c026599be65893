//! Test history: what is recorded, and what the analyses read of it.

mod import;
mod keep;
mod read;
mod renames;
mod show;
mod sources;

pub use import::{Target, import};
pub use keep::record;
pub use read::{last_failures, load, load_only, results_at};
pub use show::show;
pub use sources::Limits;

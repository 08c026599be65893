//! All that Sprag keeps between runs.
//!
//! The SQL runs on SQLite and on PostgreSQL alike, so columns are BIGINT, TEXT or DOUBLE PRECISION, and times are
//! milliseconds since 1970. Each topic is one file with an `impl Store`, and one line in `migrations`.

mod blocking;
mod cache;
pub mod curation;
mod database;
mod deliveries;
mod examination;
mod guard_reports;
pub mod history;
mod jobs;
pub mod maps;
mod migrations;
mod quarantine;
pub mod queue;
pub mod register;
mod repositories;
mod reviews;

pub use blocking::BlockingStore;
pub use cache::DiskCache;
pub use curation::OpenProposal;
pub use database::{Database, Store, StoreError, free_bytes};
pub use deliveries::Delivery;
pub use examination::Condition;
pub use jobs::{Claim, JobChange, Lane, NewJob, Overlap, Urgency};
pub use repositories::RepoKey;
pub use reviews::ReviewRow;

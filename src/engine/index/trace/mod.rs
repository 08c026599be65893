//! Traceability: the requirements that a commit declares, and the tests that verify each.

mod conventions;

pub use conventions::{AreaSettings, Conventions, IdPattern, TierPaths};

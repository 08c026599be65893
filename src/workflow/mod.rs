//! Loads inputs, runs analyses and records results. Both the command line and the App use these workflows.

pub mod analyst;
mod comparison;
mod context;
pub mod curator;
mod error;
pub mod guard;
pub mod health;
pub mod history;
pub mod inventory;
pub mod map;
pub mod mutants;
pub mod plan;
pub mod review;
pub mod scan;
pub mod scope;
mod selection;
mod storage;

pub use comparison::{Comparison, SettingsSource};
pub use context::Context;
pub use error::WorkflowError;
pub use storage::{Query, Storage};

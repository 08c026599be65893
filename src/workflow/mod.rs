//! Load, analyse, record. The command line and the App both come through here.

pub mod analyst;
mod comparison;
mod context;
pub mod curator;
mod error;
pub mod guard;
pub mod history;
pub mod inventory;
pub mod map;
pub mod review;
pub mod scan;
pub mod scope;
mod selection;
mod storage;

pub use comparison::{Comparison, SettingsSource};
pub use context::Context;
pub use error::WorkflowError;
pub use storage::Storage;

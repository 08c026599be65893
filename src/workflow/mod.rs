//! Load, analyse, record. The command line and the App both come through here.

mod comparison;
mod context;
mod error;
pub mod guard;
pub mod inventory;
pub mod scan;
pub mod scope;

pub use comparison::{Comparison, SettingsSource};
pub use context::Context;
pub use error::WorkflowError;

//! The scan's report.

mod document;
mod json;
mod wording;

pub use document::{document, graph};
pub use json::json;
pub use wording::{headline, risk_message};

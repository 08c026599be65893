//! The scan's report.

mod document;
mod json;
mod wording;

pub use document::{document, graph};
pub use json::json;
pub use wording::{contract_messages, group_name, grouped, headline, possible_endpoints, risk_message, untested};

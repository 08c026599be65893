//! The curator's findings, decisions and pull requests.

pub mod findings;
pub mod json;
pub mod ledger;
pub mod proposal;
mod sentences;

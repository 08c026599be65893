//! The curator's findings, decisions and pull requests.

pub mod findings;

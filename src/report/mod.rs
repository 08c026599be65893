//! Results as terminal text, Markdown, JSON and SARIF. Findings are data until they get here.

pub mod action;
pub mod analyst;
pub mod curator;
pub mod dashboard;
pub mod document;
pub mod guard;
pub mod history;
pub mod inventory;
pub mod json;
pub mod map;
pub mod mutants;
pub mod plan;
pub mod publication;
pub mod review;
mod sarif;
pub mod scan;
pub mod scope;
mod test_names;

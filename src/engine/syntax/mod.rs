//! Parsing that is the same for every language: the facts of a file, the owned syntax tree and complexity.
//!
//! Nothing here knows which languages exist. Each folder of `languages` implements the interfaces defined here.

pub mod accesses;
pub mod ancillary;
pub mod complexity;
pub mod details;
pub(crate) mod extract;
pub mod facts;
pub mod graft;
pub(crate) mod grammar;
pub mod layout;
pub(crate) mod libraries;
pub mod lists;
pub mod prose;
pub mod suites;

pub use extract::{extract, extract_with_suite};
pub use grammar::{Grammar, Unreadable};

//! Stores test history. `engine::history` interprets it.

mod line_coverage;
mod prune;
mod read;
mod write;

pub use write::Additions;

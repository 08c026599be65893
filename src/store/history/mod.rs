//! Stores test history. `engine::history` interprets it.

mod prune;
mod read;
mod write;

pub use write::Additions;

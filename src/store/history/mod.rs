//! Test history. `engine::history` gives its meaning.

mod prune;
mod read;
mod write;

pub use write::Additions;

//! The programs that Sprag runs, and how their output is read.
pub mod executor;
pub mod formats;
pub mod installs;

//! What was imported, and what history says about each test.

pub mod import;
pub mod show;

//! What one commit holds and how it hangs together: symbols, endpoints, tests, and what a change reaches.
#![allow(dead_code)]
pub mod endpoints;
pub mod trace;

pub struct Index;

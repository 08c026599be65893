//! Report formats that several tools write.

pub mod junit;
pub mod sarif;
mod utf8;

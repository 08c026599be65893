//! Report formats that several tools write.

pub(super) mod json_lines;
pub mod junit;
pub mod sarif;
mod utf8;

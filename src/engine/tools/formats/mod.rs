//! Report formats that several tools write.

pub mod coverage;
pub(super) mod go_profile;
pub(super) mod json_lines;
pub mod junit;
pub mod sarif;
pub(super) mod tap;
mod utf8;

//! The tools of Rust.

use super::Toolset;

pub(super) const TOOLSETS: &[Toolset] = &[];

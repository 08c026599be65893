//! The tools of Go.

use super::Toolset;

pub(super) const TOOLSETS: &[Toolset] = &[];

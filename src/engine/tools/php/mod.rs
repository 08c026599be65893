//! The tools of PHP.

use super::Toolset;

pub(super) const TOOLSETS: &[Toolset] = &[];

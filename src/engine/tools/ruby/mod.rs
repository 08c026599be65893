//! The tools of Ruby.

use super::Toolset;

pub(super) const TOOLSETS: &[Toolset] = &[];

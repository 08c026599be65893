//! The tools of Python.

use super::Toolset;

pub(super) const TOOLSETS: &[Toolset] = &[];

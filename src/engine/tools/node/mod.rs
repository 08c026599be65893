//! The tools of JavaScript and TypeScript.

use super::Toolset;

pub(super) const TOOLSETS: &[Toolset] = &[];

//! The tools of Java and the JVM.

use super::Toolset;

pub(super) const TOOLSETS: &[Toolset] = &[];

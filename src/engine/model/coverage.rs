//! Which tests ran which lines.

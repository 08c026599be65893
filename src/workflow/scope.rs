//! The scope of one change.

//! The scan of one change.

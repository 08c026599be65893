//! The guard of one change.

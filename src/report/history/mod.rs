//! Test history.

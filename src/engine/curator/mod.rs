//! The curator.

//! The coverage map.

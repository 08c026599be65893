//! Curations and their decisions.

//! Running tests, and comparing runs.

//! What one run of a test suite reported.

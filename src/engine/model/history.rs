//! What is on record about a test.

//! The results of tests, by commit.

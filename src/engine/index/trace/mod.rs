//! Requirements, and the code and tests that name them.

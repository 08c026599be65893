//! Finds the HTTP routes that a program registers.

/// A language's web frameworks.
pub trait WebStack: Sync {}

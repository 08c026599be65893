//! The cyclomatic complexity of functions.

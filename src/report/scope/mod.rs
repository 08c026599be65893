//! The scope's report.

//! The guard's report.

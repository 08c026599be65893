//! The scan's report.

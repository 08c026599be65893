//! The register of regressions.

//! Sprag keeps a repository from slipping backwards. `docs/architecture.md` maps these modules.

pub mod app;
pub mod cli;
pub mod config;
pub mod engine;
pub mod github;
pub mod report;
pub mod sandbox;
pub mod store;
pub mod workflow;

/// Settings for property tests: quick, and the same cases on every run.
#[cfg(test)]
pub(crate) fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases: 128, rng_seed: RngSeed::Fixed(0x5eed), failure_persistence: None, ..Config::default() }
}

//! Sprag keeps a repository from slipping backwards. `docs/architecture.md` maps these modules.

mod app;
mod cli;
mod config;
mod engine;
mod github;
mod report;
mod sandbox;
mod store;
#[doc(hidden)]
pub mod testing;
mod workflow;

pub use cli::main;
pub use engine::languages::PARSER_STACK_BYTES;

/// Settings for property tests: quick, and the same cases on every run.
#[cfg(test)]
pub(crate) fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases: 128, rng_seed: RngSeed::Fixed(0x5eed), failure_persistence: None, ..Config::default() }
}

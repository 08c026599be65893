//! Runs commands for the engine.

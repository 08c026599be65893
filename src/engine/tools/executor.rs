//! How the engine has commands run.

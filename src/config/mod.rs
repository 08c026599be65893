//! Settings: the server's, which are trusted, and a repository's, which are untrusted data.

pub mod repository;
pub mod server;

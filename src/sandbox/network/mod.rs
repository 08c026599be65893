//! The one way out of the sandbox: a proxy that lets installs download from the allowed package hosts.
//!
//! The proxy ends TLS itself, so that it can check each request's method and path.

mod authority;
mod forward;
mod mirrors;
mod proxy;
mod routes;
mod tokens;
mod upstream;
mod variables;

pub use mirrors::Mirrors;
pub use proxy::Proxy;
pub use routes::{Routes, ecosystems_in_use};
pub use variables::set_install_variables;

/// Where installs find the proxy, on the sandbox's own loopback.
pub const PORT: u16 = 3128;

/// Runs inside the sandbox. It is no part of Sprag's binary, so that it also serves a program that embeds the library.
pub const RELAY: &str = include_str!("relay.pl");

//! The one way out of the sandbox: a proxy that lets installs reach the allowed package hosts.

mod mirrors;
mod proxy;
mod routes;

pub use mirrors::Mirrors;
pub use proxy::Proxy;
pub use routes::Routes;

/// Where installs find the proxy, on the sandbox's own loopback.
pub const PORT: u16 = 3128;

/// Runs inside the sandbox. It is no part of Sprag's binary, so that it also serves a program that embeds the library.
pub const RELAY: &str = include_str!("relay.pl");

//! The sandbox's walls, installs, and the tools for Rust, Go, the JVM, Ruby and PHP, with the real programs.

#[path = "../support/mod.rs"]
mod support;

mod bench;
mod caches;
mod checkouts;
mod installs;
mod limits;
mod network;
mod package_server;
mod proxy;
mod services;
mod toolchains;
mod tools;
mod walls;

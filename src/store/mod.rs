//! All that Sprag keeps between runs.

mod cache;

pub use cache::DiskCache;

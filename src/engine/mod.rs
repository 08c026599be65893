//! The analyses and all that they stand on.
//!
//! The engine knows no GitHub, HTTP, SQL or tokio, and reads no environment. Settings arrive as values; execution,
//! caches and progress arrive through small synchronous traits.

pub mod analyst;
pub mod contracts;
pub mod curator;
pub mod guard;
pub mod history;
pub mod index;
pub mod languages;
pub mod model;
pub mod mutants;
pub mod mutation;
pub mod plan;
pub mod repo;
pub mod requirements;
pub mod routes;
pub mod runs;
pub mod scan;
pub mod scope;
pub mod selection;
pub mod syntax;
pub mod tools;
pub mod wording;

//! The HTTP endpoints of one commit.

use super::Index;
use crate::engine::languages::layout::FileId;
use crate::engine::model::{Cache, Gap, Location};

/// A byte of a file's decoded text. It stands for the innermost symbol there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub file: FileId,
    pub byte: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    /// In capitals; `ANY` for every method.
    pub method: String,
    /// Whole, with parameters in braces.
    pub path: String,
    /// Set only where the repository has several applications, and the same from commit to commit.
    pub app: Option<String>,
    /// Where the route is registered.
    pub site: Location,
    /// The definitions that answer the request: a function, a function literal, or a view class and its method.
    pub handlers: Vec<Position>,
    /// The definitions that its middleware, hooks, dependencies and registration arguments name.
    pub guards: Vec<Position>,
    /// Differs when the route is given other handlers, middleware or options, and not when code only moves.
    pub wiring: u64,
}

impl Endpoint {
    /// `GET /users/{id}`
    pub fn name(&self) -> String {
        format!("{} {}", self.method, self.path)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Routes {
    /// Sorted by application, path and method, and unique in those.
    pub endpoints: Vec<Endpoint>,
    /// The start of every call or decorator that was understood to register a route, mount or middleware.
    pub registrations: Vec<Position>,
    pub gaps: Vec<Gap>,
}

pub(super) fn find(_index: &Index, _cache: &dyn Cache) -> Routes {
    Routes::default()
}

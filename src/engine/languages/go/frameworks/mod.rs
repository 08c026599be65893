//! Go's web frameworks.

mod chi;
mod declarations;
mod gin;
mod lower;
mod net_http;
mod standard;

use tree_sitter::Tree;

use crate::engine::routes::program::Program;
use crate::engine::routes::{Framework, WebStack};

pub struct Frameworks;

impl WebStack for Frameworks {
    fn lower(&self, tree: &Tree, source: &str) -> Program {
        lower::Go::new(source).program(tree.root_node())
    }

    fn unread_frameworks(&self) -> &'static [&'static str] {
        &[
            "github.com/gofiber/fiber",
            "github.com/gorilla/mux",
            "github.com/julienschmidt/httprouter",
            "github.com/labstack/echo",
        ]
    }

    fn frameworks(&self) -> &'static [&'static dyn Framework] {
        &[&standard::Standard, &net_http::NetHttp, &gin::Gin, &chi::Chi]
    }

    fn has_outside_methods(&self) -> bool {
        true
    }
}

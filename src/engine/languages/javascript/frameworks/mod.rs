//! The web frameworks of JavaScript and TypeScript.

mod definitions;
mod express;
mod lower;
mod nest;
mod nest_controllers;
mod standard;
mod statements;

use tree_sitter::Tree;

use crate::engine::routes::program::Program;
use crate::engine::routes::{Framework, WebStack};

pub struct Frameworks;

impl WebStack for Frameworks {
    fn lower(&self, tree: &Tree, source: &str) -> Program {
        lower::Script::new(source).program(tree.root_node())
    }

    fn unread_frameworks(&self) -> &'static [&'static str] {
        &["@hapi/hapi", "@koa/router", "elysia", "fastify", "hono", "koa-router", "restify"]
    }

    fn frameworks(&self) -> &'static [&'static dyn Framework] {
        &[&standard::Standard, &express::Express, &nest::Nest]
    }

    fn has_outside_methods(&self) -> bool {
        false
    }
}

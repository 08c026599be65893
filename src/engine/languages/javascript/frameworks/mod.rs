//! The web frameworks of JavaScript and TypeScript.

mod definitions;
mod express;
mod fastify;
mod fastify_autoload;
mod hono;
mod koa;
mod layers;
mod lower;
mod nest;
mod nest_controllers;
mod next;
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
        &[
            "@adonisjs/core",
            "@feathersjs/feathers",
            "@hapi/hapi",
            "@loopback/rest",
            "@medusajs/framework/http",
            "@oak/oak",
            "@remix-run/node",
            "@tinyhttp/app",
            "@trpc/server",
            "@tsed/common",
            "egg",
            "elysia",
            "h3",
            "hapi",
            "hyper-express",
            "itty-router",
            "koa-joi-router",
            "polka",
            "restify",
            "routing-controllers",
            "tsoa",
        ]
    }

    fn frameworks(&self) -> &'static [&'static dyn Framework] {
        &[&standard::Standard, &express::Express, &nest::Nest, &fastify::Fastify, &koa::Koa, &hono::Hono, &next::Next]
    }

    fn has_outside_methods(&self) -> bool {
        false
    }
}

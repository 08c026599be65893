//! Python's web frameworks.

mod django;
mod django_rest;
mod django_views;
mod fastapi;
mod flask;
mod flask_api;
mod lower;
mod standard;
mod statements;

use tree_sitter::Tree;

use crate::engine::routes::program::Program;
use crate::engine::routes::{Framework, WebStack};

pub struct Frameworks;

impl WebStack for Frameworks {
    fn lower(&self, tree: &Tree, source: &str) -> Program {
        lower::Python::new(source).program(tree.root_node())
    }

    fn unread_frameworks(&self) -> &'static [&'static str] {
        &[
            "aiohttp.web",
            "blacksheep",
            "bottle",
            "chalice",
            "cherrypy",
            "esmerald",
            "falcon",
            "flask_appbuilder",
            "hug",
            "litestar",
            "masonite",
            "microdot",
            "ninja",
            "odoo.http",
            "pyramid",
            "responder",
            "robyn",
            "sanic",
            "starlite",
            "tastypie",
            "tornado.web",
            "twisted.web.resource",
            "webapp2",
        ]
    }

    fn frameworks(&self) -> &'static [&'static dyn Framework] {
        &[
            &standard::Standard,
            &fastapi::FastApi,
            &flask::Flask,
            &flask_api::FlaskApi,
            &django::Django,
            &django_rest::DjangoRest,
        ]
    }

    fn has_outside_methods(&self) -> bool {
        false
    }
}

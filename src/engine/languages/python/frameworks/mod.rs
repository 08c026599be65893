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
        &["bottle", "connexion", "falcon", "flask_appbuilder", "litestar", "ninja", "pyramid", "sanic", "tornado.web"]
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

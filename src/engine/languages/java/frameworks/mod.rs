//! Java's web frameworks.

mod lower;
mod properties;
mod spring;

use tree_sitter::Tree;

use crate::engine::routes::program::Program;
use crate::engine::routes::{Framework, WebStack};

pub struct Frameworks;

impl WebStack for Frameworks {
    fn lower(&self, tree: &Tree, source: &str) -> Program {
        lower::Java::new(source).program(tree.root_node())
    }

    fn unread_frameworks(&self) -> &'static [&'static str] {
        &[
            "io.javalin",
            "io.micronaut.http.annotation",
            "jakarta.ws.rs",
            "javax.ws.rs",
            "org.springframework.web.reactive.function.server",
            "org.springframework.web.servlet.function",
        ]
    }

    fn frameworks(&self) -> &'static [&'static dyn Framework] {
        &[&spring::Spring]
    }

    fn has_outside_methods(&self) -> bool {
        false
    }
}

//! Java's web frameworks.

mod annotations;
mod jax_rs;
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
            "com.linecorp.armeria.server",
            "com.sun.net.httpserver",
            "io.helidon.webserver",
            "io.jooby",
            "io.vertx.ext.web",
            "jakarta.servlet.annotation",
            "javax.servlet.annotation",
            "org.apache.struts2",
            "org.restlet",
            "play.mvc",
            "ratpack",
            "spark",
            "org.springframework.web.reactive.function.server",
            "org.springframework.web.servlet.function",
        ]
    }

    fn frameworks(&self) -> &'static [&'static dyn Framework] {
        &[&spring::Spring, &jax_rs::JaxRs]
    }

    fn has_outside_methods(&self) -> bool {
        false
    }
}

//! Rust's web frameworks.

mod actix;
mod axum;
mod items;
mod lower;

use tree_sitter::Tree;

use self::axum::Axum;
use crate::engine::routes::program::Program;
use crate::engine::routes::{Call, Framework, Machine, Value, WebStack};

pub struct Frameworks;

impl WebStack for Frameworks {
    fn lower(&self, tree: &Tree, source: &str) -> Program {
        Program { body: lower::Rust::new(source).body(tree.root_node()), value: None }
    }

    fn unread_frameworks(&self) -> &'static [&'static str] {
        &[
            "dropshot",
            "gotham",
            "iron",
            "loco_rs",
            "ntex",
            "paperclip",
            "poem",
            "rocket",
            "rouille",
            "salvo",
            "tide",
            "utoipa_actix_web",
            "utoipa_axum",
            "warp",
        ]
    }

    fn frameworks(&self) -> &'static [&'static dyn Framework] {
        &[&Wrappers, &Axum, &actix::Actix]
    }

    fn has_outside_methods(&self) -> bool {
        true
    }
}

/// Models the standard types that only wrap a value, such as `Box`, `Arc` and `Some`, as the value itself.
struct Wrappers;

impl Framework for Wrappers {
    fn call(&self, _: &mut Machine, name: &str, call: &Call) -> Option<Value> {
        let is_wrapper = ["Box.new", "Arc.new", "Rc.new", "String.from"].iter().any(|wrapper| name.ends_with(wrapper));
        (is_wrapper || matches!(name, "Ok" | "Some" | "anyhow.Ok")).then(|| call.at(0))
    }
}

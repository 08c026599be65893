//! Links models that are registered and looked up by name, as in Mongoose and TypeORM.

use tree_sitter::Node;

use super::extract::arguments;
use crate::engine::syntax::extract::Walk;
use crate::engine::syntax::facts::{Role, SymbolKind};

const FINDING_CALLS: [&str; 6] = ["model", "getRepository", "OneToOne", "OneToMany", "ManyToOne", "ManyToMany"];

pub fn call<'t>(walk: &mut Walk<'t>, call: Node<'t>, callee: &str) {
    let name = callee.rsplit('.').next().unwrap_or(callee);
    if !FINDING_CALLS.contains(&name) {
        return;
    }
    match arguments(call)[..] {
        [model, schema, ..] if name == "model" => {
            if let Some(model) = walk.plain_string(model) {
                walk.define_synthetic(SymbolKind::Type, model, &walk.path(schema).unwrap_or_default());
            }
        }
        [model, ..] => relate(walk, model),
        [] => {}
    }
}

pub fn relate(walk: &mut Walk, model: Node) {
    if let Some(name) = walk.plain_string(model) {
        walk.relates_by_name(name, Role::Relates);
    }
}

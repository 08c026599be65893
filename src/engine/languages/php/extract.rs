//! Extracts facts from PHP. Classes and functions are identified by their last name, ignoring namespaces, and including
//! a file depends on all of it.

use tree_sitter::Node;

use crate::engine::syntax::extract::{NewImport, Walk, named_children};
use crate::engine::syntax::facts::{Binding, Role, SymbolKind, Traits};

/// Test base classes that boot a framework, which then loads the application's classes by name.
const BOOTING_BASES: [&str; 4] = ["KernelTestCase", "WebTestCase", "ApiTestCase", "BaseTestCase"];

pub fn enter<'t>(walk: &mut Walk<'t>, node: Node<'t>, kind: &'static str) {
    match kind {
        "namespace_name" => walk.handled(node.end_byte()),
        "namespace_use_clause" => {
            let name = node.named_child(0).map_or("", |path| last_name(walk.text(path)));
            let local = node.child_by_field_name("alias").map_or(name, |alias| walk.text(alias));
            walk.import(node, NewImport::named("", &[name], local).loading(false));
            walk.ignore(node);
        }
        "namespace_definition" | "namespace_use_declaration" | "php_tag" => {}
        "class_declaration" | "interface_declaration" | "trait_declaration" | "enum_declaration" => class(walk, node),
        "function_definition" => _ = walk.define(node, SymbolKind::Function, node),
        "method_declaration" if walk.within() == SymbolKind::Type => method(walk, node),
        "function_call_expression" if !walk.is_inside(Traits::TEST) && !walk.is_deferred() => pest(walk, node),
        "use_declaration" => inherit(walk, node),
        "attribute" => {
            walk.mark(node);
            walk.set(if last_name(walk.text(node)) == "Test" { Traits::TEST } else { Traits::empty() });
        }
        "require_expression" | "require_once_expression" | "include_expression" | "include_once_expression" => {
            match walk.text(node).split(['"', '\'']).nth(1).filter(|path| path.ends_with(".php")) {
                Some(path) => walk.import(node, NewImport::unnamed(&format!("./{path}"), Binding::Inline)),
                None => walk.set(Traits::LOADS_BY_NAME),
            }
        }
        _ if walk.within() == SymbolKind::Module
            && (walk.ancestor_kind(1) == "program" || walk.ancestor_kind(2) == "namespace_definition") =>
        {
            walk.open_statement(node);
            walk.set(Traits::RUNS_ON_LOAD);
        }
        _ => {}
    }
}

fn last_name(path: &str) -> &str {
    path.rsplit('\\').next().unwrap_or(path)
}

fn class<'t>(walk: &mut Walk<'t>, node: Node<'t>) {
    walk.define(node, SymbolKind::Type, node);
    let parts = named_children(node);
    let is_abstract =
        node.kind() == "interface_declaration" || parts.iter().any(|part| part.kind() == "abstract_modifier");
    walk.set(if is_abstract { Traits::ABSTRACT } else { Traits::empty() });
    parts
        .into_iter()
        .filter(|part| ["base_clause", "class_interface_clause"].contains(&part.kind()))
        .for_each(|clause| inherit(walk, clause));
}

fn inherit(walk: &mut Walk, clause: Node) {
    for base in named_children(clause) {
        let name = last_name(walk.text(base));
        walk.uses(&[name], Role::Inherits);
        if name.ends_with("TestCase") {
            walk.set(if BOOTING_BASES.contains(&name) {
                Traits::SUITE_BASE | Traits::LOADS_BY_NAME
            } else {
                Traits::SUITE_BASE
            });
        }
    }
}

fn method<'t>(walk: &mut Walk<'t>, node: Node<'t>) {
    let name = walk.define(node, SymbolKind::Method, node);
    let comment = node.prev_named_sibling().filter(Node::is_extra).map_or("", |comment| walk.text(comment));
    let is_hidden = named_children(node).iter().any(|&part| ["private", "protected"].contains(&walk.text(part)));
    if !is_hidden && (name.starts_with("test") || comment.split_whitespace().any(|word| word == "@test")) {
        walk.set(Traits::TEST);
    }
}

/// Pest declares tests by calls, and reports `it('adds')` as "it adds".
fn pest<'t>(walk: &mut Walk<'t>, call: Node<'t>) {
    let (start, traits) = match walk.field_text(call, "function") {
        "it" => ("it ", Traits::TEST),
        "test" | "arch" => ("", Traits::TEST),
        "describe" => ("", Traits::SUITE),
        _ => return,
    };
    let first = call.child_by_field_name("arguments").and_then(|list| list.named_child(0)?.named_child(0));
    if let Some(title) = first.and_then(|first| walk.plain_string(first)) {
        walk.open(call, SymbolKind::Callback, &format!("{start}{title}"));
        walk.set(traits);
    }
}

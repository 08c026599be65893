//! Extracts facts from Ruby. Classes are identified by their last name, ignoring modules, and requiring a file depends
//! on all of it.

use tree_sitter::Node;

use crate::engine::syntax::extract::{NewImport, Walk, named_children, unquote};
use crate::engine::syntax::facts::{Binding, Role, SymbolKind, Traits};

pub fn enter<'t>(walk: &mut Walk<'t>, node: Node<'t>, kind: &'static str) {
    let is_top_level =
        walk.within() == SymbolKind::Module && matches!(walk.ancestor_kind(1), "program" | "body_statement");
    match kind {
        "module" if is_top_level && only_wraps(node) => {
            walk.handled(node.child_by_field_name("name").map_or(0, |name| name.end_byte()))
        }
        "class" | "module" => class(walk, node),
        "method" | "singleton_method" => {
            let kind = if walk.within() == SymbolKind::Module { SymbolKind::Function } else { SymbolKind::Method };
            if walk.define(node, kind, node).starts_with("test_") && kind == SymbolKind::Method {
                walk.set(Traits::TEST);
            }
        }
        "scope_resolution" if !walk.is_handled() => walk.uses(&[walk.field_text(node, "name")], Role::Reads),
        "call" if example(walk, node) => {}
        "assignment" if is_top_level => walk.open(node, SymbolKind::Value, walk.field_text(node, "left")),
        _ if is_top_level => {
            walk.open_statement(node);
            walk.set(Traits::RUNS_ON_LOAD);
        }
        _ => {}
    }
    if kind == "call" {
        load(walk, node);
    }
}

fn only_wraps(module: Node) -> bool {
    let body = module.child_by_field_name("body").map(named_children).unwrap_or_default();
    !body.is_empty() && body.iter().all(|part| ["class", "module"].contains(&part.kind()))
}

fn last_name(path: &str) -> &str {
    path.rsplit([':', ' ']).next().unwrap_or(path)
}

fn class<'t>(walk: &mut Walk<'t>, node: Node<'t>) {
    let (name, base) = (last_name(walk.field_text(node, "name")), last_name(walk.field_text(node, "superclass")));
    walk.open(node, SymbolKind::Type, name);
    if !base.is_empty() {
        walk.uses(&[base], Role::Inherits);
    }
    if base.ends_with("Test") || base.ends_with("TestCase") {
        walk.set(Traits::SUITE_BASE);
    }
}

fn first_argument(call: Node) -> Option<Node> {
    call.child_by_field_name("arguments")?.named_child(0)
}

/// Opens the symbol for an example or a group of them, and says whether the call was one.
fn example<'t>(walk: &mut Walk<'t>, call: Node<'t>) -> bool {
    let mut traits = match walk.field_text(call, "method") {
        _ if !["", "RSpec"].contains(&walk.field_text(call, "receiver")) || walk.is_inside(Traits::TEST) => {
            return false;
        }
        "describe" | "context" | "feature" | "fdescribe" => Traits::SUITE,
        "xdescribe" | "xcontext" => Traits::SUITE | Traits::SKIPPED,
        _ if !walk.is_inside(Traits::SUITE | Traits::SUITE_BASE) => return false,
        "it" | "specify" | "example" | "scenario" | "fit" | "test" => Traits::TEST,
        "xit" | "xspecify" | "xscenario" => Traits::TEST | Traits::SKIPPED,
        _ => return false,
    };
    let title = first_argument(call);
    let plain = title.and_then(|title| walk.plain_string(title).inspect(|_| walk.ignore(title)));
    let is_constant = title.is_some_and(|title| ["constant", "scope_resolution"].contains(&title.kind()));
    traits.set(Traits::OPEN_TITLE, plain.is_none() && !is_constant);
    traits |= if call.child_by_field_name("block").is_none() { Traits::SKIPPED } else { Traits::empty() };
    walk.open(call, SymbolKind::Callback, title.map_or("", |title| unquote(walk.text(title))));
    walk.set(traits);
    for tag in call.child_by_field_name("arguments").map(named_children).unwrap_or_default().into_iter().skip(1) {
        walk.mark(tag);
    }
    true
}

fn load<'t>(walk: &mut Walk<'t>, call: Node<'t>) {
    let method = walk.field_text(call, "method");
    // FactoryBot finds the class by the factory's name.
    let asks_a_factory = ["create", "build", "build_stubbed", "create_list", "build_list"].contains(&method)
        && ["", "FactoryBot"].contains(&walk.field_text(call, "receiver"))
        && first_argument(call).is_some_and(|first| first.kind() == "simple_symbol");
    if asks_a_factory || ["const_get", "constantize"].contains(&method) {
        walk.set(Traits::LOADS_BY_NAME);
    }
    if ["system", "spawn", "visit"].contains(&method) && walk.field_text(call, "receiver").is_empty() {
        walk.set(Traits::RUNS_PROGRAM);
    }
    if !["require", "require_relative", "autoload"].contains(&method) {
        return;
    }
    let last = call.child_by_field_name("arguments").and_then(|list| named_children(list).pop());
    // Requiring `config/environment` boots Rails, which loads the application's code by name.
    match last.and_then(|path| walk.plain_string(path)).filter(|path| !path.ends_with("config/environment")) {
        Some(path) if method == "require_relative" => {
            walk.import(call, NewImport::unnamed(&format!("./{path}"), Binding::Inline))
        }
        Some(path) => walk.import(call, NewImport::unnamed(path, Binding::Inline)),
        None => walk.set(Traits::LOADS_BY_NAME),
    }
}

//! Extracts facts from JavaScript and TypeScript declarations, statements and callbacks.

use tree_sitter::Node;

use super::{models, modules, suites};
use crate::engine::syntax::extract::{Walk, named_children};
use crate::engine::syntax::facts::{Role, SymbolKind, Traits};

const STORING_METHODS: [&str; 4] = ["push", "set", "add", "register"];

pub fn enter<'t>(walk: &mut Walk<'t>, node: Node<'t>, kind: &'static str) {
    match kind {
        "identifier" if walk.field() == Some("name") && walk.ancestor_kind(1).starts_with("jsx_") => {
            walk.relates(node, Role::Reads);
        }
        "type_identifier" if walk.ancestor_kind(1) == "generic_type" => walk.relates(node, Role::Reads),
        "identifier" | "property_identifier" | "arguments" | "string" | "string_fragment" => {}
        "import_statement" => modules::import(walk, node),
        "export_statement" => modules::export(walk, node),
        "variable_declarator" => declarator(walk, node),
        "call_expression" => call(walk, node),
        "function_declaration" | "generator_function_declaration" => {
            define(walk, node, SymbolKind::Function);
            parameters(walk, node);
        }
        "class_declaration" | "abstract_class_declaration" if walk.ancestor_kind(1) != "export_statement" => {
            class(walk, node, node);
        }
        "interface_declaration" | "type_alias_declaration" | "enum_declaration" => define(walk, node, SymbolKind::Type),
        "internal_module" => define(walk, node, SymbolKind::Namespace),
        "class_heritage" | "extends_clause" | "implements_clause" if walk.within() == SymbolKind::Type => {
            for base in named_children(node) {
                walk.relates(
                    base.child_by_field_name("name").filter(|_| base.kind() == "generic_type").unwrap_or(base),
                    Role::Inherits,
                );
            }
        }
        "decorator" => decorator(walk, node),
        "method_definition" | "public_field_definition" | "field_definition" | "pair" => member(walk, node),
        "shorthand_property_identifier" if modules::is_in_exported_object(walk) => {
            walk.alias(walk.text(node), &[walk.text(node)]);
            walk.ignore(node);
        }
        "shorthand_property_identifier_pattern" => {
            if walk.ancestor_kind(2) != "assignment_expression" {
                walk.declare_in_block(walk.text(node));
            }
            walk.mentions(walk.text(node));
        }
        "arrow_function" | "function_expression" if walk.ancestor_kind(1) == "arguments" => callback(walk, node),
        "this" if walk.within() == SymbolKind::Function && walk.is_inside(Traits::RUNS_ON_LOAD) => {
            walk.set(Traits::REFLECTS)
        }
        "assignment_expression" | "augmented_assignment_expression" if walk.is_deferred() => assign(walk, node),
        "expression_statement" => statement(walk, node),
        "lexical_declaration" | "variable_declaration" | "class_declaration" | "abstract_class_declaration" => {}
        "empty_statement" | "function_signature" | "ambient_declaration" => {}
        _ if walk.ancestor_kind(1) == "program" => {
            walk.open_statement(node);
            walk.set(Traits::RUNS_ON_LOAD);
            // Vitest's in-source tests, which a build leaves out.
            if kind == "if_statement" && walk.field_text(node, "condition").starts_with("(import.meta.vitest") {
                walk.set(Traits::TEST_ONLY);
            }
        }
        _ => {}
    }
}

pub fn is_function(node: Node) -> bool {
    matches!(node.kind(), "arrow_function" | "function_expression" | "generator_function")
}

pub fn arguments(call: Node) -> Vec<Node> {
    call.child_by_field_name("arguments")
        .filter(|list| list.kind() == "arguments")
        .map(named_children)
        .unwrap_or_default()
}

fn is_top_level(walk: &Walk) -> bool {
    !walk.is_deferred() && matches!(walk.within(), SymbolKind::Module | SymbolKind::Namespace | SymbolKind::Statement)
}

fn define<'t>(walk: &mut Walk<'t>, node: Node<'t>, kind: SymbolKind) {
    walk.define(node, kind, node);
    walk.add_to_digest(if walk.ancestor_kind(1) == "export_statement" { "export" } else { "" });
    if node.kind() == "interface_declaration" {
        walk.set(Traits::ABSTRACT);
    }
}

/// Opens a class's symbol. `whole` includes the `export` keyword, since decorators may come before it.
pub fn class<'t>(walk: &mut Walk<'t>, whole: Node<'t>, declaration: Node<'t>) {
    walk.define(whole, SymbolKind::Type, declaration);
    if declaration.kind() == "abstract_class_declaration" {
        walk.set(Traits::ABSTRACT);
    }
}

pub fn parameters<'t>(walk: &mut Walk<'t>, function: Node<'t>) {
    let list = function.child_by_field_name("parameters").map(named_children).unwrap_or_default();
    for parameter in list.into_iter().chain(function.child_by_field_name("parameter")) {
        let name = parameter.child_by_field_name("pattern").unwrap_or(parameter);
        if name.kind() == "identifier" {
            walk.declare_in_function(walk.text(name));
        }
    }
}

/// Opens the symbol for `name = value`.
pub fn named_value<'t>(walk: &mut Walk<'t>, whole: Node<'t>, name: &str, value: Option<Node<'t>>) {
    let kind = match value {
        Some(value) if is_function(value) || value.kind() == "method_definition" => SymbolKind::Function,
        Some(value) if value.kind() == "class" => SymbolKind::Type,
        _ => SymbolKind::Value,
    };
    walk.open(whole, kind, name);
    if let Some(function) = value.filter(|_| kind == SymbolKind::Function) {
        parameters(walk, function);
    }
}

fn declarator<'t>(walk: &mut Walk<'t>, node: Node<'t>) {
    let (Some(target), value) = (node.child_by_field_name("name"), node.child_by_field_name("value")) else { return };
    if value.is_some_and(|value| modules::bind_required(walk, target, value)) {
        return walk.ignore(node);
    }
    let names = bound_names(walk, target);
    let is_nested_function = value.is_some_and(is_function) && !walk.is_inside(Traits::TEST);
    match names.split_first() {
        Some((name, others)) if is_top_level(walk) || is_nested_function => {
            others.iter().for_each(|other| walk.alias(other, &[name]));
            named_value(walk, node, name, value);
            walk.add_to_digest(if walk.ancestor_kind(2) == "export_statement" { "export" } else { "" });
            walk.add_to_digest(walk.ancestor(1).map_or("", |declaration| walk.field_text(declaration, "kind")));
            if target.kind() == "identifier" {
                walk.ignore(target);
            }
        }
        _ => names.iter().for_each(|name| walk.declare_in_block(name)),
    }
}

fn bound_names<'t>(walk: &Walk<'t>, target: Node<'t>) -> Vec<&'t str> {
    let (mut names, mut pending) = (Vec::new(), vec![target]);
    while let Some(node) = pending.pop() {
        match (node.kind(), node.child_by_field_name("left")) {
            ("identifier" | "shorthand_property_identifier_pattern", _) => names.push(walk.text(node)),
            (_, Some(without_default)) => pending.push(without_default),
            _ => pending.extend(named_children(node).into_iter().rev()),
        }
    }
    names
}

/// TypeScript's grammar puts a method's decorators before it, not inside it.
fn decorator<'t>(walk: &mut Walk<'t>, node: Node<'t>) {
    if walk.ancestor_kind(1) == "class_body" && walk.within() == SymbolKind::Type {
        let mut later = std::iter::successors(node.next_named_sibling(), Node::next_named_sibling);
        if let Some(method) = later.find(|sibling| !sibling.is_extra() && sibling.kind() != "decorator") {
            member(walk, method);
        }
    }
    walk.mark(node);
    walk.set(if walk.within() == SymbolKind::Method {
        Traits::DECORATED | Traits::IMPLICIT
    } else {
        Traits::DECORATED
    });
}

fn member<'t>(walk: &mut Walk<'t>, member: Node<'t>) {
    let Some(key) = ["name", "property", "key"].iter().find_map(|field| member.child_by_field_name(field)) else {
        return;
    };
    let name = walk.plain_string(key).unwrap_or(walk.text(key));
    if let Some(model) = member.child_by_field_name("value").filter(|_| name == "ref")
        && walk.ancestor(1).is_some_and(|field| walk.text(field).contains("type"))
    {
        models::relate(walk, model);
    }
    let value = if member.kind() == "method_definition" { Some(member) } else { member.child_by_field_name("value") };
    if modules::is_in_exported_object(walk) {
        return named_value(walk, member, name, value);
    }
    let is_owned = match walk.ancestor_kind(1) {
        "class_body" => walk.within() == SymbolKind::Type,
        _ => walk.within() == SymbolKind::Value && !walk.is_deferred(),
    };
    if let Some(function) = value.filter(|&value| is_owned && (value == member || is_function(value))) {
        walk.open(member, SymbolKind::Method, name);
        parameters(walk, function);
        // If an object is passed to a call, the callee may call its functions.
        let is_handed_over = walk.ancestor_kind(1) == "object" && walk.is_inside(Traits::RUNS_ON_LOAD);
        if is_handed_over
            || key.kind() == "computed_property_name"
            || ["constructor", "toJSON", "toString"].contains(&name)
        {
            walk.set(Traits::IMPLICIT);
        }
    }
}

/// Records a write. Storing by key always counts. In a test any assignment does, since the variable may belong to its
/// suite.
fn assign<'t>(walk: &mut Walk<'t>, assignment: Node<'t>) {
    let Some(target) = assignment.child_by_field_name("left") else { return };
    if target.kind().ends_with("_pattern") && walk.is_inside(Traits::TEST) {
        bound_names(walk, target).into_iter().for_each(|name| walk.uses(&[name], Role::Writes));
    } else if target.kind() == "subscript_expression" || walk.is_inside(Traits::TEST) {
        walk.relates(target.child_by_field_name("object").unwrap_or(target), Role::Writes);
    }
}

fn starts_with_a_path(walk: &Walk, call: Node) -> bool {
    arguments(call).first().is_some_and(|&first| walk.text(first).get(1..2) == Some("/"))
}

/// A statement gets its own symbol if it is at the top level, or may register a route.
fn statement<'t>(walk: &mut Walk<'t>, node: Node<'t>) {
    let Some(expression) = node.named_child(0) else { return };
    if expression.kind() == "internal_module" || suites::is_test_or_suite(walk, expression) {
        return;
    }
    if !is_top_level(walk) {
        let may_register = expression.kind() == "call_expression"
            && (starts_with_a_path(walk, expression)
                || walk.field_text(expression, "function").ends_with(".use")
                || arguments(expression).into_iter().any(is_function));
        if may_register && !walk.is_inside(Traits::TEST) {
            walk.open_statement(node);
        }
        return;
    }
    if expression.kind() == "string" {
        return walk.ignore(node);
    }
    if modules::assign_export(walk, node, expression) {
        return;
    }
    walk.open_statement(node);
    walk.set(Traits::RUNS_ON_LOAD);
    let parts = ["left", "function", "object"];
    let outermost_path =
        std::iter::successors(Some(expression), |node| parts.iter().find_map(|part| node.child_by_field_name(part)))
            .take(64)
            .find_map(|node| walk.path(node));
    if let Some(path) = outermost_path {
        walk.uses(&path, Role::Extends);
        // Calls such as `installRoutes(app)` and `Object.assign(api, ...)` modify their first argument.
        if let Some(&first) = arguments(expression).first().filter(|_| path.len() == 1 || path[0] == "Object") {
            walk.relates(first, Role::Extends);
        }
    }
}

fn callback<'t>(walk: &mut Walk<'t>, function: Node<'t>) {
    let Some(call) = walk.ancestor(2) else { return };
    if walk.is_inside(Traits::TEST) || suites::is_test_or_suite(walk, call) {
        return;
    }
    if walk.within() == SymbolKind::Statement || starts_with_a_path(walk, call) {
        let method = walk.field_text(call, "function").rsplit('.').next().unwrap_or_default();
        let path = arguments(call).first().and_then(|&first| walk.plain_string(first)).unwrap_or_default();
        walk.open(function, SymbolKind::Callback, &format!("{:.40} {path:.80}", method));
        parameters(walk, function);
    }
}

fn call<'t>(walk: &mut Walk<'t>, node: Node<'t>) {
    if suites::open(walk, node) || modules::load_inline(walk, node) {
        return;
    }
    match walk.field_text(node, "function") {
        "fetch" => walk.set(Traits::CALLS_SERVER),
        "cy.visit" | "cy.request" | "cy.exec" | "browser.url" | "browser.get" => walk.set(Traits::RUNS_PROGRAM),
        callee
            if callee.split('.').next().is_some_and(|first| first.trim_end() == "cy")
                && walk.is_inside(Traits::TEST | Traits::SUITE) =>
        {
            walk.set(Traits::RUNS_PROGRAM)
        }
        callee if callee.ends_with("page.goto") => walk.set(Traits::RUNS_PROGRAM),
        callee => models::call(walk, node, callee),
    }
    if walk.is_deferred()
        && let Some(callee) = node.child_by_field_name("function")
        && STORING_METHODS.contains(&walk.field_text(callee, "property"))
        && let Some(receiver) = callee.child_by_field_name("object")
    {
        walk.relates(receiver, Role::Writes);
    }
}

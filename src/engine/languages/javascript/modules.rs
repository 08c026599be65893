//! Extracts imports and exports. An export becomes a top-level symbol with the exported name.

use tree_sitter::Node;

use super::extract::{arguments, class, named_value};
use crate::engine::syntax::extract::{NewImport, Walk, named_children};
use crate::engine::syntax::facts::{Binding, SymbolKind, Traits};

/// Calls whose first argument is a module.
const LOADING_CALLS: [&str; 13] = [
    "require",
    "import",
    "require.resolve",
    "jest.mock",
    "jest.doMock",
    "jest.requireActual",
    "jest.requireMock",
    "vi.mock",
    "vi.doMock",
    "vi.importActual",
    "proxyquire",
    "rewire",
    "esmock",
];

fn source<'t>(walk: &Walk<'t>, statement: Node) -> Option<&'t str> {
    walk.plain_string(statement.child_by_field_name("source")?)
}

fn has_keyword(node: Node, keyword: &str) -> bool {
    node.children(&mut node.walk()).any(|child| child.kind() == keyword)
}

/// The name and the alias of `a as b`.
fn specifier<'t>(walk: &Walk<'t>, node: Node) -> (&'t str, &'t str) {
    let name = walk.field_text(node, "name");
    (name, node.child_by_field_name("alias").map_or(name, |alias| walk.text(alias)))
}

pub fn import<'t>(walk: &mut Walk<'t>, statement: Node<'t>) {
    let clause = named_children(statement).into_iter().find(|child| child.kind().ends_with("_clause"));
    let Some(module) = source(walk, statement).or_else(|| source(walk, clause?)) else { return };
    let loads = !has_keyword(statement, "type");
    let parts = clause.map(named_children).unwrap_or_default();
    if parts.is_empty() {
        walk.import(statement, NewImport::unnamed(module, Binding::Nothing));
    }
    for part in parts {
        match part.kind() {
            "identifier" => walk.import(part, NewImport::named(module, &["default"], walk.text(part)).loading(loads)),
            "namespace_import" => {
                let local = part.named_child(0).map_or("", |name| walk.text(name));
                walk.import(part, NewImport::named(module, &[], local).loading(loads));
            }
            "named_imports" => bind_specifiers(walk, part, module, loads),
            _ => {}
        }
    }
    walk.ignore(statement);
}

fn bind_specifiers<'t>(walk: &mut Walk<'t>, list: Node<'t>, module: &str, loads: bool) {
    for node in named_children(list) {
        let (name, local) = specifier(walk, node);
        walk.import(node, NewImport::named(module, &[name], local).loading(loads && !has_keyword(node, "type")));
    }
}

pub fn export<'t>(walk: &mut Walk<'t>, statement: Node<'t>) {
    if let Some(declaration) = statement.child_by_field_name("declaration") {
        if has_keyword(statement, "default") {
            walk.alias("default", &[walk.field_text(declaration, "name")]);
        }
        if declaration.kind().ends_with("class_declaration") {
            class(walk, statement, declaration);
        }
        return;
    }
    let Some(first) = named_children(statement).into_iter().find(|child| child.kind() != "decorator") else { return };
    let loads = !has_keyword(statement, "type");
    match (first.kind(), source(walk, statement)) {
        ("export_clause", Some(module)) => bind_specifiers(walk, first, module, loads),
        ("namespace_export", Some(module)) => {
            let local = first.named_child(0).map_or("default", |name| walk.text(name));
            walk.import(first, NewImport::named(module, &[], local).loading(loads));
        }
        (_, Some(module)) => walk.import(statement, NewImport::unnamed(module, Binding::Everything).loading(loads)),
        ("export_clause", None) => {
            for node in named_children(first) {
                let (name, exported) = specifier(walk, node);
                walk.import(node, NewImport::named("", &[name], exported).loading(false));
            }
        }
        (_, None) => return named_value(walk, statement, "default", Some(first)),
    }
    walk.ignore(statement);
}

/// The module and members of `require("m").a.b`.
fn required<'t>(walk: &Walk<'t>, mut value: Node<'t>) -> Option<(&'t str, Vec<&'t str>)> {
    let mut members = Vec::new();
    while value.kind() == "member_expression" {
        members.insert(0, walk.field_text(value, "property"));
        value = value.child_by_field_name("object").filter(|_| members.len() < 8)?;
    }
    let module = *arguments(value).first().filter(|_| walk.field_text(value, "function") == "require")?;
    Some((walk.plain_string(module)?, members))
}

/// Records `target = require(...)` as an import. Returns whether the declaration had that form.
pub fn bind_required<'t>(walk: &mut Walk<'t>, target: Node<'t>, value: Node<'t>) -> bool {
    let Some((module, members)) = required(walk, value) else { return false };
    let picked = |part: Node<'t>| match (part.kind(), part.child_by_field_name("value")) {
        ("shorthand_property_identifier_pattern", _) => Some((part, Some(walk.text(part)), walk.text(part))),
        ("pair_pattern", Some(local)) if local.kind() == "identifier" => {
            Some((part, Some(walk.field_text(part, "key")), walk.text(local)))
        }
        _ => None,
    };
    let bindings: Option<Vec<_>> = match target.kind() {
        "identifier" => Some(vec![(target, None, walk.text(target))]),
        "object_pattern" => named_children(target).into_iter().map(picked).collect(),
        _ => None,
    };
    for &(node, member, local) in bindings.iter().flatten() {
        let members: Vec<&str> = members.iter().copied().chain(member).collect();
        walk.import(node, NewImport::named(module, &members, local));
    }
    bindings.is_some()
}

/// Records `require(...)` or a similar call inside an expression. Returns whether the call was one.
pub fn load_inline<'t>(walk: &mut Walk<'t>, call: Node<'t>) -> bool {
    let callee = walk.field_text(call, "function");
    if ["import.meta.glob", "require.context"].contains(&callee) {
        walk.set(Traits::LOADS_BY_NAME);
    }
    if !LOADING_CALLS.contains(&callee) {
        return false;
    }
    // Do not record the callee as a use. Loading a module only runs its top level, which the import covers.
    walk.handled(call.start_byte() + callee.len());
    let member = walk.ancestor(1).filter(|parent| callee == "require" && parent.kind() == "member_expression");
    let members = Vec::from_iter(member.map(|member| walk.field_text(member, "property")));
    match arguments(call).first().and_then(|&first| walk.plain_string(first)) {
        Some(module) => {
            walk.import(call, NewImport { members: &members, ..NewImport::unnamed(module, Binding::Inline) })
        }
        None => walk.set(Traits::LOADS_BY_NAME),
    }
    true
}

/// Opens the symbol for `exports.a = ...` or `module.exports = ...`. Returns whether the statement had that form.
pub fn assign_export<'t>(walk: &mut Walk<'t>, statement: Node<'t>, assignment: Node<'t>) -> bool {
    let (Some(target), Some(value)) = (assignment.child_by_field_name("left"), assignment.child_by_field_name("right"))
    else {
        return false;
    };
    match walk.path(target).as_deref() {
        Some(["module", "exports"]) if value.kind() == "object" => {
            walk.open_statement(statement);
            walk.set(Traits::RUNS_ON_LOAD);
        }
        Some(["module", "exports"] | ["exports"]) => {
            if let Some((module, _)) = required(walk, value).filter(|(_, members)| members.is_empty()) {
                walk.import(value, NewImport::unnamed(module, Binding::Everything));
            }
            named_value(walk, statement, "default", Some(value));
        }
        Some(["module", "exports", name] | ["exports", name]) => named_value(walk, statement, name, Some(value)),
        _ => return false,
    }
    walk.ignore(target);
    true
}

/// Whether the current node is a property of `module.exports = {...}`.
pub fn is_in_exported_object(walk: &Walk) -> bool {
    walk.within() == SymbolKind::Statement
        && walk.ancestor_kind(2) == "assignment_expression"
        && walk.ancestor(2).is_some_and(|assignment| walk.field_text(assignment, "left") == "module.exports")
}

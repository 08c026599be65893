//! Extracts facts from Go's syntax tree.

use tree_sitter::Node;

use crate::engine::syntax::extract::{NewImport, Walk, named_children, unquote};
use crate::engine::syntax::facts::{Binding, Role, SymbolKind, Traits};

/// Methods that the standard library calls through its own interfaces.
const IMPLICIT_METHODS: [&str; 14] = [
    "ServeHTTP",
    "String",
    "Error",
    "Unwrap",
    "MarshalJSON",
    "UnmarshalJSON",
    "MarshalText",
    "UnmarshalText",
    "Scan",
    "Value",
    "Read",
    "Write",
    "Len",
    "Less",
];

pub fn enter<'t>(walk: &mut Walk<'t>, node: Node<'t>, kind: &'static str) {
    let is_top_level = walk.within() == SymbolKind::Module;
    match kind {
        "package_clause" => {
            walk.namespace(node.named_child(0).map_or("", |name| walk.text(name)));
            walk.handled(node.end_byte());
        }
        "import_spec" => import(walk, node),
        "function_declaration" => function(walk, node),
        "method_declaration" => method(walk, node),
        "type_spec" | "type_alias" if is_top_level => {
            walk.define(node, SymbolKind::Type, node);
            if node.child_by_field_name("type").is_some_and(|body| body.kind() == "interface_type") {
                walk.set(Traits::ABSTRACT);
            }
        }
        "method_elem" if walk.is_inside(Traits::ABSTRACT) && walk.within() == SymbolKind::Type => {
            walk.define(node, SymbolKind::Method, node);
        }
        "var_spec" | "const_spec" if is_top_level => value(walk, node),
        "var_spec" | "parameter_declaration" => {
            for name in node.children_by_field_name("name", &mut node.walk()) {
                walk.declare_in_block(walk.text(name));
            }
        }
        "short_var_declaration" | "range_clause" => {
            let Some(names) = node.child_by_field_name("left") else { return };
            named_children(names).into_iter().for_each(|name| walk.declare_in_block(walk.text(name)));
            walk.handled(names.end_byte());
        }
        "assignment_statement" if walk.is_deferred() => {
            for target in node.child_by_field_name("left").map(named_children).unwrap_or_default() {
                let target = target
                    .child_by_field_name("operand")
                    .filter(|_| target.kind() == "index_expression")
                    .unwrap_or(target);
                walk.relates(
                    target,
                    if walk.is_inside(Traits::RUNS_AUTOMATICALLY) { Role::BelongsTo } else { Role::Writes },
                );
            }
        }
        // In `Server{Handler: h}`, `Handler` is a field and not the type of that name.
        "keyed_element" => {
            let literal = walk.ancestor(2).and_then(|literal| literal.child_by_field_name("type"));
            if let Some(key) = node.named_child(0).filter(|_| {
                literal.is_some_and(|name| name.kind().contains("identifier") || name.kind() == "qualified_type")
            }) {
                walk.handled(key.end_byte());
            }
        }
        "func_literal"
            if walk.ancestor_kind(1) == "argument_list" && walk.is_deferred() && !walk.is_inside(Traits::TEST) =>
        {
            let (Some(call), Some(arguments)) = (walk.ancestor(2), walk.ancestor(1)) else { return };
            let callee = walk.field_text(call, "function").rsplit('.').next().unwrap_or_default();
            let path = arguments.named_child(0).and_then(|first| walk.plain_string(first)).unwrap_or_default();
            walk.open(node, SymbolKind::Callback, format!("{callee:.40} {path:.80}").trim_end());
        }
        "interpreted_string_literal" if walk.is_inside(Traits::TEST) && is_subtest_title(walk, node) => {
            walk.docstring(node)
        }
        _ => {}
    }
}

/// Whether a string is a subtest's title: in `t.Run("...")`, or as `name: "..."` in a table of cases.
fn is_subtest_title(walk: &Walk, string: Node) -> bool {
    let before = walk.source()[..string.start_byte()].trim_end();
    [".Run(", "name:", "Name:", "desc:", "description:", "title:"].iter().any(|lead| before.ends_with(lead))
}

fn import<'t>(walk: &mut Walk<'t>, spec: Node<'t>) {
    let module = unquote(walk.field_text(spec, "path"));
    let import = match walk.field_text(spec, "name") {
        "_" => NewImport::unnamed(module, Binding::Nothing),
        "." => NewImport::unnamed(module, Binding::Everything),
        "" => NewImport::named(module, &[], usual_name(module)),
        alias => NewImport::named(module, &[], alias),
    };
    walk.import(spec, import);
    walk.ignore(spec);
}

/// Guesses the package name of an import path: `chi` for `github.com/go-chi/chi/v5`, and `yaml` for `gopkg.in/yaml.v3`.
fn usual_name(module: &str) -> &str {
    let is_version =
        |part: &&str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok_and(|major| major > 1));
    let last = module.rsplit('/').find(|part| !is_version(part)).unwrap_or(module);
    last.split('.').next().unwrap_or(last).trim_start_matches("go-").trim_end_matches("-go")
}

fn function<'t>(walk: &mut Walk<'t>, node: Node<'t>) {
    let (name, body) = (walk.define(node, SymbolKind::Function, node), walk.field_text(node, "body"));
    if node.prev_named_sibling().is_some_and(|comment| walk.text(comment).starts_with("//export ")) {
        walk.set(Traits::BINDS_LANGUAGE);
    }
    let is_named = |prefix| name.strip_prefix(prefix).is_some_and(|rest: &str| !rest.starts_with(char::is_lowercase));
    if ["init", "TestMain"].contains(&name) {
        walk.set(Traits::RUNS_AUTOMATICALLY);
    } else if is_named("Test") || is_named("Fuzz") {
        let is_skipped = body.trim_start_matches(['{', ' ', '\t', '\r', '\n']).starts_with("t.Skip");
        walk.set(if is_skipped { Traits::TEST | Traits::SKIPPED } else { Traits::TEST });
    } else if let Some((_, output)) = body.split_once("utput:").filter(|_| is_named("Example")) {
        // An example's expected output is in a comment, so add it to the digest.
        walk.set(Traits::TEST);
        walk.add_to_digest(output);
    }
}

fn method<'t>(walk: &mut Walk<'t>, node: Node<'t>) {
    if IMPLICIT_METHODS.contains(&walk.define(node, SymbolKind::Method, node)) {
        walk.set(Traits::IMPLICIT);
    }
    let receiver = node.child_by_field_name("receiver").and_then(|list| list.named_child(0));
    let owner = receiver.map_or("", |receiver| walk.field_text(receiver, "type")).trim_start_matches('*');
    let owner = owner.split('[').next().unwrap_or(owner);
    walk.uses(&[owner], Role::BelongsTo);
    walk.qualify(owner);
    walk.receiver(receiver.map_or("", |receiver| walk.field_text(receiver, "name")));
}

fn value<'t>(walk: &mut Walk<'t>, spec: Node<'t>) {
    let names: Vec<&str> = spec
        .children_by_field_name("name", &mut spec.walk())
        .filter(Node::is_named)
        .map(|name| walk.text(name))
        .collect();
    let Some((name, others)) = names.split_first() else { return };
    others.iter().for_each(|other| walk.alias(other, &[name]));
    walk.open(spec, SymbolKind::Value, name);
    // A constant that has no value, or uses `iota`, depends on the one before it.
    if spec.kind() == "const_spec" && (spec.child_by_field_name("value").is_none() || walk.text(spec).contains("iota"))
    {
        let mut earlier = std::iter::successors(spec.prev_named_sibling(), Node::prev_named_sibling);
        let previous =
            earlier.find(|sibling| !sibling.is_extra()).map_or("", |previous| walk.field_text(previous, "name"));
        walk.add_to_digest(previous);
        walk.uses(&[previous], Role::Reads);
    }
}

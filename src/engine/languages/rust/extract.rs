//! Extracts facts from Rust's syntax tree.

use tree_sitter::Node;

use super::attributes::{declares_a_test, is_unknown_macro, name_of};
use super::macros;
use super::paths::{leading_path, module_file, use_declaration, use_path};
use crate::engine::syntax::extract::{Walk, named_children};
use crate::engine::syntax::facts::{Role, SymbolKind, Traits};

pub fn enter<'t>(walk: &mut Walk<'t>, node: Node<'t>, kind: &'static str) {
    match (kind, walk.ancestor_kind(1)) {
        ("identifier" | "crate" | "super", "token_tree" | "token_repetition") if !walk.is_handled() => {
            macros::name(walk, node)
        }
        ("string_literal", "token_tree") => macros::string(walk, node),
        ("scoped_identifier" | "scoped_type_identifier", _) if !walk.is_handled() => {
            let (end, last) = (use_path(walk, node, Role::Reads), walk.field_text(node, "name"));
            walk.handled(end);
            walk.mentions(last);
            if last == "cargo_bin" || walk.text(node).ends_with("process::Command::new") {
                walk.set(Traits::RUNS_PROGRAM);
            }
        }
        ("type_identifier", "struct_expression") => walk.relates(node, Role::Reads),
        ("field_identifier", "field_expression") => walk.mentions(walk.text(node)),
        ("let_declaration" | "parameter", _) => declare(walk, node),
        ("closure_expression", "arguments") if walk.is_deferred() && !walk.is_inside(Traits::TEST) => {
            handler(walk, node)
        }
        ("use_declaration", _) => use_declaration(walk, node),
        (_, "source_file" | "declaration_list") => item(walk, node),
        _ => {}
    }
}

fn declare<'t>(walk: &mut Walk<'t>, node: Node<'t>) {
    if let Some(name) = node.child_by_field_name("pattern").filter(|pattern| pattern.kind() == "identifier") {
        walk.declare_in_block(walk.text(name));
        walk.handled(name.end_byte());
    }
}

/// Gives a closure its own symbol if it may be a route's handler, as in `.route("/", get(|| async {}))`.
fn handler<'t>(walk: &mut Walk<'t>, closure: Node<'t>) {
    let callee = walk.ancestor(2).map_or("", |call| walk.field_text(call, "function"));
    let method = callee.rsplit(['.', ':']).next().unwrap_or_default();
    if ["get", "post", "put", "patch", "delete", "any", "from_fn", "fallback"].contains(&method) {
        let arguments = (3..9).filter_map(|up| walk.ancestor(up)).filter(|around| around.kind() == "arguments");
        let path = arguments.filter_map(|list| walk.plain_string(list.named_child(0)?)).next().unwrap_or_default();
        walk.open(closure, SymbolKind::Callback, &format!("{method} {path:.80}"));
    }
}

/// Attributes are an item's earlier siblings, so its symbol opens at the first of them.
fn item<'t>(walk: &mut Walk<'t>, node: Node<'t>) {
    let before =
        std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling).find(|sibling| !sibling.is_extra());
    if before.is_some_and(|sibling| sibling.kind() == "attribute_item") {
        return;
    }
    let mut attributes = Vec::new();
    for sibling in std::iter::successors(Some(node), Node::next_named_sibling).filter(|sibling| !sibling.is_extra()) {
        if sibling.kind() != "attribute_item" {
            if open(walk, sibling, &attributes) {
                attributes.iter().for_each(|&attribute| apply(walk, attribute));
                if is_called_only_by_a_macro(walk, sibling, &attributes) {
                    walk.set(if walk.is_inside(Traits::TEST_ONLY) { Traits::TEST } else { Traits::POSSIBLE_TEST });
                }
            }
            return;
        }
        attributes.push(sibling);
    }
}

/// Opens a symbol for an item. Returns false if the item gets none.
fn open<'t>(walk: &mut Walk<'t>, item: Node<'t>, attributes: &[Node<'t>]) -> bool {
    let is_associated = matches!(walk.ancestor_kind(2), "impl_item" | "trait_item");
    let kind = match item.kind() {
        "function_item" | "function_signature_item" if is_associated => SymbolKind::Method,
        _ if is_associated => return false,
        "function_item" | "function_signature_item" => SymbolKind::Function,
        "struct_item" | "enum_item" | "union_item" | "type_item" | "trait_item" => SymbolKind::Type,
        "const_item" | "static_item" | "macro_definition" => SymbolKind::Value,
        "mod_item" if item.child_by_field_name("body").is_some() => SymbolKind::Namespace,
        "impl_item" => return implementation(walk, item),
        "mod_item" | "use_declaration" | "extern_crate_declaration" => return declaration(walk, item, attributes),
        "foreign_mod_item" | "empty_statement" => return false,
        _ => {
            walk.open_statement(item);
            walk.set(if item.kind() == "inner_attribute_item" { Traits::RUNS_ON_LOAD } else { Traits::empty() });
            return true;
        }
    };
    walk.define(item, kind, item);
    let implements_trait =
        is_associated && walk.ancestor(2).is_some_and(|block| block.child_by_field_name("trait").is_some());
    match item.kind() {
        "trait_item" => walk.set(Traits::ABSTRACT),
        // The layout recognises macros by the `IMPLICIT` flag. It needs to find them because they are visible without
        // an import.
        "macro_definition" => walk.set(Traits::IMPLICIT),
        _ if implements_trait => walk.set(Traits::IMPLICIT),
        _ => {}
    }
    true
}

/// A `use` or `mod` has a symbol only to hold its attributes.
fn declaration<'t>(walk: &mut Walk<'t>, item: Node<'t>, attributes: &[Node<'t>]) -> bool {
    if !attributes.is_empty() {
        walk.open_statement(item);
    }
    if item.kind() == "mod_item" {
        let path =
            attributes.iter().find_map(|&attribute| walk.text(attribute).strip_prefix("#[path")?.split('"').nth(1));
        module_file(walk, item, walk.field_text(item, "name"), path);
    }
    if item.kind() != "use_declaration" {
        walk.ignore(item);
    }
    !attributes.is_empty()
}

fn implementation<'t>(walk: &mut Walk<'t>, block: Node<'t>) -> bool {
    let Some(mut owner) = block.child_by_field_name("type") else { return false };
    while let Some(inner) = owner.child_by_field_name("type").filter(|_| owner.kind() == "reference_type") {
        owner = inner;
    }
    walk.open(block, SymbolKind::Statement, leading_path(walk.text(owner)).0.last().copied().unwrap_or("impl"));
    use_path(walk, owner, Role::BelongsTo);
    if let Some(implemented) = block.child_by_field_name("trait") {
        use_path(walk, implemented, Role::Inherits);
        // `impl From<Price> for u64` also belongs to `Price`, since any code with a `Price` may use it.
        for argument in implemented.child_by_field_name("type_arguments").map(named_children).unwrap_or_default() {
            use_path(walk, argument, Role::BelongsTo);
        }
    }
    true
}

fn attribute_text<'t>(walk: &Walk<'t>, attribute: Node) -> &'t str {
    walk.text(attribute).trim_start_matches(['#', '['])
}

/// Whether an item is a private function that nothing names, under an attribute macro that Sprag does not know.
fn is_called_only_by_a_macro(walk: &Walk, item: Node, attributes: &[Node]) -> bool {
    if walk.within() != SymbolKind::Function || walk.is_inside(Traits::TEST) {
        return false;
    }
    let is_public = item.named_child(0).is_some_and(|first| first.kind() == "visibility_modifier");
    let has_unknown_macro = attributes.iter().any(|&attribute| is_unknown_macro(attribute_text(walk, attribute)));
    let name = walk.field_text(item, "name");
    if is_public || !has_unknown_macro || name == "main" {
        return false;
    }
    let words = walk.source().split(|character: char| !character.is_alphanumeric() && character != '_');
    words.filter(|word| *word == name).take(2).count() == 1
}

fn apply<'t>(walk: &mut Walk<'t>, attribute: Node<'t>) {
    let text = attribute_text(walk, attribute);
    let is_function = matches!(walk.within(), SymbolKind::Function | SymbolKind::Method);
    let traits = match name_of(text) {
        _ if is_function && declares_a_test(text) => Traits::TEST | Traits::TEST_ONLY,
        "ignore" => Traits::SKIPPED,
        "cfg" if text.starts_with("cfg(test") || text.starts_with("cfg(all(test") => Traits::TEST_ONLY,
        "derive" | "allow" | "inline" | "doc" | "must_use" => return,
        _ => Traits::empty(),
    };
    walk.set(traits);
    walk.mark(attribute);
}

//! Macro arguments are unparsed tokens, so this finds paths, definitions and tests in them by pattern.

use tree_sitter::Node;

use super::attributes::declares_a_test;
use super::paths::{leading_path, module_file, use_path};
use crate::engine::syntax::extract::{Walk, unquote};
use crate::engine::syntax::facts::{Role, SymbolKind, Traits};

const DEFINING_WORDS: [&str; 8] = ["fn", "struct", "enum", "static", "ref", "const", "type", "trait"];

pub fn name<'t>(walk: &mut Walk<'t>, node: Node<'t>) {
    let (name, before) = (walk.text(node), walk.source()[..node.start_byte()].trim_end());
    let word = &before[before.trim_end_matches(char::is_alphanumeric).len()..];
    let is_item_macro = walk.within() == SymbolKind::Statement && !walk.is_deferred();
    if before.ends_with('.') && !before.ends_with("..") {
        walk.mentions(name);
        return walk.handled(node.end_byte());
    }
    if is_item_macro && word == "fn" && ends_with_test_attribute(&before[..before.len() - 2]) {
        let mut later = std::iter::successors(node.next_sibling(), Node::next_sibling);
        walk.open(later.find(|token| walk.text(*token).starts_with('{')).unwrap_or(node), SymbolKind::Function, name);
        return walk.set(Traits::TEST | Traits::TEST_ONLY);
    }
    if is_item_macro && word == "mod" {
        module_file(walk, node, name, None);
    } else if is_item_macro && DEFINING_WORDS.contains(&word) {
        walk.alias(name, &[]);
    } else if is_item_macro && name.starts_with(char::is_uppercase) && walk.ancestor_kind(2) == "macro_invocation" {
        // A macro such as `impl_display!(Price)` most likely adds methods to that type.
        walk.uses(&[name], Role::BelongsTo);
    }
    let end = use_path(walk, node, Role::Reads);
    walk.handled(end);
}

/// Whether any of the attributes at the end of a text declares a test.
fn ends_with_test_attribute(text: &str) -> bool {
    let mut rest = text.trim_end().trim_end_matches("async");
    while let Some((earlier, attribute)) = rest.trim_end().strip_suffix(']').and_then(|it| it.rsplit_once("#[")) {
        if declares_a_test(attribute) {
            return true;
        }
        rest = earlier;
    }
    false
}

/// Records the names used in a string: `"{LIMIT}"` in a format string, or `with = "module"` in an attribute.
pub fn string(walk: &mut Walk, node: Node) {
    let content = unquote(walk.text(node));
    if content.starts_with("CARGO_BIN_EXE") {
        walk.set(Traits::RUNS_PROGRAM);
    }
    for captured in content.split('{').skip(1).filter(|rest| rest.starts_with(char::is_uppercase)) {
        walk.uses(&leading_path(captured).0, Role::Reads);
    }
    let (names, length) = leading_path(content);
    if length == content.len() && walk.ancestor_kind(2) == "attribute" {
        walk.uses(&names, Role::Reads);
    }
}

//! Converts tree-sitter's tree to a [`Tree`], in one pass and without recursion.

use tree_sitter::TreeCursor;

use super::Dialect;
use super::build::{Builder, Seen};
use super::tree::{NodeKind, Tree, Value};
use crate::engine::syntax::Grammar;

impl Tree {
    pub(crate) fn of(grammar: &Grammar, dialect: &dyn Dialect, parsed: &tree_sitter::Tree, text: String) -> Self {
        let (mut cursor, mut builder) = (parsed.walk(), Builder::new(dialect, text, parsed.root_node().has_error()));
        loop {
            let is_open = enter(&mut builder, grammar, &cursor);
            if is_open && cursor.goto_first_child() {
                continue;
            } else if is_open {
                builder.leave();
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return builder.tree;
                }
                builder.leave();
            }
        }
    }
}

fn enter(builder: &mut Builder, grammar: &Grammar, cursor: &TreeCursor) -> bool {
    let node = cursor.node();
    let (kind, kind_id, bytes) = (grammar.kind(node), node.kind_id().wrapping_add(1), node.byte_range());
    if kind.is_comment {
        builder.tree.comments.push(bytes);
        return false;
    }
    if node.is_extra() && !node.is_error() {
        return false;
    }
    let field_id = cursor.field_id().map_or(0, u16::from);
    builder.learn_field(field_id, || cursor.field_name().unwrap_or_default());
    let node_kind = match builder.node_kind(kind_id, kind.name, kind.is_named) {
        NodeKind::Literal(Value::Text) if is_template(node) => NodeKind::Other,
        node_kind => node_kind,
    };
    let has_receiver = node_kind == NodeKind::MethodCall && node.child_by_field_name("object").is_some();
    builder.enter(Seen { kind: kind.name, kind_id, field_id, node_kind, bytes, has_receiver })
}

fn is_template(string: tree_sitter::Node) -> bool {
    let is_computed = |part: tree_sitter::Node| ["interpolation", "template_substitution"].contains(&part.kind());
    string.child_count() > 2 && string.named_children(&mut string.walk()).any(is_computed)
}

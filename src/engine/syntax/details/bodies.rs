//! Where a function's header ends and its body begins.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tree_sitter::{Node, Tree};
use xxhash_rust::xxh3::xxh3_64;

use crate::engine::model::words::identifiers;
use crate::engine::syntax::facts::Symbol;

#[derive(Serialize, Deserialize)]
pub struct Function {
    /// A digest of its decorators, name, parameters and defaults, without whitespace.
    pub header: u64,
    /// How many bytes come before its body.
    pub header_length: u32,
    pub is_generator: bool,
    /// From its first statement to its end, counted from 1. `None` if the body is a pair of braces with nothing inside.
    pub body_lines: Option<Range<u32>>,
}

impl Function {
    pub(super) fn read(tree: &Tree, text: &str, symbol: &Symbol, generator_keywords: &[&str]) -> Option<Self> {
        let start = symbol.bytes.start as usize;
        let body = body_node(tree, start, symbol.bytes.end as usize)?;
        let header: String = text.get(start..body.start_byte())?.split_whitespace().collect();
        let is_generator = identifiers(text.get(body.byte_range())?).any(|word| generator_keywords.contains(&word));
        // An opening brace shares its line with the header.
        let has_brace = body.child(0).is_some_and(|token| token.kind() == "{");
        let first = if has_brace { body.named_child(0) } else { Some(body) };
        let body_lines = first.map(|first| first.start_position().row as u32 + 1..body.end_position().row as u32 + 2);
        let header_length = (body.start_byte() - start) as u32;
        Some(Self { header: xxh3_64(header.as_bytes()), header_length, is_generator, body_lines })
    }
}

/// Finds the node in the `body` field, which every grammar uses. Lambdas in the header have one too, but end earlier.
fn body_node(tree: &Tree, start: usize, end: usize) -> Option<Node<'_>> {
    let mut pending = vec![tree.root_node().descendant_for_byte_range(start, end)?];
    while let Some(node) = pending.pop() {
        let body = node.child_by_field_name("body").filter(|_| node.start_byte() >= start);
        if body.is_some() {
            return body;
        }
        let mut cursor = node.walk();
        pending.extend(node.named_children(&mut cursor).filter(|at| at.end_byte() > start && at.start_byte() < end));
    }
    None
}

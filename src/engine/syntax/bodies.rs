//! Where a function's header ends and its body begins.

use std::ops::Range;

use tree_sitter::{Node, Tree};

use super::{Grammar, Unreadable};
use crate::engine::model::ParseLimits;

/// A parsed file, in which the bodies of functions can be looked up.
pub struct FunctionBodies(Tree);

pub struct FunctionBody {
    pub bytes: Range<usize>,
    /// From its first statement to its end, counted from 1. `None` if it is a pair of braces with nothing inside.
    pub lines: Option<Range<u32>>,
}

impl FunctionBodies {
    pub fn parse(grammar: &'static Grammar, text: &str, limits: ParseLimits) -> Result<Self, Unreadable> {
        grammar.parse(text, limits).map(Self)
    }

    /// The body of the function that spans these bytes.
    pub fn of(&self, function: Range<usize>) -> Option<FunctionBody> {
        let body = self.body_node(function)?;
        // An opening brace shares its line with the header.
        let has_brace = body.child(0).is_some_and(|token| token.kind() == "{");
        let first = if has_brace { body.named_child(0) } else { Some(body) };
        let lines = first.map(|first| first.start_position().row as u32 + 1..body.end_position().row as u32 + 2);
        Some(FunctionBody { bytes: body.byte_range(), lines })
    }

    /// Finds the node in the `body` field, which every grammar uses. Lambdas in the header have one too, but end
    /// earlier.
    fn body_node(&self, Range { start, end }: Range<usize>) -> Option<Node<'_>> {
        let mut pending = vec![self.0.root_node().descendant_for_byte_range(start, end)?];
        while let Some(node) = pending.pop() {
            let body = node.child_by_field_name("body").filter(|_| node.start_byte() >= start);
            if body.is_some() {
                return body;
            }
            let mut cursor = node.walk();
            pending
                .extend(node.named_children(&mut cursor).filter(|at| at.end_byte() > start && at.start_byte() < end));
        }
        None
    }
}

//! Distinguishes comments and docstrings from code, line by line.

use tree_sitter::{Node, Point, Tree};

use super::Grammar;
use crate::engine::model::ParseLimits;

pub struct Prose {
    grammar: &'static Grammar,
    tree: Tree,
}

impl Prose {
    /// `None` for a file that cannot be parsed.
    pub fn of(grammar: &'static Grammar, text: &str) -> Option<Self> {
        Some(Self { grammar, tree: grammar.parse(text, ParseLimits::default()).ok()? })
    }

    /// Whether a line, counted from 1 and with this text, lies within a comment or a docstring.
    pub fn covers(&self, line: u32, text: &str) -> bool {
        let row = line.saturating_sub(1) as usize;
        let start = Point::new(row, text.len() - text.trim_start().len());
        let end = Point::new(row, text.trim_end().len().max(start.column));
        let innermost = self.tree.root_node().descendant_for_point_range(start, end);
        std::iter::successors(innermost, Node::parent).any(|node| self.is_prose(node))
    }

    fn is_prose(&self, node: Node) -> bool {
        let kind = self.grammar.kind(node);
        let is_whole_statement = |parent: Node| parent.kind() == "expression_statement" && parent.child_count() == 1;
        kind.is_comment || (kind.name == "string" && node.parent().is_some_and(is_whole_statement))
    }
}

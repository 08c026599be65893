//! The calls, names and strings of a file, read from its syntax tree and so never from comments.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tree_sitter::{Node, Tree};

use super::sql::is_sql;
use crate::engine::syntax::Grammar;
use crate::engine::syntax::extract::{named_children, unquote};

const LONGEST_CALLEE: usize = 400;

#[derive(Serialize, Deserialize)]
pub struct Term {
    first_line: u32,
    last_line: u32,
    pub kind: TermKind,
    /// A name, or a call's callee as written. Empty for other kinds: a string might be a secret.
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum TermKind {
    /// A call. `is_computed` is true unless all its arguments are plain strings.
    Call {
        is_computed: bool,
    },
    Name,
    /// A string that holds an SQL statement.
    Sql,
    /// Any other string, or a call whose callee is very long or is not a simple name or path, such as `f("x").g()`. The
    /// calls and names inside such a callee are recorded as separate terms.
    Other,
}

impl Term {
    /// Returns the first line of this term that lies in one of the ranges in `lines`. The ranges must be sorted and
    /// must not overlap, and no range may be empty.
    pub fn first_line_among(&self, lines: &[Range<u32>]) -> Option<u32> {
        let range = lines.get(lines.partition_point(|range| range.end <= self.first_line))?;
        Some(range.start.max(self.first_line)).filter(|&line| line <= self.last_line)
    }
}

pub(super) fn read(grammar: &Grammar, tree: &Tree, text: &str) -> Vec<Term> {
    let written = |node: Node| text.get(node.byte_range()).unwrap_or_default();
    let mut terms = Vec::new();
    let mut pending = vec![(tree.root_node(), false)];
    while let Some((node, stands_alone)) = pending.pop() {
        let kind = grammar.kind(node);
        // A string that stands alone is a docstring.
        if kind.is_comment || kind.is_string && stands_alone {
            continue;
        }
        let mut add = |kind, text: &str| {
            let first_line = node.start_position().row as u32 + 1;
            let last_line = node.end_position().row as u32 + 1;
            terms.push(Term { first_line, last_line, kind, text: text.to_owned() });
        };
        let children = named_children(node);
        if kind.is_string {
            add(if is_sql(unquote(written(node))) { TermKind::Sql } else { TermKind::Other }, "");
        } else if let Some(callee) = kind.callee_field.and_then(|field| node.child_by_field_id(field)) {
            let callee = &text[node.start_byte()..callee.end_byte()];
            if callee.len() > LONGEST_CALLEE || callee.contains(['(', '[', '"', '\'', '`', '\n']) {
                add(TermKind::Other, "");
            } else {
                let is_plain = |argument: &Node| grammar.kind(*argument).is_string && !written(*argument).contains('{');
                let arguments = node.child_by_field_name("arguments").map(named_children).unwrap_or_default();
                add(TermKind::Call { is_computed: !arguments.iter().all(is_plain) }, callee);
            }
        } else if children.is_empty() && (kind.is_identifier || kind.name.ends_with("identifier")) {
            add(TermKind::Name, written(node));
        }
        pending.extend(children.into_iter().rev().map(|child| (child, kind.name == "expression_statement")));
    }
    terms
}

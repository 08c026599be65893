//! The calls, names and strings on given lines of a file, read from its syntax tree and so never from comments.

use std::ops::Range;

use tree_sitter::Node;

use super::extract::{named_children, unquote};
use super::{Grammar, Unreadable};
use crate::engine::model::ParseLimits;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term<'t> {
    pub line: u32,
    pub kind: TermKind,
    /// A call's callee as written, a name, or a string's content.
    pub text: &'t str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TermKind {
    /// A call. `is_computed` is true unless all its arguments are plain strings.
    Call {
        is_computed: bool,
    },
    Name,
    String,
}

/// Returns the terms on `lines`, which must be sorted and must not overlap. A multi-line string is reported on the
/// first requested line that it spans.
pub fn terms_on<'t>(
    grammar: &Grammar,
    text: &'t str,
    lines: &[Range<u32>],
    limits: ParseLimits,
) -> Result<Vec<Term<'t>>, Unreadable> {
    let tree = grammar.parse(text, limits)?;
    let (mut terms, mut pending) = (Vec::new(), vec![(tree.root_node(), false)]);
    while let Some((node, stands_alone)) = pending.pop() {
        let (first, last) = (node.start_position().row as u32 + 1, node.end_position().row as u32 + 1);
        let asked = lines.get(lines.partition_point(|range| range.end <= first));
        let Some(line) = asked.map(|range| range.start.max(first)).filter(|&line| line <= last) else { continue };
        let (kind, written) = (grammar.kind(node), |node: Node| text.get(node.byte_range()).unwrap_or_default());
        // A string that stands alone is a docstring.
        if kind.is_comment || kind.is_string && stands_alone {
            continue;
        }
        let children = named_children(node);
        if kind.is_string {
            terms.push(Term { line, kind: TermKind::String, text: unquote(written(node)) });
        } else if let Some(callee) = kind.callee_field.and_then(|field| node.child_by_field_id(field)) {
            let is_plain = |argument: &Node| grammar.kind(*argument).is_string && !written(*argument).contains('{');
            let arguments = node.child_by_field_name("arguments").map(named_children).unwrap_or_default();
            let kind = TermKind::Call { is_computed: !arguments.iter().all(is_plain) };
            terms.push(Term { line, kind, text: &text[node.start_byte()..callee.end_byte()] });
        } else if children.is_empty() && (kind.is_identifier || kind.name.ends_with("identifier")) {
            terms.push(Term { line, kind: TermKind::Name, text: written(node) });
        }
        pending.extend(children.into_iter().rev().map(|child| (child, kind.name == "expression_statement")));
    }
    Ok(terms)
}

//! Finds logic that coverage tools cannot see into and that is not mutated: regular expressions, queries and data
//! files.

use super::{Position, executable_nodes};
use crate::engine::syntax::lists::starts_with_any;
use crate::engine::syntax::suites::{Idioms, Node, NodeKind, SuiteFile, Value};

const QUERIES: [&str; 4] = ["select", "update", "delete", "insert"];
pub const READS_DATA: &str = "reads data";

/// Returns each blind spot's position, with a phrase that describes it, such as "reads data".
pub fn blind_spots(file: &SuiteFile, idioms: &Idioms) -> Vec<(Position, &'static str)> {
    let nodes = executable_nodes(file).into_iter();
    let mut found: Vec<_> = nodes.filter_map(|(node, at)| Some((at, hidden_work(node, idioms)?))).collect();
    for comment in
        file.tree.comments.iter().filter(|at| starts_with_any(&file.tree.text[at.start..], idioms.embed_directives))
    {
        let line = file.line_of(comment.start) + 1;
        found.push((Position { line, statement_line: line }, READS_DATA));
    }
    found
}

fn hidden_work(node: Node, idioms: &Idioms) -> Option<&'static str> {
    let (callee, name) = (node.callee(), node.last_name());
    let root = callee.and_then(|callee| callee.chain().last()).map_or("", Node::text);
    let is_method = callee.is_some_and(|callee| callee.node_kind() == NodeKind::Member);
    let is_reader = idioms.file_readers.contains(&name) || !is_method && idioms.file_reader_functions.contains(&name);
    if idioms.regex_kinds.contains(&node.grammar_kind())
        || idioms.regex_modules.contains(&root)
        || is_method && idioms.regex_methods.contains(&name)
    {
        Some("uses a regular expression")
    } else if callee.is_some() && is_reader {
        Some(READS_DATA)
    } else {
        is_query(node).then_some("holds a query")
    }
}

fn is_query(node: Node) -> bool {
    if !matches!(node.node_kind(), NodeKind::Literal(Value::Text) | NodeKind::Label) {
        return false;
    }
    let text = node.text().to_lowercase();
    let mut words = text.split(|letter: char| !letter.is_alphabetic()).filter(|word| word.len() > 1);
    words.next().is_some_and(|first| QUERIES.contains(&first)) && words.any(|at| ["from", "set", "into"].contains(&at))
}

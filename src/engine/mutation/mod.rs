//! Mutation testing: the small changes to production code that a test should notice.

mod blind_spots;
mod constants;
mod mutator;
pub mod operators;
pub mod review;
pub mod runner;

use std::ops::Range;

pub use blind_spots::{READS_DATA, blind_spots};
use mutator::Mutator;
use operators::Operators;

use crate::engine::model::coverage::Lines;
use crate::engine::syntax::suites::{Node, NodeKind, SuiteFile};

const DROPPED: &str = "being dropped";

/// A node's position, in the line numbers that coverage tools use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    pub line: u32,
    /// Where its statement begins, which is the only line that some tools count.
    pub statement_line: u32,
}

/// One replacement in one file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Edit {
    pub bytes: Range<usize>,
    pub text: String,
    /// A description of the edit, such as "being dropped", for when the new text is hard to read.
    pub meaning: Option<&'static str>,
    /// Code to append to the file so that the mutant compiles.
    appendix: String,
    /// The edit changes one word of a string, which only a test that contains that word is likely to detect.
    pub is_of_word: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mutation {
    pub edit: Edit,
    pub at: Position,
}

impl Position {
    pub fn is_among(self, lines: &Lines) -> bool {
        lines.contains(self.line) || lines.contains(self.statement_line)
    }
}

impl Edit {
    pub fn new(bytes: Range<usize>, text: impl Into<String>) -> Self {
        let text = text.into();
        Self { bytes, meaning: text.is_empty().then_some(DROPPED), text, ..Self::default() }
    }

    fn meaning(self, meaning: &'static str) -> Self {
        Self { meaning: Some(meaning), ..self }
    }

    pub fn made_in(&self, source: &str) -> String {
        [&source[..self.bytes.start], &self.text, &source[self.bytes.end..], &self.appendix].concat()
    }
}

/// The nodes of a file that can run, in order: all but imports and type annotations.
pub fn executable_nodes(file: &SuiteFile) -> Vec<(Node<'_>, Position)> {
    let breaks: Vec<usize> = memchr::memchr_iter(b'\n', file.tree.text.as_bytes()).collect();
    let line_of = |node: Node| 1 + breaks.partition_point(|&at| at < node.bytes().start) as u32;
    let is_statement = |at: &Node| at.parent().is_some_and(|at| at.holds_statements() || at.parent().is_none());
    let (mut found, mut nodes) = (Vec::new(), file.tree.root().all());
    while let Some(node) = nodes.next() {
        if node.node_kind() == NodeKind::Import || ["type", "type_annotation"].contains(&node.grammar_kind()) {
            nodes.by_ref().take(node.all().len() - 1).for_each(drop);
            continue;
        }
        let statement = [node].into_iter().chain(node.ancestors()).find(is_statement).unwrap_or(node);
        found.push((node, Position { line: line_of(node), statement_line: line_of(statement) }));
    }
    found
}

/// Returns all mutations of a file. An edit that spans several places is listed once for each position.
pub fn mutations_in(file: &SuiteFile, operators: &'static Operators) -> Vec<Mutation> {
    let (mutator, mut seen) = (Mutator::new(operators, file), rustc_hash::FxHashSet::default());
    let mutations = executable_nodes(file)
        .into_iter()
        .flat_map(|(node, at)| mutator.of(node).into_iter().map(move |edit| Mutation { edit, at }));
    let is_change = |edit: &Edit| edit.text != file.tree.text[edit.bytes.clone()];
    let single = mutations.filter(|mutation| is_change(&mutation.edit) && seen.insert(mutation.edit.clone()));
    single.chain(constants::emptied_everywhere(file)).collect()
}

#[cfg(test)]
mod tests;

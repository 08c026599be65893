//! Small mistakes that can be seeded into production code, read from its syntax tree.

mod blind_spots;
mod constants;
mod mistakes;
pub mod operators;
pub mod runner;

use std::ops::Range;

pub use blind_spots::{READS_DATA, blind_spots};
use mistakes::Mistakes;
use operators::Operators;

use crate::engine::model::coverage::Lines;
use crate::engine::syntax::suites::{Form, Piece, SuiteFile};

const DROPPED: &str = "being dropped";

/// Where a piece stands, as coverage tools see it.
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
    /// What happens to the old text, where the new one is hard to read: "being dropped".
    pub meaning: Option<&'static str>,
    /// What the file needs at its end to compile.
    appendix: String,
    /// It spoils one word of a text, which only a test that spells the word looks for.
    pub is_of_word: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fault {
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

/// The pieces of a file that can run, in order: all but imports and type annotations.
pub fn running_pieces(file: &SuiteFile) -> Vec<(Piece<'_>, Position)> {
    let breaks: Vec<usize> = memchr::memchr_iter(b'\n', file.tree.text.as_bytes()).collect();
    let line_of = |piece: Piece| 1 + breaks.partition_point(|&at| at < piece.bytes().start) as u32;
    let is_statement = |at: &Piece| at.parent().is_some_and(|at| at.holds_statements() || at.parent().is_none());
    let (mut found, mut pieces) = (Vec::new(), file.tree.root().all());
    while let Some(piece) = pieces.next() {
        if piece.form() == Form::Import || ["type", "type_annotation"].contains(&piece.kind()) {
            pieces.by_ref().take(piece.all().len() - 1).for_each(drop);
            continue;
        }
        let statement = [piece].into_iter().chain(piece.ancestors()).find(is_statement).unwrap_or(piece);
        found.push((piece, Position { line: line_of(piece), statement_line: line_of(statement) }));
    }
    found
}

/// One edit may stand at several positions.
pub fn faults_in(file: &SuiteFile, operators: &'static Operators) -> Vec<Fault> {
    let (mistakes, mut seen) = (Mistakes::new(operators, file), rustc_hash::FxHashSet::default());
    let faults = running_pieces(file)
        .into_iter()
        .flat_map(|(piece, at)| mistakes.of(piece).into_iter().map(move |edit| Fault { edit, at }));
    let is_change = |edit: &Edit| edit.text != file.tree.text[edit.bytes.clone()];
    let single = faults.filter(|fault| is_change(&fault.edit) && seen.insert(fault.edit.clone()));
    single.chain(constants::emptied_everywhere(file)).collect()
}

#[cfg(test)]
mod tests;

//! Small mistakes that can be seeded into production code, read from its syntax tree.

mod recipes;

use std::ops::Range;

use recipes::{OPERATORS, RECIPES, Recipes};

use super::suites::{Form, Piece, SuiteFile, Value};
use crate::engine::model::RepoPath;

/// One replacement in one file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fault {
    pub bytes: Range<usize>,
    pub text: String,
    pub line: u32,
    /// Where its statement begins, which is the only line that some coverage tools count.
    pub statement_line: u32,
}

impl Fault {
    pub fn seeded_in(&self, source: &str) -> String {
        [&source[..self.bytes.start], &self.text, &source[self.bytes.end..]].concat()
    }
}

/// In the order of the source.
pub fn faults_in(file: &SuiteFile) -> Vec<Fault> {
    let Some(recipes) = recipes_for(file.dialect.habits().language) else { return Vec::new() };
    let breaks: Vec<usize> = memchr::memchr_iter(b'\n', file.tree.text.as_bytes()).collect();
    let line_of = |piece: Piece| 1 + breaks.partition_point(|&at| at < piece.bytes().start) as u32;
    let (mut faults, mut pieces) = (Vec::new(), file.tree.root().all());
    while let Some(piece) = pieces.next() {
        if piece.form() == Form::Import || ["type", "return_type", "result", "tag"].contains(&piece.field()) {
            pieces.by_ref().take(piece.all().len() - 1).for_each(drop);
            continue;
        }
        let is_statement = |at: &Piece| at.parent().is_some_and(|at| at.form() == Form::Block || at.parent().is_none());
        for text in replacements(recipes, piece).into_iter().filter(|text| text != piece.text()) {
            let statement = [piece].into_iter().chain(piece.ancestors()).find(is_statement).unwrap_or(piece);
            faults.push(Fault { bytes: piece.bytes(), text, line: line_of(piece), statement_line: line_of(statement) });
        }
    }
    faults
}

/// Where a compiled copy of the file lies that its tools would take for current after a quick edit.
pub fn compiled_copy(language: &str, file: &RepoPath) -> Option<RepoPath> {
    file.parent().join(recipes_for(language)?.compiled_folder?)
}

fn recipes_for(language: &str) -> Option<&'static Recipes> {
    RECIPES.iter().find(|recipes| recipes.language == language)
}

fn replacements(recipes: &Recipes, piece: Piece) -> Vec<String> {
    let (text, Some(parent)) = (piece.text(), piece.parent()) else { return Vec::new() };
    let mut found = match piece.form() {
        Form::Token if recipes.operations.contains(&parent.kind()) => {
            let others = OPERATORS.iter().find(|(operator, _)| *operator == text).map_or(&[][..], |(_, others)| others);
            let is_sign = parent.children().next() == Some(piece) && !["!", "not", "-", "++", "--"].contains(&text);
            others.iter().filter(|_| !is_sign).map(|&other| other.to_owned()).collect()
        }
        Form::Literal(kind) => constants(kind, text),
        Form::Label if ["string_content", "string_fragment"].contains(&piece.kind()) => vec![format!("{text}?")],
        _ => Vec::new(),
    };
    if piece.field() == "condition" && piece.operation().is_none() && parent.kind().starts_with("if") {
        found.push(format!("{}({text})", recipes.negation));
    }
    if piece.form() != Form::Token && (recipes.is_returned)(piece) {
        found.push((recipes.other_result)(piece).to_owned());
    }
    let changes_state = piece.target().is_some_and(|target| !target.all().any(Piece::declares));
    let acts = matches!(piece.bare().form(), Form::Call | Form::Throw) || changes_state;
    if acts && parent.form() == Form::Block {
        found.push(recipes.empty_statement.to_owned());
    }
    found
}

fn constants(kind: Value, text: &str) -> Vec<String> {
    let digits = text.replace('_', "");
    match (kind, digits.trim_end_matches(['L', 'n']).parse::<i64>(), digits.parse::<f64>()) {
        (Value::Whole, Ok(number), _) => {
            let suffix = &digits[digits.trim_end_matches(['L', 'n']).len()..];
            [1, -1].into_iter().filter_map(|step| Some(format!("({}{suffix})", number.checked_add(step)?))).collect()
        }
        (Value::Fraction, _, Ok(number)) => vec![format!("({:?})", number + 1.0)],
        (Value::Whole | Value::Fraction | Value::Letter, ..) => vec![format!("({text} + 1)")],
        (Value::Truth, ..) => {
            let pairs = [("true", "false"), ("false", "true"), ("True", "False"), ("False", "True")];
            pairs.into_iter().filter(|(own, _)| *own == text).map(|(_, other)| other.to_owned()).collect()
        }
        // One test may look at how a text begins, and another at how it ends.
        (Value::Text, ..) => {
            let is_quote = |letter: char| "\"'`".contains(letter);
            let opening = text.find(is_quote).unwrap_or_default();
            let width =
                if text.len() >= opening + 6 && ["\"\"\"", "'''"].iter().any(|at| text.ends_with(at)) { 3 } else { 1 };
            let mut ends = vec![opening + width, text.rfind(is_quote).unwrap_or_default() + 1 - width];
            ends.dedup();
            ends.into_iter().filter_map(|at| Some([text.get(..at)?, "Z", text.get(at..)?].concat())).collect()
        }
        (Value::Nothing, ..) => Vec::new(),
    }
}

#[cfg(test)]
mod tests;

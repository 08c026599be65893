//! Code whose branches no coverage tool sees, and into which no fault is seeded.

use super::{Position, running_pieces};
use crate::engine::syntax::lists::starts_with_any;
use crate::engine::syntax::suites::{Form, Idioms, Piece, SuiteFile, Value};

const QUERIES: [&str; 4] = ["select", "update", "delete", "insert"];
pub const READS_DATA: &str = "reads data";

/// Each with a clause that says what the code does there.
pub fn blind_spots(file: &SuiteFile, idioms: &Idioms) -> Vec<(Position, &'static str)> {
    let pieces = running_pieces(file).into_iter();
    let mut found: Vec<_> = pieces.filter_map(|(piece, at)| Some((at, hidden_work(piece, idioms)?))).collect();
    for comment in
        file.tree.comments.iter().filter(|at| starts_with_any(&file.tree.text[at.start..], idioms.embed_directives))
    {
        let line = file.line_of(comment.start) + 1;
        found.push((Position { line, statement_line: line }, READS_DATA));
    }
    found
}

fn hidden_work(piece: Piece, idioms: &Idioms) -> Option<&'static str> {
    let (callee, name) = (piece.callee(), piece.last_name());
    let root = callee.and_then(|callee| callee.chain().last()).map_or("", Piece::text);
    let is_method = callee.is_some_and(|callee| callee.form() == Form::Member);
    let is_reader = idioms.file_readers.contains(&name) || !is_method && idioms.file_reader_functions.contains(&name);
    if idioms.regex_kinds.contains(&piece.kind())
        || idioms.regex_modules.contains(&root)
        || is_method && idioms.regex_methods.contains(&name)
    {
        Some("uses a regular expression")
    } else if callee.is_some() && is_reader {
        Some(READS_DATA)
    } else {
        is_query(piece).then_some("holds a query")
    }
}

fn is_query(piece: Piece) -> bool {
    if !matches!(piece.form(), Form::Literal(Value::Text) | Form::Label) {
        return false;
    }
    let text = piece.text().to_lowercase();
    let mut words = text.split(|letter: char| !letter.is_alphabetic()).filter(|word| word.len() > 1);
    words.next().is_some_and(|first| QUERIES.contains(&first)) && words.any(|at| ["from", "set", "into"].contains(&at))
}

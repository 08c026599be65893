//! Decides which symbol a comment is about.

use std::ops::Range;

use super::builder::Builder;
use crate::engine::syntax::facts::{NoteKind, SymbolKind};

pub struct Comment {
    pub bytes: Range<usize>,
    pub lines: Range<u32>,
}

impl Builder {
    /// Records a comment or docstring, keeping only the lines that could contain a requirement id or a label.
    pub fn prose(&mut self, symbol: u32, kind: NoteKind, first_line: u32, text: &str) {
        for (line, text) in (first_line..).zip(text.lines()) {
            if text.bytes().any(|byte| byte.is_ascii_digit() || byte == b'@') {
                self.note(symbol, kind, line, text.trim());
            }
        }
    }

    pub(super) fn attach_comments(&mut self, source: &str) {
        let (comments, code_start) = (std::mem::take(&mut self.comments), self.code_start.unwrap_or(usize::MAX));
        let opens_line = |comment: &Comment| {
            source[..comment.bytes.start]
                .trim_end_matches([' ', '\t'])
                .bytes()
                .next_back()
                .is_none_or(|byte| byte == b'\n')
        };
        for block in comments.chunk_by(|a, b| a.lines.end == b.lines.start && opens_line(a) && opens_line(b)) {
            let (first, last) = (&block[0], &block[block.len() - 1]);
            let below = self.definition_after(last).filter(|_| opens_line(first));
            let (symbol, kind) = match below {
                Some(symbol) => (symbol, NoteKind::Comment),
                None if first.bytes.start < code_start => (0, NoteKind::Header),
                None => (self.symbol_around(first), NoteKind::Comment),
            };
            for comment in block {
                self.prose(symbol, kind, comment.lines.start, &source[comment.bytes.clone()]);
            }
        }
        self.facts.notes.sort_by_key(|note| (note.symbol, note.line));
    }

    fn definition_after(&self, comment: &Comment) -> Option<u32> {
        let symbols = &self.facts.symbols;
        let next = symbols.partition_point(|symbol| (symbol.bytes.start as usize) < comment.bytes.end).max(1);
        let symbol = symbols.get(next)?;
        (symbol.lines.start <= comment.lines.end && symbol.kind != SymbolKind::Import).then_some(next as u32)
    }

    /// Finds the symbol that contains a comment. It goes by line, since a comment after a one-line definition is
    /// outside its bytes.
    fn symbol_around(&self, comment: &Comment) -> u32 {
        let symbols = &self.facts.symbols;
        let last_begun = symbols.partition_point(|symbol| (symbol.bytes.start as usize) < comment.bytes.start);
        let mut around = self.facts.lineage(last_begun.saturating_sub(1) as u32);
        around.find(|&at| self.facts.symbol(at).lines.contains(&comment.lines.start)).unwrap_or(0)
    }
}

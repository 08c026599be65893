//! Parses Python with Ruff's parser, within limits on size and nesting.

use std::ops::Range;

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::{ModModule, PySourceType};
use ruff_python_parser::{Mode, Parsed, lexer, parse_unchecked_source};
use ruff_text_size::{Ranged, TextRange, TextSize};

use crate::engine::languages::PARSER_STACK_BYTES;
use crate::engine::model::ParseLimits;
use crate::engine::syntax::Unreadable;
use crate::engine::syntax::extract::DEEPEST;

/// Texts up to this size skip the nesting check. Parsing, reading and dropping a tree all recurse, but such a text
/// cannot overflow [`PARSER_STACK_BYTES`].
const UNCHECKED_BYTES: usize = 64 << 10;

pub struct Source<'t> {
    pub text: &'t str,
    pub parsed: Parsed<ModModule>,
    line_starts: Vec<u32>,
}

impl<'t> Source<'t> {
    /// `read` must fail for a tree that is deeper than [`DEEPEST`].
    pub fn parse<T>(
        text: &'t str,
        limits: ParseLimits,
        read: impl FnOnce(&Self) -> Result<T, Unreadable>,
    ) -> Result<T, Unreadable> {
        if text.len() as u64 > limits.bytes.min(u32::MAX.into()) {
            return Err(Unreadable::TooLarge);
        }
        if text.len() > UNCHECKED_BYTES && may_be_too_deep(text) {
            return Err(Unreadable::TooDeep);
        }
        let line_starts = [0].into_iter().chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at as u32 + 1));
        stacker::maybe_grow(PARSER_STACK_BYTES, PARSER_STACK_BYTES, || {
            let parsed = parse_unchecked_source(text, PySourceType::Python);
            read(&Self { text, parsed, line_starts: line_starts.collect() })
        })
    }

    pub fn of(&self, node: impl Ranged) -> &'t str {
        self.text.get(Range::<usize>::from(node.range())).unwrap_or_default()
    }

    pub fn line(&self, offset: TextSize) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset.to_u32()) as u32
    }

    /// The half-open, 1-based range of lines that a text range spans.
    pub fn lines(&self, range: TextRange) -> Range<u32> {
        let last = range.end().checked_sub(TextSize::new(1)).unwrap_or_default().max(range.start());
        self.line(range.start())..self.line(last) + 1
    }

    /// The end of a block, including trailing comments that are indented as part of it. Its header begins at `header`.
    pub fn end_of_block(&self, header: TextSize, end: TextSize) -> TextSize {
        let indent = || (header.to_u32() - self.line_starts[self.line(header) as usize - 1]) as usize;
        let (mut found, mut start) = (end, end.to_usize());
        for (number, line) in self.text.get(start..).unwrap_or_default().split_inclusive('\n').enumerate() {
            let content = line.trim_ascii_start();
            if content.starts_with('#') && (number == 0 || line.len() - content.len() > indent()) {
                found = TextSize::new((start + line.trim_end_matches(['\r', '\n']).len()) as u32);
            } else if !content.is_empty() {
                break;
            }
            start += line.len();
        }
        found
    }
}

/// Estimates nesting from tokens alone: an expression is no deeper than the number of its operators and brackets
/// between commas.
fn may_be_too_deep(text: &str) -> bool {
    use TokenKind::*;
    // For each open bracket or lambda's parameter list: its kind, the depth inside it, and the depth after it.
    let (mut tokens, mut open, mut depth) = (lexer::lex(text, Mode::Module), Vec::new(), 0);
    while depth <= DEEPEST {
        match tokens.next_token() {
            EndOfFile => return false,
            kind @ (Lpar | Lsqb | Lbrace | Lambda) => {
                open.push((kind, depth + 1, depth + usize::from(kind != Lbrace)));
                depth += 1;
            }
            end @ (Rpar | Rsqb | Rbrace | Colon) => {
                let pairs = [(Lpar, Rpar), (Lsqb, Rsqb), (Lbrace, Rbrace), (Lambda, Colon)];
                depth = open.pop_if(|(start, ..)| pairs.contains(&(*start, end))).map_or(depth, |(.., after)| after);
            }
            Comma | Semi | Newline => depth = open.last().map_or(0, |&(_, inside, _)| inside),
            kind => depth += usize::from(kind.is_operator() || kind.is_keyword()),
        }
    }
    true
}

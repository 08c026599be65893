//! Converts Ruff's syntax tree to a [`Tree`], using the kind and field names of tree-sitter's Python grammar.
//!
//! The tokens between a node's children become its children too, so a node without special handling loses nothing.

use ruff_python_ast::token::{Token, TokenKind, parenthesized_range};
use ruff_python_ast::{AnyNodeRef, Expr};
use ruff_text_size::{Ranged, TextRange, TextSize};
use rustc_hash::FxHashMap;

use super::{NodeKind, Python, Tree};
use crate::engine::languages::python::source::Source;
use crate::engine::syntax::suites::build::{Builder, Seen};

const TOKENS: &str = "( ) [ ] { } : , ; . ... -> @ = := + - * / // % ** | & ^ ~ << >> < > <= >= == != += -= *= /= //= %= \
    **= |= &= ^= <<= >>= @= and as assert async await break case class continue def del elif else except finally for \
    from global if import in is lambda lazy match nonlocal not or pass raise return try type while with yield \
    None True False";

pub(super) type Field = &'static str;

pub(super) struct Emitter<'a> {
    pub source: &'a Source<'a>,
    /// The tokens that have not been emitted yet.
    tokens: &'a [Token],
    builder: Builder<'static>,
    /// The ids of kinds and fields, keyed by the address and length of their names.
    ids: FxHashMap<(usize, usize), u16>,
    /// By [`TokenKind`].
    token_names: [&'static str; 256],
}

pub(super) fn tree_of(source: &Source) -> Tree {
    let builder = Builder::new(&Python, source.text.to_owned(), source.parsed.has_invalid_syntax());
    let mut emitter =
        Emitter { source, tokens: source.parsed.tokens(), builder, ids: FxHashMap::default(), token_names: [""; 256] };
    emitter.node("module", "", TextRange::up_to(TextSize::of(source.text)), |emitter| {
        source.parsed.suite().iter().for_each(|statement| emitter.statement(statement));
    });
    emitter.builder.tree
}

impl Emitter<'_> {
    pub fn node(&mut self, kind: &'static str, field: Field, range: impl Ranged, children: impl FnOnce(&mut Self)) {
        let range = range.range();
        if self.open(kind, field, range, None) {
            children(self);
            self.tokens_until(range.end());
            self.builder.leave();
        } else {
            self.pass_until(range.end());
        }
    }

    /// A node whose children are its tokens.
    pub fn plain(&mut self, kind: &'static str, field: Field, range: impl Ranged) {
        self.node(kind, field, range, |_| {});
    }

    /// A node without children.
    pub fn leaf(&mut self, kind: &'static str, field: Field, range: impl Ranged) {
        let end = range.end();
        self.node(kind, field, range, |emitter| emitter.pass_until(end));
    }

    /// Emits the source text as an extra label, so that it is compared verbatim: renamed variables and different
    /// literals in it do not compare equal.
    pub fn spelled(&mut self, range: impl Ranged) {
        self.open("spelling", "", range.range(), Some(NodeKind::Label));
    }

    /// A string with computed parts.
    pub fn template(&mut self, field: Field, range: TextRange, children: impl FnOnce(&mut Self)) {
        self.open("string", field, range, Some(NodeKind::Other));
        children(self);
        self.pass_until(range.end());
        self.builder.leave();
    }

    /// The next token that is not layout, before an offset.
    pub fn peek(&self, before: TextSize) -> Option<&Token> {
        use TokenKind::*;
        let mut tokens = self.tokens.iter().take_while(|token| token.start() < before);
        tokens.find(|token| {
            !matches!(
                token.kind(),
                Comment | Newline | NonLogicalNewline | Indent | Dedent | Comma | Semi | Lpar | Rpar | Lbrace
            )
        })
    }

    /// The range from the next token that is not layout to `end`.
    pub fn next_to(&self, end: TextSize) -> TextRange {
        TextRange::new(self.peek(end).map_or(end, Ranged::start), end)
    }

    pub fn with_brackets(&self, expression: &Expr, parent: AnyNodeRef) -> TextRange {
        parenthesized_range(expression.into(), parent, self.source.parsed.tokens()).unwrap_or(expression.range())
    }

    fn id(&mut self, name: &'static str) -> u16 {
        let next = self.ids.len() as u16 + 1;
        *self.ids.entry((name.as_ptr().addr(), name.len())).or_insert(next)
    }

    fn open(&mut self, kind: &'static str, field: Field, range: TextRange, node_kind: Option<NodeKind>) -> bool {
        self.tokens_until(range.start());
        self.enter(kind, field, range, node_kind)
    }

    fn enter(&mut self, kind: &'static str, field: Field, range: TextRange, node_kind: Option<NodeKind>) -> bool {
        let (kind_id, field_id) = (self.id(kind), if field.is_empty() { 0 } else { self.id(field) });
        self.builder.learn_field(field_id, || field);
        let usual = self.builder.node_kind(kind_id, kind, true);
        let (node_kind, bytes) = (node_kind.unwrap_or(usual), range.into());
        self.builder.enter(Seen { kind, kind_id, field_id, node_kind, bytes, has_receiver: false })
    }

    fn next_token(&mut self, before: TextSize) -> Option<Token> {
        let (&token, rest) = self.tokens.split_first().filter(|(token, _)| token.start() < before)?;
        self.tokens = rest;
        if token.kind() == TokenKind::Comment {
            self.builder.tree.comments.push(token.range().into());
        }
        Some(token)
    }

    fn pass_until(&mut self, end: TextSize) {
        while self.next_token(end).is_some() {}
    }

    fn tokens_until(&mut self, end: TextSize) {
        use TokenKind::*;
        while let Some(token) = self.next_token(end) {
            let second = || self.peek(end).map(Token::as_tuple);
            let (kind, last, node_kind) = match token.kind() {
                Comment | Newline | NonLogicalNewline | Indent | Dedent | Lpar | Rpar => continue,
                Name => ("identifier", token.range(), NodeKind::Name),
                Not if let Some((In, last)) = second() => ("not in", last, NodeKind::Token),
                Is if let Some((Not, last)) = second() => ("is not", last, NodeKind::Token),
                Exclamation if let Some((Name, last)) = second() => ("type_conversion", last, NodeKind::Label),
                _ => (self.name_of(token), token.range(), NodeKind::Token),
            };
            self.pass_until(last.end());
            self.enter(kind, "", token.range().cover(last), Some(node_kind));
        }
    }

    fn name_of(&mut self, token: Token) -> &'static str {
        let name = &mut self.token_names[token.kind() as usize];
        if name.is_empty() {
            *name = TOKENS.split(' ').find(|known| *known == self.source.of(token)).unwrap_or("?");
        }
        name
    }
}

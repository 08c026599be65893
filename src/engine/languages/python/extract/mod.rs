//! Extracts a Python file's `Facts` (its symbols and the names that each uses) from Ruff's syntax tree. Each symbol
//! gets a digest: a hash of its tokens and tree structure, which ignores comments and formatting.

mod calls;
mod definitions;
mod imports;
mod relations;
mod statements;
#[cfg(test)]
mod tests;
mod typing;

use std::ops::Range;

use ruff_python_ast::token::{Token, TokenKind};
use ruff_python_ast::visitor::source_order::{self, SourceOrderVisitor, TraversalSignal};
use ruff_python_ast::{AnyNodeRef, Expr, InterpolatedStringElement, Stmt};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::SYNTAX;
use super::source::Source;
use crate::engine::model::ParseLimits;
use crate::engine::syntax::Unreadable;
use crate::engine::syntax::extract::{Builder, Comment, DEEPEST, Place, unquote};
use crate::engine::syntax::facts::{Facts, Role, SymbolKind, Traits};

pub fn read(text: &str, limits: ParseLimits) -> Result<Facts, Unreadable> {
    Source::parse(text, limits, facts_of)
}

pub fn facts_of(source: &Source) -> Result<Facts, Unreadable> {
    let mut reader = Reader {
        source,
        tokens: source.parsed.tokens(),
        facts: Builder::default(),
        path: Vec::new(),
        depth: 0,
        is_too_deep: false,
        is_deferred: false,
        handled_until: TextSize::default(),
        type_checking_range: TextRange::default(),
    };
    let whole = TextRange::up_to(TextSize::of(source.text));
    reader.facts.open(SymbolKind::Module, "", source.lines(whole), 0..whole.end().to_u32());
    definitions::body(&mut reader, source.parsed.suite(), false);
    reader.absorb_until(whole.end());
    if reader.is_too_deep {
        return Err(Unreadable::TooDeep);
    }
    reader.facts.facts.syntax_error =
        source.parsed.errors().iter().map(|error| source.line(error.location.start())).min();
    if reader.facts.facts.syntax_error.is_some() {
        reader.facts.set(Traits::UNPARSED);
    }
    Ok(reader.facts.finish(source.text, &SYNTAX))
}

struct Reader<'a> {
    source: &'a Source<'a>,
    /// The tokens that have not been added to a digest yet.
    tokens: &'a [Token],
    facts: Builder,
    /// The parts of a dotted name such as `a.b.c`. The buffer is reused to avoid allocating, since most expressions are
    /// such names.
    path: Vec<&'a str>,
    depth: usize,
    is_too_deep: bool,
    /// The current node lies in a function's body, and so does not run when the file is loaded.
    is_deferred: bool,
    /// Names that begin before this offset, such as assignment targets, are added to the digest but are not recorded as
    /// uses.
    handled_until: TextSize,
    /// The range of the latest `if TYPE_CHECKING:` block.
    type_checking_range: TextRange,
}

/// Puts the parts of a dotted name such as `a.b.c` into `names`. Returns whether the whole expression is a dotted name,
/// which `f().b` is not.
fn read_path<'a>(mut expression: &'a Expr, names: &mut Vec<&'a str>) -> bool {
    names.clear();
    while let Expr::Attribute(member) = expression
        && names.len() < DEEPEST
    {
        names.push(&member.attr);
        expression = &member.value;
    }
    names.extend(expression.as_name_expr().map(|first| first.id.as_str()));
    names.reverse();
    expression.is_name_expr()
}

fn path(expression: &Expr) -> Option<Vec<&str>> {
    let mut names = Vec::new();
    read_path(expression, &mut names).then_some(names)
}

fn last_name(expression: &Expr) -> &str {
    match expression {
        Expr::Name(name) => &name.id,
        Expr::Attribute(member) => &member.attr,
        _ => "",
    }
}

fn plain_string(expression: &Expr) -> Option<&str> {
    match expression {
        Expr::StringLiteral(string) => Some(string.value.to_str()),
        Expr::FString(string) => match &*string.as_single_part_fstring()?.elements {
            [InterpolatedStringElement::Literal(only)] => Some(only),
            _ => None,
        },
        _ => None,
    }
}

fn without_subscripts(mut expression: &Expr) -> &Expr {
    while let Expr::Subscript(subscript) = expression {
        expression = &subscript.value;
    }
    expression
}

impl<'a> Reader<'a> {
    /// Records `statement` as a symbol. The tokens and uses that `inner` visits are attributed to that symbol.
    fn symbol(&mut self, statement: &Stmt, kind: SymbolKind, label: &str, inner: impl FnOnce(&mut Self)) {
        let is_compound = !matches!(kind, SymbolKind::Value) && statements::has_block(statement);
        let end =
            if is_compound { self.source.end_of_block(statement.start(), statement.end()) } else { statement.end() };
        self.facts.code_start.get_or_insert(statement.start().to_usize());
        let lines = self.source.lines(TextRange::new(statement.start(), end));
        self.facts.open(kind, label, lines, statement.start().to_u32()..end.to_u32());
        inner(self);
        self.absorb_until(statement.end());
        self.facts.close();
    }

    fn place(&self, within: impl Ranged, node: impl Ranged) -> Place {
        Place { lines: self.source.lines(node.range()), byte: within.start().to_u32() }
    }

    /// If the expression is a name or a dotted name, records a use of it with the given role.
    fn relates(&mut self, expression: &'a Expr, role: Role) {
        if read_path(expression, &mut self.path) {
            self.facts.uses(&self.path, role);
        }
    }

    fn runs_on_load(&mut self, callee: &'a Expr) {
        let is_path = read_path(callee, &mut self.path);
        self.facts.runs_on_load(is_path.then_some(&self.path));
    }

    fn deferred(&mut self, inner: impl FnOnce(&mut Self)) {
        let before = std::mem::replace(&mut self.is_deferred, true);
        inner(self);
        self.is_deferred = before;
    }

    fn next_token(&mut self, before: TextSize) -> Option<Token> {
        let (&token, rest) = self.tokens.split_first().filter(|(token, _)| token.start() < before)?;
        self.tokens = rest;
        if token.kind() == TokenKind::Comment {
            let line = self.source.line(token.start());
            self.facts.comments.push(Comment { bytes: Range::from(token.range()), lines: line..line + 1 });
        }
        Some(token)
    }

    fn absorb_until(&mut self, end: TextSize) {
        use TokenKind::*;
        while let Some(token) = self.next_token(end) {
            match token.kind() {
                Comment | Newline | NonLogicalNewline | Indent | Dedent | Comma | Semi | Lpar | Rpar => {}
                Name | Int | Float | Complex | FStringMiddle | TStringMiddle | Unknown => {
                    self.facts.add_text_to_digest(self.source.of(token))
                }
                // The quote style does not affect the digest, but a raw-string prefix does.
                kind @ (String | FStringStart | TStringStart) => {
                    let text = self.source.of(token);
                    let is_raw =
                        text.bytes().take_while(u8::is_ascii_alphabetic).any(|at| at.eq_ignore_ascii_case(&b'r'));
                    self.facts.add_to_digest(is_raw.into());
                    self.facts.add_text_to_digest(if kind == String { unquote(text) } else { "" });
                }
                kind => self.facts.add_to_digest(kind as u64),
            }
        }
    }

    /// Keeps a node's tokens out of the digest.
    fn skip(&mut self, node: impl Ranged) {
        self.absorb_until(node.start());
        while self.next_token(node.end()).is_some() {}
    }

    fn expression(&mut self, expression: &'a Expr) {
        let is_handled = expression.start() < self.handled_until;
        typing::access(self, expression);
        match expression {
            Expr::Name(_) | Expr::Attribute(_) if read_path(expression, &mut self.path) => {
                if !is_handled {
                    self.facts.uses(&self.path, Role::Reads);
                }
                if self.path.ends_with(&["mark", "django_db"]) {
                    self.facts.set(Traits::LOADS_BY_NAME);
                }
                if matches!(self.path[..], [.., "getdoc"] | [_, .., "__doc__"] | [_, .., "__doc__", _]) {
                    self.facts.set(Traits::READS_DOCSTRINGS);
                }
                return self.facts.add_to_digest(self.path.len() as u64);
            }
            Expr::Attribute(member) if !is_handled => {
                self.facts.mentions(&member.attr);
                if member.attr.as_str() == "__doc__" {
                    self.facts.set(Traits::READS_DOCSTRINGS);
                }
            }
            Expr::Call(call) => {
                if !self.is_deferred && !is_handled {
                    self.runs_on_load(&call.func);
                }
                calls::read(self, call);
            }
            Expr::Lambda(lambda) => {
                if self.enter_node(expression.into()).is_traverse() {
                    lambda.parameters.iter().for_each(|parameters| self.visit_parameters(parameters));
                    self.deferred(|reader| reader.visit_expr(&lambda.body));
                }
                return self.leave_node(expression.into());
            }
            _ => {}
        }
        source_order::walk_expr(self, expression);
    }
}

impl<'a> SourceOrderVisitor<'a> for Reader<'a> {
    fn enter_node(&mut self, node: AnyNodeRef<'a>) -> TraversalSignal {
        self.depth += 1;
        self.is_too_deep |= self.depth > DEEPEST;
        self.facts.add_to_digest(node.kind() as u64);
        match node {
            AnyNodeRef::StringLiteral(_)
            | AnyNodeRef::BytesLiteral(_)
            | AnyNodeRef::FString(_)
            | AnyNodeRef::TString(_) => self.facts.string(self.source.text, node.range().into(), &SYNTAX),
            // `{total = }` prints its own source text, so its whitespace matters.
            AnyNodeRef::InterpolatedElement(element) if element.debug_text.is_some() => {
                self.facts.add_text_to_digest(self.source.of(element))
            }
            _ => {
                statements::enter(self, node);
                typing::declare(self, node);
            }
        }
        if self.is_too_deep { TraversalSignal::Skip } else { TraversalSignal::Traverse }
    }

    fn leave_node(&mut self, _: AnyNodeRef<'a>) {
        self.depth -= 1;
        self.facts.add_to_digest(u64::MAX);
    }

    fn visit_stmt(&mut self, statement: &'a Stmt) {
        // Hash exactly the statement's own tokens, so that its neighbours do not affect its digest.
        self.absorb_until(statement.start());
        let (first, branch) = (self.facts.facts.symbols.len(), self.facts.symbol().digest);
        statements::read(self, statement);
        self.absorb_until(statement.end());
        // The digest must also reflect which branch a definition is in, and where in a function an import is.
        match self.facts.within() {
            SymbolKind::Statement => self.facts.facts.symbols[first..].iter_mut().for_each(|it| it.digest ^= branch),
            SymbolKind::Function | SymbolKind::Method
                if statement.is_import_stmt() || statement.is_import_from_stmt() =>
            {
                self.facts.add_to_digest(0)
            }
            _ => {}
        }
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        self.expression(expression);
    }
}

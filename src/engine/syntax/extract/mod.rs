//! Extracts [`Facts`] from source text. Most languages do so through a [`Walk`], a non-recursive traversal of
//! tree-sitter's tree.

mod builder;
mod chains;
mod literals;
mod notes;
mod scopes;
mod typing;
mod walk;

pub(crate) use builder::{Builder, NewImport, Place, statement_label};
pub(crate) use chains::{Chain, LONGEST_CHAIN};
pub(crate) use literals::{unquote, with_http_method};
pub(crate) use notes::Comment;
pub(crate) use typing::Typing;
pub(crate) use walk::{Walk, named_children};

use super::facts::Facts;
use super::grammar::Extractor;
use super::suites::{Dialect, Parsing, SuiteFile, Tree};
use super::{Grammar, Unreadable};
use crate::engine::model::ParseLimits;

/// The nesting limit. It is far beyond hand-written code, and low enough for work that is quadratic in the depth.
pub(crate) const DEEPEST: usize = 2000;

pub fn extract(grammar: &'static Grammar, text: &str, limits: ParseLimits) -> Result<Facts, Unreadable> {
    check_is_code(text)?;
    match grammar.extractor {
        Extractor::NodeVisitor(visitor) => Walk::run(grammar, visitor, text, &grammar.parse_and_repair(text, limits)?),
        Extractor::OwnParser(read) => read(text, limits),
    }
}

/// Extracts the facts, and builds a [`SuiteFile`] from the same parse. The latter is `None` if it needs a separate
/// parse.
pub fn extract_with_suite(
    grammar: &'static Grammar,
    dialect: &'static dyn Dialect,
    text: &str,
    limits: ParseLimits,
) -> Result<(Facts, Option<SuiteFile>), Unreadable> {
    check_is_code(text)?;
    let suite = |tree| SuiteFile::of(grammar, dialect, tree, limits);
    let Extractor::NodeVisitor(visitor) = grammar.extractor else {
        return match dialect.rules().parsing {
            Parsing::OwnParser(parse) => parse(text, limits).map(|(facts, tree)| (facts, Some(suite(tree)))),
            Parsing::Grammar | Parsing::Rewritten(_) => Ok((extract(grammar, text, limits)?, None)),
        };
    };
    let parsed = grammar.parse_and_repair(text, limits)?;
    let is_rewritten = matches!(dialect.rules().parsing, Parsing::Rewritten(rewrite) if rewrite(text) != text);
    let tree = (!is_rewritten).then(|| Tree::of(grammar, dialect, &parsed.tree, text.to_owned()));
    Ok((Walk::run(grammar, visitor, text, &parsed)?, tree.map(suite)))
}

fn check_is_code(text: &str) -> Result<(), Unreadable> {
    match memchr::memchr(0, &text.as_bytes()[..text.len().min(8000)]) {
        Some(_) => Err(Unreadable::Binary),
        None if is_minified(text) => Err(Unreadable::Minified),
        None => Ok(()),
    }
}

/// A file counts as minified if it is over 20 kB and its lines average over 1,000 bytes.
fn is_minified(text: &str) -> bool {
    text.len() > 20_000 && text.len() / (1 + memchr::memchr_iter(b'\n', text.as_bytes()).count()) > 1000
}

#[cfg(test)]
mod tests;

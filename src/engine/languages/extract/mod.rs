//! From a syntax tree to [`Facts`], in one pass and without recursion. Each language steers it through [`Walk`].

mod builder;
mod literals;
mod notes;
mod scopes;
mod walk;

pub(super) use builder::NewImport;
pub(super) use literals::unquote;
pub(super) use walk::{Walk, named_children};

use super::facts::Facts;
use super::suites::{Dialect, SuiteFile};
use super::{Grammar, Unreadable};
use crate::engine::model::ParseLimits;

pub fn extract(grammar: &'static Grammar, text: &str, limits: ParseLimits) -> Result<Facts, Unreadable> {
    Walk::run(grammar, text, parse(grammar, text, limits)?.root_node())
}

/// The facts, and from the same parse the file as a dialect reads it. That is `None` if it needs a parse of its own.
pub fn extract_with_suite(
    grammar: &'static Grammar,
    dialect: &'static dyn Dialect,
    text: &str,
    limits: ParseLimits,
) -> Result<(Facts, Option<SuiteFile>), Unreadable> {
    let tree = parse(grammar, text, limits)?;
    let suite =
        (dialect.prepare(text) == text).then(|| SuiteFile::of(grammar, dialect, &tree, text.to_owned(), limits));
    Ok((Walk::run(grammar, text, tree.root_node())?, suite))
}

fn parse(grammar: &Grammar, text: &str, limits: ParseLimits) -> Result<tree_sitter::Tree, Unreadable> {
    if memchr::memchr(0, &text.as_bytes()[..text.len().min(8000)]).is_some() {
        return Err(Unreadable::Binary);
    }
    if is_minified(text) {
        return Err(Unreadable::Minified);
    }
    grammar.parse(text, limits)
}

/// Nobody writes twenty kilobytes in lines that average a thousand characters.
fn is_minified(text: &str) -> bool {
    text.len() > 20_000 && text.len() / (1 + memchr::memchr_iter(b'\n', text.as_bytes()).count()) > 1000
}

#[cfg(test)]
mod tests;

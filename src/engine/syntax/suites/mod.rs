//! Reads and edits test files: their outline, their assertions, and removing or folding tests. A `Dialect` supplies
//! what is specific to a language.

pub(crate) mod build;
mod checks;
mod cursor;
pub(crate) mod fold;
mod idioms;
mod outline;
pub(crate) mod removal;
#[cfg(test)]
mod tests;
mod tree;

use std::borrow::Cow;

pub use checks::Check;
pub(crate) use fold::{Fold, Folded};
pub use fold::{FoldRequest, fold};
pub use idioms::Idioms;
pub use outline::{Item, Role, SuiteFile};
pub use removal::{Replacement, remove_tests, replace};
pub use tree::{Node, NodeId, NodeKind, Tree, Value};

use super::Unreadable;
use super::facts::Facts;
use crate::engine::model::ParseLimits;

/// The role that a name has because of its position in the parent node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NameRole {
    Plain,
    /// A member, a key or a keyword argument.
    Label,
    /// A name whose spelling matters even where it is a local variable.
    Spelled,
    /// It declares local names.
    Binds,
    /// It declares a local name whose spelling matters.
    BindsSpelled,
}

/// How a test file's [`Tree`] is made.
pub enum Parsing {
    /// With the language's grammar.
    Grammar,
    /// With the grammar, after rewriting the text so that more of its structure is seen. Byte offsets must not change.
    Rewritten(fn(&str) -> Cow<'_, str>),
    /// With the language's own parser, which gives the facts from the same parse.
    OwnParser(OwnParser),
}

type OwnParser = fn(&str, ParseLimits) -> Result<(Facts, Tree), Unreadable>;

/// Static settings that describe a language and its test frameworks.
pub struct DialectRules {
    /// The language's name, as `Language::name` returns it.
    pub language: &'static str,
    pub parsing: Parsing,
    /// Whether a test's parameters request fixtures. Otherwise they are objects from the runner, such as `t` or `done`.
    pub has_fixtures: bool,
    pub has_docstrings: bool,
    /// Whether variables are named in camel case.
    pub has_camel_case: bool,
    /// Whether a file's tests are wrapped in an outer class whose name just repeats the file's name.
    pub has_class_for_file: bool,
    /// Functions, and modules with all their functions, that are harmless: they assert nothing.
    pub harmless_calls: &'static [&'static str],
    pub harmless_fixtures: &'static [&'static str],
    /// Decorators, annotations, attributes and modifiers that check nothing.
    pub harmless_marks: &'static [&'static str],
    /// Base classes from outside the repository that check nothing.
    pub harmless_bases: &'static [&'static str],
    /// Comments that make a tool check something.
    pub checking_comments: &'static [&'static str],
}

/// How tests are written in one language and its test frameworks.
pub trait Dialect: Sync {
    fn rules(&self) -> &'static DialectRules;

    fn idioms(&self) -> &'static Idioms;

    fn node_kind(&self, kind: &str) -> NodeKind;

    /// The role of a name that fills this field of a parent node of this grammar kind.
    fn place(&self, parent: &str, field: &str) -> NameRole;

    /// Classifies a statement of a file, class or `describe`.
    fn item(&self, statement: Node) -> Item;

    /// The names that an import binds, each with the node that binds it.
    fn bindings<'a>(&self, import: Node<'a>) -> Vec<(&'a str, Node<'a>)>;

    /// The assertion that a node makes through the language's own syntax, such as Python's `assert`.
    fn check<'a>(&self, node: Node<'a>) -> Option<Check<'a>>;

    /// Whether a collected test is expected to contain assertions, unlike an example or a fuzz target.
    fn is_ordinary(&self, test: &Item) -> bool;

    /// Writes the parametrised test that replaces the first member, or says why these tests cannot be folded.
    fn fold(&self, fold: &Fold) -> Result<Folded, &'static str>;
}

//! Test files as each framework has them: their outline, their assertions, and how to edit them.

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

/// What a node's place in its parent says of the names in it.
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

/// What a language and its test frameworks do, as plain data.
pub struct DialectRules {
    /// As `Language::name` gives it.
    pub language: &'static str,
    /// Whether a test's parameters ask for fixtures. Otherwise they are the runner's handles, such as `t` or `done`.
    pub has_fixtures: bool,
    pub has_docstrings: bool,
    /// For the names of variables.
    pub has_camel_case: bool,
    /// Whether the outermost class only repeats the file's name.
    pub has_class_for_file: bool,
    /// Functions, and modules with all their functions, that check nothing.
    pub harmless_calls: &'static [&'static str],
    pub harmless_fixtures: &'static [&'static str],
    /// Decorators, annotations, attributes and modifiers that check nothing.
    pub harmless_marks: &'static [&'static str],
    /// Base classes from outside the repository that check nothing.
    pub harmless_bases: &'static [&'static str],
    /// Comments that make a tool check something.
    pub checking_comments: &'static [&'static str],
}

pub trait Dialect: Sync {
    fn rules(&self) -> &'static DialectRules;

    fn idioms(&self) -> &'static Idioms;

    /// A text with the same offsets, in which the parser finds more.
    fn prepare<'t>(&self, text: &'t str) -> Cow<'t, str> {
        Cow::Borrowed(text)
    }

    /// Where the language has a parser of its own: the facts, and from the same parse the tree.
    fn parse(&self, _text: &str, _limits: ParseLimits) -> Option<Result<(Facts, Tree), Unreadable>> {
        None
    }

    fn node_kind(&self, kind: &str) -> NodeKind;

    fn place(&self, parent: &str, field: &str) -> NameRole;

    /// What a statement of a file, class or `describe` is.
    fn item(&self, statement: Node) -> Item;

    /// The names that an import binds, each with the node that binds it.
    fn bindings<'a>(&self, import: Node<'a>) -> Vec<(&'a str, Node<'a>)>;

    /// The check that a node makes by the language's own syntax.
    fn check<'a>(&self, node: Node<'a>) -> Option<Check<'a>>;

    /// Whether a test that the runner collects is there to assert, unlike an example or a fuzz target.
    fn is_ordinary(&self, _test: &Item) -> bool {
        true
    }

    /// One parametrised test in place of the first member, or why the framework has none for these.
    fn fold(&self, fold: &Fold) -> Result<Folded, &'static str>;
}

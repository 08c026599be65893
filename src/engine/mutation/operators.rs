//! The mutation operators that all languages share, and what each language has to add.

use super::Edit;
use super::review::ReviewRules;
use crate::engine::syntax::suites::{Node, NodeKind};

/// A comparison moves across its boundary or is negated; any other operator is swapped or dropped.
pub const SWAPS: [(&str, &[&str]); 41] = [
    ("<", &["<=", ">="]),
    ("<=", &["<", ">"]),
    (">", &[">=", "<="]),
    (">=", &[">", "<"]),
    ("==", &["!="]),
    ("!=", &["=="]),
    ("===", &["!=="]),
    ("!==", &["==="]),
    ("is", &["is not"]),
    ("is not", &["is"]),
    ("in", &["not in"]),
    ("not in", &["in"]),
    ("+", &["-"]),
    ("-", &["+"]),
    ("*", &["/"]),
    ("/", &["*"]),
    ("//", &["/", "*"]),
    ("%", &["*"]),
    ("**", &["*"]),
    ("&", &["|"]),
    ("|", &["&"]),
    ("^", &["|"]),
    ("<<", &[">>"]),
    (">>", &["<<"]),
    (">>>", &[">>", "<<"]),
    ("&&", &["||"]),
    ("||", &["&&"]),
    ("??", &["&&", "||"]),
    ("and", &["or"]),
    ("or", &["and"]),
    ("!", &[""]),
    ("not", &[""]),
    ("+=", &["-=", "="]),
    ("-=", &["+=", "="]),
    ("*=", &["/=", "="]),
    ("/=", &["*=", "="]),
    ("%=", &["*="]),
    ("|=", &["&=", "="]),
    ("&=", &["|=", "="]),
    ("++", &["--"]),
    ("--", &["++"]),
];

/// Functions that are mistaken for each other.
#[rustfmt::skip]
pub const OPPOSITES: [[&str; 2]; 19] = [
    ["min", "max"], ["Min", "Max"], ["any", "all"], ["some", "every"], ["anyMatch", "allMatch"], ["floor", "ceil"],
    ["Floor", "Ceil"], ["lower", "upper"], ["toLowerCase", "toUpperCase"], ["ToLower", "ToUpper"],
    ["startswith", "endswith"], ["startsWith", "endsWith"], ["HasPrefix", "HasSuffix"], ["find", "rfind"],
    ["split", "rsplit"], ["indexOf", "lastIndexOf"], ["Index", "LastIndex"], ["strip", "lstrip"], ["rstrip", "strip"],
];

/// The suffixes that force a condition to true and to false, in a language with C's boolean operators.
pub const C_FORCINGS: [&str; 2] = ["|| true", "&& false"];

/// How code is mutated in one language.
pub struct Operators {
    /// The kinds of node whose tokens are operators.
    pub operations: &'static [&'static str],
    /// The suffixes that force a condition to true and to false.
    pub forcings: [&'static str; 2],
    /// Returns the code that replaces a dropped statement.
    pub without_effect: fn(&str) -> String,
    pub is_returned: fn(Node) -> bool,
    /// Replaces a value with another of the same type. If the result does not compile, only one run is wasted.
    pub other_value: fn(Node) -> Edit,
    pub plainest_error: Option<&'static str>,
    /// Returns a declaration that uses an imported function, for languages in which an unused import does not compile.
    pub keep_in_use: fn(&str) -> String,
    /// A bytecode cache folder beside the source. It is validated only by the source's size and its time in whole
    /// seconds, so it may be stale for a mutant.
    pub compiled_folder: Option<&'static str>,
    pub review: ReviewRules,
}

/// Whether the value is returned, by a `return` statement or as a function's expression body.
pub fn is_returned(value: Node) -> bool {
    let is_body = |parent: Node| {
        parent.node_kind() == NodeKind::Function && value.field() == "body" && value.node_kind() != NodeKind::Block
    };
    value.parent().is_some_and(|parent| parent.grammar_kind().starts_with("return_") || is_body(parent))
}

/// Passes a value through a function that is appended to the file.
pub fn through_helper(value: Node, name: &str, helper: &str) -> Edit {
    Edit { appendix: helper.to_owned(), ..Edit::new(value.bytes(), format!("{name}({})", value.text())) }
}

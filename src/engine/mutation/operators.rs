//! The mutation operators that all languages share, and what each language has to add.

use super::Edit;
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

/// The forcings of a language whose boolean operators are those of C.
pub const C_FORCINGS: [&str; 2] = ["|| true", "&& false"];

/// How code is mutated in one language.
pub struct Operators {
    /// The kinds of node whose tokens are operators.
    pub operations: &'static [&'static str],
    /// What follows a condition so that it holds, and so that it does not.
    pub forcings: [&'static str; 2],
    /// What stands for a dropped statement.
    pub without_effect: fn(&str) -> String,
    pub is_returned: fn(Node) -> bool,
    /// Another value of the same type. One that does not compile costs a run, and no more.
    pub other_value: fn(Node) -> Edit,
    pub plainest_error: Option<&'static str>,
    /// A declaration that names an imported function, where an unused import does not compile.
    pub keep_in_use: fn(&str) -> String,
    /// A folder beside the source, whose content is checked against the source's size and whole seconds only.
    pub compiled_folder: Option<&'static str>,
}

/// By a statement, or as all that a short function has for a body.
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

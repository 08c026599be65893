//! Reads and edits tests written for Rust's built-in test harness.

mod fold;
mod idioms;

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::engine::syntax::suites::{
    Check, Dialect, DialectRules, Fold, Folded, Idioms, Item, NameRole, Node, NodeKind, Parsing, Role, Value,
};

#[rustfmt::skip]
static RULES: DialectRules = DialectRules {
    language: "rust",
    parsing: Parsing::Rewritten(with_macros_as_calls),
    has_fixtures: false,
    has_docstrings: false,
    has_camel_case: false,
    has_class_for_file: false,
    harmless_calls: &[
        "println!", "eprintln!", "print!", "format!", "dbg!", "vec", "Vec", "String", "HashMap", "Box", "Some", "Ok",
        "Default", "drop",
    ],
    harmless_fixtures: &[],
    harmless_marks: &["test", "cfg", "allow"],
    harmless_bases: &[],
    checking_comments: &[],
};
/// Macros whose arguments are expressions.
static CALL_LIKE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(assert|assert_eq|assert_ne|println|eprintln|print|format|dbg)!\(").expect("the pattern is valid")
});

pub struct Rust;

/// Rewrites the `CALL_LIKE` macros as function calls, so that their arguments are parsed. Names are still read from the
/// original text.
fn with_macros_as_calls(text: &str) -> Cow<'_, str> {
    CALL_LIKE.replace_all(text, "${1}_(")
}

impl Dialect for Rust {
    fn idioms(&self) -> &'static Idioms {
        &idioms::IDIOMS
    }

    fn rules(&self) -> &'static DialectRules {
        &RULES
    }

    fn node_kind(&self, kind: &str) -> NodeKind {
        match kind {
            "identifier" | "type_identifier" | "self" | "super" | "crate" => NodeKind::Name,
            "field_identifier" | "primitive_type" => NodeKind::Label,
            "shorthand_field_identifier" => NodeKind::SpelledName,
            "integer_literal" => NodeKind::Literal(Value::Int),
            "float_literal" => NodeKind::Literal(Value::Float),
            "string_literal" | "raw_string_literal" => NodeKind::Literal(Value::Text),
            "char_literal" => NodeKind::Literal(Value::Char),
            "boolean_literal" => NodeKind::Literal(Value::Bool),
            "field_expression" | "scoped_identifier" | "scoped_type_identifier" => NodeKind::Member,
            "call_expression" | "macro_invocation" => NodeKind::Call,
            "struct_expression" => NodeKind::New,
            "await_expression" => NodeKind::Around,
            "let_declaration" | "assignment_expression" | "compound_assignment_expr" => NodeKind::Assignment,
            "closure_expression" | "function_item" => NodeKind::Function,
            "block" => NodeKind::Block,
            "use_declaration" => NodeKind::Import,
            "attribute_item" => NodeKind::Mark,
            "expression_statement" | "parenthesized_expression" | "attribute" => NodeKind::Wrapper,
            _ => NodeKind::Other,
        }
    }

    fn place(&self, parent: &str, field: &str) -> NameRole {
        match (parent, field) {
            ("scoped_identifier" | "scoped_type_identifier", "name") => NameRole::Label,
            ("token_tree" | "shorthand_field_initializer", _) | ("macro_invocation", "macro") => NameRole::Spelled,
            ("let_declaration" | "for_expression" | "let_condition" | "parameter" | "match_arm", "pattern") => {
                NameRole::Binds
            }
            ("closure_expression", "parameters") => NameRole::Binds,
            ("function_item" | "struct_item" | "const_item" | "static_item", "name") => NameRole::BindsSpelled,
            _ => NameRole::Plain,
        }
    }

    fn item(&self, statement: Node) -> Item {
        match statement.grammar_kind() {
            "use_declaration" => Item::of(Role::Import),
            "mod_item" if statement.child("body").is_some() => Item::defined_by(Role::Group, statement),
            "impl_item" => Item {
                name: statement
                    .child("type")
                    .and_then(|at| at.all().find(|at| at.is_name()))
                    .map_or("", Node::text)
                    .into(),
                ..Item::defined_by(Role::Group, statement)
            },
            "function_item" if is_test(statement) => Item::defined_by(Role::Test, statement),
            "static_item" => Item::variable(statement, true),
            _ if statement.child("name").is_some() => Item::defined_by(Role::Definition, statement),
            _ => Item::of(Role::Statement),
        }
    }

    fn bindings<'a>(&self, import: Node<'a>) -> Vec<(&'a str, Node<'a>)> {
        let is_listed =
            |node: &Node| node.field() == "argument" || node.parent().is_some_and(|at| at.grammar_kind() == "use_list");
        let named = import.all().filter(is_listed).map(|at| (at.child("alias").unwrap_or(at).last_name(), at));
        named.filter(|(name, _)| !["", "self", "_"].contains(name)).collect()
    }

    fn check<'a>(&self, node: Node<'a>) -> Option<Check<'a>> {
        let is_checked = match node.grammar_kind() {
            "try_expression" | "index_expression" => true,
            // These count as assertions, since the compiler checks them.
            "let_declaration" => node.child("type").is_some() && node.value().is_some_and(|at| !at.is_literal()),
            "generic_function" | "impl_item" | "unsafe_block" => true,
            "function_item" => node.child_text("return_type").contains("Result"),
            _ => false,
        };
        is_checked.then_some(Check::Other)
    }

    fn is_ordinary(&self, _: &Item) -> bool {
        true
    }

    fn fold(&self, fold: &Fold) -> Result<Folded, &'static str> {
        fold::cases(fold)
    }
}

/// Whether a function has a test attribute. In the tree, attributes are the item's preceding siblings.
fn is_test(function: Node) -> bool {
    let siblings = function.parent().into_iter().flat_map(Node::parts).take_while(|&sibling| sibling != function);
    siblings.fold(false, |is_marked, at| {
        at.node_kind() == NodeKind::Mark && (is_marked || at.last_name().ends_with("test"))
    })
}

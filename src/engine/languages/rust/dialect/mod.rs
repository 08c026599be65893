//! Rust's built-in test harness.

mod fold;
mod idioms;

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::engine::syntax::suites::{
    Check, Dialect, Fold, Folded, Form, Habits, Idioms, Item, Piece, Place, Role, Value,
};

#[rustfmt::skip]
static HABITS: Habits = Habits {
    language: "rust",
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

impl Dialect for Rust {
    fn idioms(&self) -> &'static Idioms {
        &idioms::IDIOMS
    }

    fn habits(&self) -> &'static Habits {
        &HABITS
    }

    /// Spelled as functions, such macros have their arguments parsed. Names are still read from the real text.
    fn prepare<'t>(&self, text: &'t str) -> Cow<'t, str> {
        CALL_LIKE.replace_all(text, "${1}_(")
    }

    fn form(&self, kind: &str) -> Form {
        match kind {
            "identifier" | "type_identifier" | "self" | "super" | "crate" => Form::Name,
            "field_identifier" | "primitive_type" => Form::Label,
            "shorthand_field_identifier" => Form::SpelledName,
            "integer_literal" => Form::Literal(Value::Whole),
            "float_literal" => Form::Literal(Value::Fraction),
            "string_literal" | "raw_string_literal" => Form::Literal(Value::Text),
            "char_literal" => Form::Literal(Value::Letter),
            "boolean_literal" => Form::Literal(Value::Truth),
            "field_expression" | "scoped_identifier" | "scoped_type_identifier" => Form::Member,
            "call_expression" | "macro_invocation" => Form::Call,
            "struct_expression" => Form::New,
            "await_expression" => Form::Around,
            "let_declaration" | "assignment_expression" | "compound_assignment_expr" => Form::Assignment,
            "closure_expression" | "function_item" => Form::Function,
            "block" => Form::Block,
            "use_declaration" => Form::Import,
            "attribute_item" => Form::Mark,
            "expression_statement" | "parenthesized_expression" | "attribute" => Form::Wrapper,
            _ => Form::Other,
        }
    }

    fn place(&self, parent: &str, field: &str) -> Place {
        match (parent, field) {
            ("scoped_identifier" | "scoped_type_identifier", "name") => Place::Label,
            ("token_tree" | "shorthand_field_initializer", _) | ("macro_invocation", "macro") => Place::Spelled,
            ("let_declaration" | "for_expression" | "let_condition" | "parameter" | "match_arm", "pattern") => {
                Place::Binds
            }
            ("closure_expression", "parameters") => Place::Binds,
            ("function_item" | "struct_item" | "const_item" | "static_item", "name") => Place::BindsSpelled,
            _ => Place::Plain,
        }
    }

    fn item(&self, statement: Piece) -> Item {
        match statement.kind() {
            "use_declaration" => Item::of(Role::Import),
            "mod_item" if statement.child("body").is_some() => Item::defined_by(Role::Group, statement),
            "impl_item" => Item {
                name: statement
                    .child("type")
                    .and_then(|at| at.all().find(|at| at.is_name()))
                    .map_or("", Piece::text)
                    .into(),
                ..Item::defined_by(Role::Group, statement)
            },
            "function_item" if is_test(statement) => Item::defined_by(Role::Test, statement),
            "static_item" => Item::variable(statement, true),
            _ if statement.child("name").is_some() => Item::defined_by(Role::Definition, statement),
            _ => Item::of(Role::Statement),
        }
    }

    fn bindings<'a>(&self, import: Piece<'a>) -> Vec<(&'a str, Piece<'a>)> {
        let is_listed =
            |piece: &Piece| piece.field() == "argument" || piece.parent().is_some_and(|at| at.kind() == "use_list");
        let named = import.all().filter(is_listed).map(|at| (at.child("alias").unwrap_or(at).last_name(), at));
        named.filter(|(name, _)| !["", "self", "_"].contains(name)).collect()
    }

    fn check<'a>(&self, piece: Piece<'a>) -> Option<Check<'a>> {
        let is_checked = match piece.kind() {
            "try_expression" | "index_expression" => true,
            // The compiler checks these.
            "let_declaration" => piece.child("type").is_some() && piece.value().is_some_and(|at| !at.is_literal()),
            "generic_function" | "impl_item" | "unsafe_block" => true,
            "function_item" => piece.child_text("return_type").contains("Result"),
            _ => false,
        };
        is_checked.then_some(Check::Other)
    }

    fn fold(&self, fold: &Fold) -> Result<Folded, &'static str> {
        fold::cases(fold)
    }
}

/// Attributes stand before their item, as its siblings.
fn is_test(function: Piece) -> bool {
    let siblings = function.parent().into_iter().flat_map(Piece::parts).take_while(|&sibling| sibling != function);
    siblings.fold(false, |is_marked, at| at.form() == Form::Mark && (is_marked || at.last_name().ends_with("test")))
}

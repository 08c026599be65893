//! What each language calls the places for a fault, and what can stand there instead.

use crate::engine::languages::suites::{Form, Piece};

/// A comparison moves across its boundary or is negated; any other operator is swapped or dropped.
pub const OPERATORS: [(&str, &[&str]); 34] = [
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
    ("<<", &[">>"]),
    (">>", &["<<"]),
    ("&&", &["||"]),
    ("||", &["&&"]),
    ("??", &["&&"]),
    ("and", &["or"]),
    ("or", &["and"]),
    ("!", &[""]),
    ("not", &[""]),
    ("+=", &["-=", "="]),
    ("-=", &["+=", "="]),
    ("++", &["--"]),
    ("--", &["++"]),
];

pub struct Recipes {
    pub language: &'static str,
    /// The kinds of node whose tokens are operators.
    pub operations: &'static [&'static str],
    pub negation: &'static str,
    pub empty_statement: &'static str,
    pub is_returned: fn(Piece) -> bool,
    /// Another value that the function could return. One that does not compile costs a run, and no more.
    pub other_result: fn(Piece) -> &'static str,
    /// A folder beside the source, whose content is checked against the source's size and whole seconds only.
    pub compiled_folder: Option<&'static str>,
}

pub static RECIPES: [Recipes; 5] = [
    Recipes {
        language: "python",
        operations: &[
            "comparison_operator",
            "binary_operator",
            "boolean_operator",
            "not_operator",
            "augmented_assignment",
        ],
        negation: "not ",
        empty_statement: "pass",
        is_returned,
        other_result: |value| if value.text() == "None" { "1" } else { "None" },
        compiled_folder: Some("__pycache__"),
    },
    Recipes {
        language: "javascript",
        operations: &["binary_expression", "unary_expression", "update_expression", "augmented_assignment_expression"],
        negation: "!",
        empty_statement: "{}",
        is_returned: |value| {
            let is_short_body =
                value.field() == "body" && value.parent().is_some_and(|at| at.kind() == "arrow_function");
            is_returned(value) || is_short_body && value.form() != Form::Block
        },
        other_result: |value| if ["null", "undefined"].contains(&value.text()) { "1" } else { "null" },
        compiled_folder: None,
    },
    Recipes {
        language: "go",
        operations: &[
            "binary_expression",
            "unary_expression",
            "inc_statement",
            "dec_statement",
            "assignment_statement",
        ],
        negation: "!",
        empty_statement: "{}",
        is_returned,
        other_result: |value| zero_of(go_result_type(value).unwrap_or_default(), "nil"),
        compiled_folder: None,
    },
    Recipes {
        language: "java",
        operations: &["binary_expression", "unary_expression", "update_expression", "assignment_expression"],
        negation: "!",
        empty_statement: "{}",
        is_returned,
        other_result: |value| zero_of(function_of(value).map_or("", |method| method.child_text("type")), "null"),
        compiled_folder: None,
    },
    Recipes {
        language: "rust",
        operations: &["binary_expression", "unary_expression", "compound_assignment_expr"],
        negation: "!",
        empty_statement: "()",
        is_returned: |value| {
            let body =
                function_of(value).filter(|at| at.child("return_type").is_some()).and_then(|at| at.child("body"));
            is_returned(value) || body.and_then(|body| body.parts().last()) == Some(value)
        },
        other_result: |_| "Default::default()",
        compiled_folder: None,
    },
];

fn is_returned(value: Piece) -> bool {
    value.parent().is_some_and(|parent| parent.kind().starts_with("return_"))
}

fn function_of(value: Piece) -> Option<Piece> {
    value.ancestors().find(|around| around.form() == Form::Function)
}

fn go_result_type<'a>(value: Piece<'a>) -> Option<&'a str> {
    let (result, place) = (function_of(value)?.child("result")?, value.parent()?.parts().position(|at| at == value)?);
    match result.kind() {
        "parameter_list" => Some(result.parts().nth(place)?.child_text("type")),
        _ => Some(result.text()),
    }
}

fn zero_of(kind: &str, nothing: &'static str) -> &'static str {
    let is_number =
        ["int", "uint", "float", "long", "double", "short", "byte", "rune"].iter().any(|at| kind.starts_with(at));
    match kind {
        "string" => "\"\"",
        "bool" | "boolean" => "false",
        _ if is_number && !kind.contains(['[', '{']) => "0",
        _ => nothing,
    }
}

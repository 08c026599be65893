//! What each language calls the places for a fault, and what can stand there instead.

use super::Edit;
use crate::engine::syntax::suites::{Form, Piece};

/// A comparison moves across its boundary or is negated; any other operator is swapped or dropped.
pub const OPERATORS: [(&str, &[&str]); 41] = [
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

const GO_HELPER: &str = "\nfunc spragOther[T any](T) (zero T) { return }\n";
const JAVA_HELPER: &str = "\nfinal class SpragFault { static int other(int v) { return v + 1; } \
    static long other(long v) { return v + 1; } static float other(float v) { return v + 1; } \
    static double other(double v) { return v + 1; } static char other(char v) { return ++v; } \
    static boolean other(boolean v) { return !v; } static String other(String v) { return \"Z\"; } \
    static <T> T other(T v) { return null; } }\n";
const C_FORCINGS: [&str; 2] = ["|| true", "&& false"];

pub struct Recipes {
    pub language: &'static str,
    /// The kinds of node whose tokens are operators.
    pub operations: &'static [&'static str],
    /// What follows a condition so that it holds, and so that it does not.
    pub forcings: [&'static str; 2],
    /// What stands for a dropped statement.
    pub without_effect: fn(&str) -> String,
    pub is_returned: fn(Piece) -> bool,
    /// Another value of the same type. One that does not compile costs a run, and no more.
    pub other_value: fn(Piece) -> Edit,
    pub plainest_error: Option<&'static str>,
    /// A declaration that names an imported function, where an unused import does not compile.
    pub keep_in_use: fn(&str) -> String,
    /// A folder beside the source, whose content is checked against the source's size and whole seconds only.
    pub compiled_folder: Option<&'static str>,
}

pub static RECIPES: [Recipes; 4] = [
    Recipes {
        language: "python",
        operations: &[
            "comparison_operator",
            "binary_operator",
            "unary_operator",
            "boolean_operator",
            "not_operator",
            "augmented_assignment",
        ],
        forcings: ["or True", "and False"],
        without_effect: |_| "pass".into(),
        is_returned: |value| is_returned(value) || value.parent().is_some_and(|at| at.kind() == "yield"),
        other_value: |value| Edit::new(value.bytes(), if value.text() == "None" { "1" } else { "None" }),
        plainest_error: Some("Exception"),
        keep_in_use: |_| String::new(),
        compiled_folder: Some("__pycache__"),
    },
    Recipes {
        language: "javascript",
        operations: &["binary_expression", "unary_expression", "update_expression", "augmented_assignment_expression"],
        forcings: C_FORCINGS,
        without_effect: |_| "{}".into(),
        is_returned,
        // A type checker that runs with the tests takes this for any type.
        other_value: |value| {
            let is_nothing = ["null", "undefined"].contains(&value.text());
            Edit::new(value.bytes(), format!("JSON.parse('{}')", if is_nothing { "1" } else { "null" }))
        },
        plainest_error: Some("Error"),
        keep_in_use: |_| String::new(),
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
        forcings: C_FORCINGS,
        without_effect: |statement| format!("if false {{ {statement} }}"),
        is_returned,
        other_value: |value| match go_result_type(value) {
            // This needs no generics, which an old `go.mod` forbids.
            Some(kind) => {
                Edit::new(value.bytes(), format!("func({kind}) (zero {kind}) {{ return }}({})", value.text()))
            }
            None => through_helper(value, "spragOther", GO_HELPER),
        },
        plainest_error: None,
        keep_in_use: |function| format!("\nvar _ = {function}\n"),
        compiled_folder: None,
    },
    Recipes {
        language: "java",
        operations: &["binary_expression", "unary_expression", "update_expression", "assignment_expression"],
        forcings: C_FORCINGS,
        without_effect: |_| "{}".into(),
        is_returned,
        other_value: |value| through_helper(value, "SpragFault.other", JAVA_HELPER),
        plainest_error: Some("RuntimeException"),
        keep_in_use: |_| String::new(),
        compiled_folder: None,
    },
];

/// By a statement, or as all that a short function has for a body.
fn is_returned(value: Piece) -> bool {
    let is_body =
        |parent: Piece| parent.form() == Form::Function && value.field() == "body" && value.form() != Form::Block;
    value.parent().is_some_and(|parent| parent.kind().starts_with("return_") || is_body(parent))
}

fn through_helper(value: Piece, name: &str, helper: &str) -> Edit {
    Edit { appendix: helper.to_owned(), ..Edit::new(value.bytes(), format!("{name}({})", value.text())) }
}

fn go_result_type<'a>(value: Piece<'a>) -> Option<&'a str> {
    let function = value.ancestors().find(|around| around.form() == Form::Function).filter(|_| is_returned(value))?;
    let (result, place) = (function.child("result")?, value.parent()?.parts().position(|at| at == value)?);
    match result.kind() {
        "parameter_list" => Some(result.parts().nth(place)?.child_text("type")),
        _ => Some(result.text()),
    }
}

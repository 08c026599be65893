//! How Python code is mutated.

use crate::engine::mutation::Edit;
use crate::engine::mutation::operators::{Operators, is_returned};

pub(super) static OPERATORS: Operators = Operators {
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
    is_returned: |value| is_returned(value) || value.parent().is_some_and(|at| at.grammar_kind() == "yield"),
    other_value: |value| Edit::new(value.bytes(), if value.text() == "None" { "1" } else { "None" }),
    plainest_error: Some("Exception"),
    keep_in_use: |_| String::new(),
    compiled_folder: Some("__pycache__"),
};

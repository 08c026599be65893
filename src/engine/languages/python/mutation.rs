//! How Python code is mutated.

use crate::engine::mutation::Edit;
use crate::engine::mutation::operators::{Operators, is_returned};
use crate::engine::mutation::review::ReviewRules;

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
    review: ReviewRules {
        rejects_unused_names: false,
        missing_value: Some("None"),
        crash: "1 // 0",
        arid_calls: &["cast", "gc.collect", "print_exc"],
        arid_functions: &["__repr__", "__del__", "__hash__"],
        arid_names: &["TYPE_CHECKING", "__name__", "version_info", "platform", "stacklevel"],
        switch: None,
    },
};

//! How JavaScript code is mutated.

use crate::engine::mutation::Edit;
use crate::engine::mutation::operators::{C_FORCINGS, Operators, is_returned};

pub(super) static OPERATORS: Operators = Operators {
    operations: &["binary_expression", "unary_expression", "update_expression", "augmented_assignment_expression"],
    forcings: C_FORCINGS,
    without_effect: |_| "{}".into(),
    is_returned,
    // `JSON.parse` returns `any`, so the mutant still passes a type checker that runs with the tests.
    other_value: |value| {
        let is_nothing = ["null", "undefined"].contains(&value.text());
        Edit::new(value.bytes(), format!("JSON.parse('{}')", if is_nothing { "1" } else { "null" }))
    },
    plainest_error: Some("Error"),
    keep_in_use: |_| String::new(),
    compiled_folder: None,
};

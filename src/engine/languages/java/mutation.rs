//! How Java code is mutated.

use crate::engine::mutation::operators::{C_FORCINGS, Operators, is_returned, through_helper};
use crate::engine::mutation::review::ReviewRules;

const HELPER: &str = "\nfinal class SpragFault { static int other(int v) { return v + 1; } \
    static long other(long v) { return v + 1; } static float other(float v) { return v + 1; } \
    static double other(double v) { return v + 1; } static char other(char v) { return ++v; } \
    static boolean other(boolean v) { return !v; } static String other(String v) { return \"Z\"; } \
    static <T> T other(T v) { return null; } }\n";

pub(super) static OPERATORS: Operators = Operators {
    operations: &["binary_expression", "unary_expression", "update_expression", "assignment_expression"],
    forcings: C_FORCINGS,
    without_effect: |_| "{}".into(),
    is_returned,
    other_value: |value| through_helper(value, "SpragFault.other", HELPER),
    plainest_error: Some("RuntimeException"),
    keep_in_use: |_| String::new(),
    compiled_folder: None,
    review: ReviewRules {
        rejects_unused_names: false,
        missing_value: None,
        crash: "if (true) throw new Error();",
        arid_calls: &[
            "ArrayList",
            "HashMap",
            "HashSet",
            "ArrayDeque",
            "StringBuilder",
            "ensureCapacity",
            "trimToSize",
            "printStackTrace",
        ],
        arid_functions: &["toString", "hashCode", "finalize"],
        arid_names: &[],
        switch: None,
    },
};

//! How Go code is mutated.

use crate::engine::mutation::Edit;
use crate::engine::mutation::operators::{C_FORCINGS, Operators, is_returned, through_helper};
use crate::engine::mutation::review::ReviewRules;
use crate::engine::syntax::suites::{Node, NodeKind};

const HELPER: &str = "\nfunc spragOther[T any](T) (zero T) { return }\n";

pub(super) static OPERATORS: Operators = Operators {
    operations: &["binary_expression", "unary_expression", "inc_statement", "dec_statement", "assignment_statement"],
    forcings: C_FORCINGS,
    without_effect: |statement| format!("if false {{ {statement} }}"),
    is_returned,
    other_value: |value| match result_type(value) {
        // Use a closure if the type is known, since an old `go.mod` forbids the generic helper.
        Some(kind) => Edit::new(value.bytes(), format!("func({kind}) (zero {kind}) {{ return }}({})", value.text())),
        None => through_helper(value, "spragOther", HELPER),
    },
    plainest_error: None,
    keep_in_use: |function| format!("\nvar _ = {function}\n"),
    compiled_folder: None,
    review: ReviewRules {
        rejects_unused_names: true,
        missing_value: None,
        crash: "if true { panic(0) }",
        arid_calls: &["make", "Grow", "Gosched", "runtime.GC"],
        arid_functions: &["GoString"],
        arid_names: &["err", "GOOS", "GOARCH"],
        switch: None,
    },
};

fn result_type<'a>(value: Node<'a>) -> Option<&'a str> {
    let function =
        value.ancestors().find(|around| around.node_kind() == NodeKind::Function).filter(|_| is_returned(value))?;
    let (result, place) = (function.child("result")?, value.parent()?.parts().position(|at| at == value)?);
    match result.grammar_kind() {
        "parameter_list" => Some(result.parts().nth(place)?.child_text("type")),
        _ => Some(result.text()),
    }
}

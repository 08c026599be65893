//! How Go code is mutated.

use std::sync::LazyLock;

use regex::Regex;

use crate::engine::mutation::Edit;
use crate::engine::mutation::operators::{C_FORCINGS, Operators, is_returned, through_helper};
use crate::engine::mutation::review::ReviewRules;
use crate::engine::mutation::review::schema::{Control, Switch, SwitchFile};
use crate::engine::syntax::suites::{Node, NodeKind, Value};

const BOOLEAN_OPERATORS: [&str; 8] = ["==", "!=", "<", "<=", ">", ">=", "&&", "||"];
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
        switch: Some(Switch {
            fits: can_hold_a_switch,
            choose: |is_on, mutated, original| format!("({is_on} && ({mutated}) || !{is_on} && ({original}))"),
            skip: |is_on, statement| format!("if !{is_on} {{ {statement} }}"),
            control: Control::File {
                is_on: |file, content| format!("spragIsOn{}({content:?})", file.number),
                crash_before: |is_on, statement| format!("if {is_on} {{ panic(0) }}; {statement}"),
                declare,
            },
        }),
    },
};

/// Whether a run-time mutant switch can replace this node. Go has no conditional expression, so only statements and
/// boolean expressions qualify. A `panic` does not, since a function may rely on it in place of a `return`.
fn can_hold_a_switch(node: Node) -> bool {
    let is_boolean = |at: Node| {
        at.operation().is_some_and(|(_, sign, _)| BOOLEAN_OPERATORS.contains(&sign))
            || at.node_kind() == NodeKind::Literal(Value::Bool)
    };
    let is_operand = node.parent().and_then(Node::operation).is_some_and(|(_, sign, _)| ["&&", "||"].contains(&sign));
    let is_statement = node.is_statement() && !node.text().starts_with("panic(");
    (is_boolean(node) || is_operand || node.field() == "condition" || is_statement)
        && node.ancestors().any(|around| around.node_kind() == NodeKind::Function)
        && !node.ancestors().any(|around| around.grammar_kind() == "const_declaration")
}

/// Adds the declarations that mutant switches need. The import goes on the same line as the package clause, so that
/// line numbers do not change.
fn declare(SwitchFile { path, number }: &SwitchFile, source: String) -> String {
    static PACKAGE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\A(?:\s|//[^\n]*\n|/\*(?s:.*?)\*/)*package\s+\w+").expect("a valid pattern"));
    let source = PACKAGE.replace(&source, "$0; import spragos \"os\"");
    format!(
        "{source}\nvar spragSetting{number}, _ = spragos.ReadFile({path:?})\n\
        func spragIsOn{number}(setting string) bool {{ return string(spragSetting{number}) == setting }}\n"
    )
}

fn result_type<'a>(value: Node<'a>) -> Option<&'a str> {
    let function =
        value.ancestors().find(|around| around.node_kind() == NodeKind::Function).filter(|_| is_returned(value))?;
    let (result, place) = (function.child("result")?, value.parent()?.parts().position(|at| at == value)?);
    match result.grammar_kind() {
        "parameter_list" => Some(result.parts().nth(place)?.child_text("type")),
        _ => Some(result.text()),
    }
}

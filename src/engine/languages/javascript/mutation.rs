//! How JavaScript code is mutated.

use crate::engine::mutation::Edit;
use crate::engine::mutation::operators::{C_FORCINGS, Operators, is_returned};
use crate::engine::mutation::review::ReviewRules;
use crate::engine::mutation::review::schema::{Control, Switch};
use crate::engine::syntax::suites::{Node, NodeKind};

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
    review: ReviewRules {
        rejects_unused_names: false,
        missing_value: Some("undefined"),
        crash: "JSON.parse('');",
        arid_calls: &["captureStackTrace", "emitWarning", "unref", "assert", "invariant"],
        arid_functions: &[],
        arid_names: &["NODE_ENV", "__DEV__", "platform"],
        switch: Some(Switch {
            fits: can_hold_a_switch,
            choose: |is_on, mutated, original| format!("({is_on} ? ({mutated}) : ({original}))"),
            skip: |is_on, statement| format!("if (!{is_on}) {{ {statement} }}"),
            // `Reflect.get` returns `any`, so a type checker needs no declaration.
            control: Control::Plugin { is_on: |id| format!("Reflect.get(globalThis, 'spragIsOn')?.({id})") },
        }),
    },
};

/// Whether a run-time mutant switch can replace this node. A switch begins with a parenthesis, so at the start of a
/// statement it would continue a preceding line that has no semicolon.
fn can_hold_a_switch(node: Node) -> bool {
    let is_statement = |at: &Node| at.parent().is_some_and(Node::holds_statements);
    let statement = [node].into_iter().chain(node.ancestors()).find(is_statement);
    let is_droppable = statement == Some(node) && node.operation().is_none();
    let begins_statement = statement.is_some_and(|statement| statement.bytes().start == node.bytes().start);
    node.ancestors().any(|around| around.node_kind() == NodeKind::Function) && (is_droppable || !begins_statement)
}

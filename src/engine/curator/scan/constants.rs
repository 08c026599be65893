//! Conditions whose value is known without running anything.

use crate::engine::languages::IDIOMS;
use crate::engine::syntax::suites::{Node, NodeKind, Value};

const DEEPEST: usize = 16;

/// Whether a condition always holds or never does. `None` if that depends on what runs.
pub fn truth(condition: Node) -> Option<bool> {
    truth_within(condition, DEEPEST)
}

fn truth_within(condition: Node, depth: usize) -> Option<bool> {
    let inner = |node: Node| truth_within(node, depth.checked_sub(1)?);
    let text = condition.text();
    match condition.node_kind() {
        NodeKind::Literal(Value::Bool) => return Some(text.eq_ignore_ascii_case("true")),
        NodeKind::Literal(Value::Null) => return Some(false),
        NodeKind::Literal(Value::Int | Value::Float) => return number(condition).map(|value| value != 0.0),
        NodeKind::Literal(Value::Text) => return Some(!condition.unquoted().1.is_empty() && text != "``"),
        _ => {}
    }
    // `assert (a == b, "message")` tests a tuple.
    if IDIOMS.sequence_kinds.contains(&condition.grammar_kind()) {
        return condition.parts().any(|item| !IDIOMS.spread_kinds.contains(&item.grammar_kind())).then_some(true);
    }
    let children: Vec<Node> = condition.children().collect();
    if let [operator, operand] = children[..]
        && operator.node_kind() == NodeKind::Token
        && ["not", "!"].contains(&operator.text())
    {
        return inner(operand).map(|holds| !holds);
    }
    let (left, operator, right) = condition.operation()?;
    match operator {
        "or" | "||" => (inner(left) == Some(true) || inner(right) == Some(true)).then_some(true),
        "and" | "&&" => Some(inner(left)? && inner(right)?),
        "is" if left.text() == right.text() => {
            matches!(left.node_kind(), NodeKind::Literal(Value::Bool | Value::Null)).then_some(true)
        }
        "<" => Some(number(left)? < number(right)?),
        "<=" => Some(number(left)? <= number(right)?),
        ">" => Some(number(left)? > number(right)?),
        ">=" => Some(number(left)? >= number(right)?),
        "==" | "===" => Some(number(left)? == number(right)?),
        "!=" | "!==" => Some(number(left)? != number(right)?),
        _ => None,
    }
}

fn number(node: Node) -> Option<f64> {
    if matches!(node.node_kind(), NodeKind::Literal(Value::Int | Value::Float)) {
        node.text().parse().ok()
    } else {
        None
    }
}

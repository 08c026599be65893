//! Recognises mutants that plainly change nothing, cannot compile, or would only hang.

use super::generator::{CONJUNCTIONS, negated};
use crate::engine::syntax::lists::starts_with_any;
use crate::engine::syntax::suites::{Node, NodeKind, Value};

const SIZES: [&str; 7] = ["len", "length", "size", "count", "Len", "Size", "cap"];
const EMPTINESS_TESTS: [&str; 3] = ["is_empty", "isEmpty", "IsEmpty"];
const EMPTY_VALUES: [&str; 9] = ["[]", "{}", "()", "\"\"", "''", "0", "set()", "Vec::new()", "String::new()"];
const EQUALITIES: [&str; 4] = ["==", "!=", "===", "!=="];
const CONSTRUCTORS: [&str; 2] = ["__init__", "constructor"];
const JUMPS: [&str; 3] = ["return_", "break_", "continue_"];
/// How a comment says that a branch only saves time.
const SHORTCUT_SIGNS: [&str; 8] =
    ["fast path", "fast-path", "fastpath", "optimiz", "optimis", "shortcut", "performance", "speed up"];
const LOOPS: [&str; 3] = ["while_", "for_", "do_"];

/// Whether it is pointless to mutate the comparison's boundary (`<` to `<=`, for example), because the case of equal
/// operands cannot matter.
pub(super) fn has_no_boundary(comparison: Node, left: Node, right: Node) -> bool {
    // A size is never negative, so the mutated comparison is constant. The mutants that force the condition to true or
    // false already cover that.
    let is_size_and_zero = |size: Node, zero: Node| SIZES.contains(&size.last_name()) && zero.text() == "0";
    // A computed floating-point value is hardly ever exactly equal to a fractional literal.
    let is_fraction = |side: Node| side.node_kind() == NodeKind::Literal(Value::Float) && !side.text().ends_with(".0");
    is_size_and_zero(left, right)
        || is_fraction(left)
        || is_fraction(right)
        || is_size_and_zero(right, left)
        || is_min_max_or_clamp(comparison, [left.text(), right.text()])
        || equality_is_decided_before(comparison, [left.text(), right.text()])
}

/// Whether the comparison computes a minimum, a maximum, a clamp or an absolute value, as in
/// `if a > most { most = a }`.
fn is_min_max_or_clamp(comparison: Node, sides: [&str; 2]) -> bool {
    let Some(choice) = comparison.parent() else { return false };
    let branch = match choice.grammar_kind() {
        "conditional_expression" => choice.parts().next(),
        _ => choice.child("consequence").and_then(only_statement),
    };
    let Some(branch) = branch else { return false };
    let is_side = |value: Node| {
        sides.contains(&value.text()) || sides.contains(&"0") && sides.contains(&value.text().trim_start_matches('-'))
    };
    if let Some((target, value)) = branch.target().zip(branch.value()) {
        let is_plain = branch.children().any(|token| token.text() == "=");
        return is_plain && is_side(target) && is_side(value);
    }
    // `if a > most { return most }` is a clamp only if the other branch also returns one of the operands.
    let otherwise = match choice.grammar_kind() {
        "conditional_expression" => choice.parts().nth(2),
        _ => choice.child("alternative").or_else(|| next_statement(choice)).and_then(only_statement),
    };
    is_side(result_of(branch)) && otherwise.is_some_and(|otherwise| is_side(result_of(otherwise)))
}

/// Whether an earlier condition already handles equal operands, as in `if a != b { return a < b }`.
fn equality_is_decided_before(comparison: Node, [left, right]: [&str; 2]) -> bool {
    let Some(function) = comparison.ancestors().find(|around| around.node_kind() == NodeKind::Function) else {
        return false;
    };
    let mut earlier = function.all().take_while(|&other| other != comparison);
    earlier.any(|other| {
        let Some((a, sign, b)) = other.operation().filter(|_| other.field() == "condition") else { return false };
        EQUALITIES.contains(&sign) && [[left, right], [right, left]].contains(&[a.text(), b.text()])
    })
}

/// Whether forcing the condition to `value` only skips a shortcut for an empty input, as in `if not items: return []`.
pub(super) fn is_shortcut(condition: Node, branching: Node, value: bool) -> bool {
    if is_called_a_shortcut(branching) {
        return true;
    }
    let Some(only) = branching.child("consequence").and_then(only_statement) else { return false };
    if value {
        return branching.child("alternative").is_none() && loops_over(only, tested_for_items(condition));
    }
    let is_size = |side: Node| SIZES.contains(&side.last_name());
    let tests_emptiness = negated(condition).is_some_and(|operand| operand.is_name() || is_size(operand))
        || EMPTINESS_TESTS.contains(&condition.last_name())
        || condition.operation().is_some_and(|(a, sign, b)| is_size(a) && sign.starts_with("==") && b.text() == "0");
    tests_emptiness && only.grammar_kind().starts_with("return_") && EMPTY_VALUES.contains(&result_of(only).text())
}

/// The collection in `len(items) > 0`, `items.length`, `!items.is_empty()` and the like. Otherwise the condition itself.
fn tested_for_items<'a>(condition: Node<'a>) -> Node<'a> {
    let size = condition.operation().filter(|(_, sign, zero)| [">", "!=", "!=="].contains(sign) && zero.text() == "0");
    let size = Some(size.map_or(condition, |(size, ..)| size)).filter(|size| SIZES.contains(&size.last_name()));
    let test = size.or_else(|| negated(condition).filter(|test| EMPTINESS_TESTS.contains(&test.last_name())));
    let operand = |test: Node<'a>| test.arguments().pop().or_else(|| test.callee().unwrap_or(test).receiver());
    test.and_then(operand).unwrap_or(condition)
}

fn loops_over(statement: Node, collection: Node) -> bool {
    let Some(body) = statement.child("body").filter(|_| statement.grammar_kind().contains("for_")) else {
        return false;
    };
    let mut header = statement.all().take_while(|&part| part != body);
    header.any(|part| {
        ["right", "value"].contains(&part.field()) && part.text().trim_start_matches('&') == collection.text()
    })
}

/// Whether a comment above the branching, or at the top of its first branch, says that it only saves time.
fn is_called_a_shortcut(branching: Node) -> bool {
    let Some(branch) = branching.child("consequence") else { return false };
    let first = if branch.node_kind() == NodeKind::Block { branch.parts().next().unwrap_or(branch) } else { branch };
    let mut comments = branching.comments_up_to(first.bytes().start).map(str::to_lowercase);
    comments.any(|comment| SHORTCUT_SIGNS.iter().any(|sign| comment.contains(sign)))
}

/// Whether the node is a lookup whose only purpose is to skip work when it finds nothing, as in
/// `if hooks[name]: run_hooks(name)`.
pub(super) fn skips_needless_work(look_up: Node) -> bool {
    let is_conjunction = |at: &Node| at.operation().is_some_and(|(_, sign, _)| CONJUNCTIONS.contains(&sign));
    let Some(branching) = look_up.ancestors().find(|around| !is_conjunction(around)) else { return false };
    let Some(work) = branching.child("consequence") else { return false };
    let leaves = |at: Node| at.node_kind() == NodeKind::Throw || starts_with_any(at.grammar_kind(), &JUMPS);
    look_up.grammar_kind().starts_with("subscript")
        && work.all().any(|at| at.node_kind() == NodeKind::Call)
        && !work.all().any(leaves)
}

/// Whether swapping the operator would give a different number. That is not so for strings, lists and types, or if the
/// right operand is neutral, as in `x + 0` or `x * 1`.
pub(super) fn is_arithmetic(operation: Node) -> bool {
    let Some((left, sign, right)) = operation.operation() else { return false };
    let is_neutral = match sign {
        "*" | "/" | "//" => ["1", "1.0", "-1"].contains(&right.text()),
        _ => ["0", "0.0"].contains(&right.text()),
    };
    !is_neutral && may_be_a_number(left) && may_be_a_number(right)
}

fn may_be_a_number(operand: Node) -> bool {
    let mut open = vec![operand];
    while let Some(node) = open.pop() {
        let is_other = matches!(node.node_kind(), NodeKind::Literal(Value::Text | Value::Null))
            || ["string", "concatenated_string", "list", "tuple", "array"].contains(&node.grammar_kind());
        if is_other {
            return false;
        }
        if let Some((left, _, right)) = node.operation() {
            open.extend([left, right]);
        }
    }
    true
}

pub(super) fn is_pointless_to_drop(statement: Node) -> bool {
    if statement.text().starts_with("super") {
        return true;
    }
    let Some(target) = statement.target() else { return false };
    let is_in_constructor = statement
        .ancestors()
        .any(|around| around.grammar_kind() == "constructor_body" || CONSTRUCTORS.contains(&around.child_text("name")));
    // In `v := Version{}; v.minor = 0`, the field has that value already.
    let is_of_new_object = target.receiver().is_some_and(|owner| is_declared_before(owner, statement));
    let sets_a_default = statement.value().is_some_and(|value| {
        let is_default = ["0", "false"].contains(&value.text());
        value.node_kind() == NodeKind::Literal(Value::Null) || is_default && (is_in_constructor || is_of_new_object)
    });
    let loops = statement.ancestors().filter(|around| starts_with_any(around.grammar_kind(), &LOOPS));
    let mut conditions = loops.filter_map(|around| around.child("condition").or_else(|| around.parts().next()));
    let advances_a_loop =
        conditions.any(|at| at.operation().is_some() && at.all().any(|it| it.text() == target.text()));
    target.text() == "_" || sets_a_default || advances_a_loop
}

/// Whether the function makes this variable's object before the statement.
fn is_declared_before(variable: Node, statement: Node) -> bool {
    let function = statement.ancestors().find(|around| around.node_kind() == NodeKind::Function);
    let mut earlier = function.into_iter().flat_map(Node::all).take_while(|&other| other != statement);
    let makes_an_object = |at: Node| at.node_kind() == NodeKind::New || at.grammar_kind() == "composite_literal";
    earlier.any(|other| {
        other.target().is_some_and(|target| target.text() == variable.text())
            && other.value().is_some_and(|value| value.all().any(makes_an_object))
    })
}

/// The single statement of a branch, or the branch itself if it is no block.
fn only_statement(branch: Node) -> Option<Node> {
    if branch.node_kind() != NodeKind::Block && branch.grammar_kind() != "else_clause" {
        return Some(branch);
    }
    let mut parts = branch.parts();
    let first = parts.next()?;
    if parts.next().is_some() { None } else { only_statement(first) }
}

fn next_statement(statement: Node) -> Option<Node> {
    statement.parent()?.parts().skip_while(|&other| other != statement).nth(1)
}

/// The value of a `return`, or else the node itself.
fn result_of(node: Node) -> Node {
    if node.grammar_kind().starts_with("return_") { node.parts().next().unwrap_or(node) } else { node }
}

//! Recognises assertions in the forms that are common to the test libraries of all languages.

use super::{Dialect, Node, NodeKind, Value};
use crate::engine::model::words::has_word;

#[derive(Clone, Copy)]
pub enum Check<'a> {
    Holds(Node<'a>),
    Equal(Node<'a>, Node<'a>),
    /// An assertion about a literal that always passes, such as `assertFalse(false)` or `expect(null).toBeNull()`.
    Constant,
    Other,
}

const CHECKING_WORDS: [&str; 19] = [
    "assert", "expect", "should", "verif", "check", "must", "require", "ensure", "validat", "fail", "fatal", "raises",
    "throw", "panic", "snapshot", "unwrap", "warns", "approv", "wait",
];
const EQUALITIES: [&str; 17] = [
    "assertEqual",
    "assertEquals",
    "assertListEqual",
    "assertDictEqual",
    "assertAlmostEqual",
    "assertArrayEquals",
    "assertIterableEquals",
    "assert_equal",
    "assert_eq!",
    "equal",
    "strictEqual",
    "deepEqual",
    "deepStrictEqual",
    "Equal",
    "Equalf",
    "EqualValues",
    "Exactly",
];
const TRUTHS: [&str; 7] = ["assertTrue", "assert", "assert!", "ok", "isTrue", "isOk", "True"];
const FLUENT_EQUALITIES: [&str; 8] =
    ["toBe", "toEqual", "toStrictEqual", "toBeCloseTo", "equal", "eql", "eq", "isEqualTo"];
const FLUENT_TRUTHS: [&str; 4] = ["toBeTruthy", "isTrue", "true", "ok"];

impl<'a> Check<'a> {
    /// The assertion that this node itself makes, if its form is recognised.
    pub fn of(node: Node<'a>, dialect: &dyn Dialect) -> Option<Self> {
        let is_chain = matches!(node.node_kind(), NodeKind::Call | NodeKind::Member);
        dialect
            .check(node)
            .or_else(|| is_chain.then(|| fluent(node).or_else(|| plain(node)).or_else(|| constant(node)))?)
    }

    /// Whether a function, member or fixture of this name can be expected to check something.
    pub fn is_named(name: &str) -> bool {
        has_word(name, &CHECKING_WORDS)
    }

    pub(crate) fn holds(condition: Node<'a>) -> Self {
        match condition.operation() {
            Some((left, "==" | "===", right)) => Self::Equal(left, right),
            _ => Self::Holds(condition),
        }
    }
}

/// Recognises a plain assertion call, such as `assertEquals(a, b)` or `assert.True(t, a)`.
fn plain(call: Node) -> Option<Check> {
    let (name, callee) = (call.last_name(), call.callee()?);
    if !EQUALITIES.contains(&name) && !TRUTHS.contains(&name) {
        return None;
    }
    let mut arguments = call.arguments();
    let takes_handle = arguments.first().is_some_and(|first| ["t", "tb"].contains(&first.text()));
    if takes_handle && name.starts_with(char::is_uppercase) {
        arguments.remove(0);
    } else if !Check::is_named(callee.text()) && callee.node_kind() == NodeKind::Member {
        return None;
    }
    let is_text = |node: Node| node.node_kind() == NodeKind::Literal(Value::Text);
    match (EQUALITIES.contains(&name), &arguments[..]) {
        (true, &[message, left, right]) if name == "assertEquals" && is_text(message) && !is_text(right) => {
            Some(Check::Equal(left, right))
        }
        (true, &[left, right, ..]) => Some(Check::Equal(left, right)),
        (false, &[message, condition]) if is_text(message) && !is_text(condition) => Some(Check::holds(condition)),
        (false, &[condition, ..]) => Some(Check::holds(condition)),
        _ => None,
    }
}

/// Recognises an assertion that always passes, such as `assertNull(null)`, `assert.False(t, false)` or
/// `expect("text").toBeDefined()`.
fn constant(call: Node) -> Option<Check> {
    let passes: fn(Value, &str) -> bool = match call.last_name() {
        "assertFalse" | "False" | "isFalse" | "toBeFalsy" => |_, text| matches!(text, "false" | "False"),
        "assertNull" | "assertIsNone" | "Nil" | "isNull" | "toBeNull" => {
            |_, text| matches!(text, "null" | "None" | "nil")
        }
        "assertNotNull" | "assertIsNotNone" | "NotNil" | "isNotNull" | "toBeDefined" => |value, _| value != Value::Null,
        _ => return None,
    };
    let callee = call.callee()?;
    let mut operands = match callee.receiver() {
        Some(start) if start.node_kind() == NodeKind::Call && ["expect", "assertThat"].contains(&start.last_name()) => {
            start.arguments()
        }
        Some(owner) if !["self", "assert", "require", "Assert", "Assertions"].contains(&owner.text()) => return None,
        None if !callee.text().starts_with("assert") => return None,
        _ => call.arguments(),
    };
    operands.retain(|operand| !["t", "tb"].contains(&operand.text()));
    // With a message, it is not known which argument is checked.
    let [operand] = operands[..] else { return None };
    let NodeKind::Literal(value) = operand.node_kind() else { return None };
    passes(value, operand.text()).then_some(Check::Constant)
}

/// Recognises a fluent assertion, such as `expect(a).to.equal(b)` or `assertThat(a).isTrue()`.
fn fluent(end: Node) -> Option<Check> {
    let name = end.last_name();
    if !FLUENT_EQUALITIES.contains(&name) && !FLUENT_TRUTHS.contains(&name) {
        return None;
    }
    let mut links = end.callee().unwrap_or(end).chain().skip(1);
    let start =
        links.find(|link| link.node_kind() != NodeKind::Member || !["to", "be", "deep"].contains(&link.last_name()))?;
    let subject = *start.arguments().first().filter(|_| ["expect", "assertThat"].contains(&start.last_name()))?;
    match end.arguments()[..] {
        [] if FLUENT_TRUTHS.contains(&name) => Some(Check::holds(subject)),
        [expected, ..] if FLUENT_EQUALITIES.contains(&name) => Some(Check::Equal(subject, expected)),
        _ => None,
    }
}

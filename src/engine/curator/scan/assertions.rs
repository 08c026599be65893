//! Tests that cannot fail on a wrong result.

use super::support::Support;
use super::tautology::calls_production;
use super::{constants, finding, test_context};
use crate::engine::curator::evidence::Reason;
use crate::engine::curator::finding::{Class, Confidence, Finding};
use crate::engine::curator::parsed_tests::{ParsedTests, Region, TestDefinition};
use crate::engine::languages::IDIOMS;
use crate::engine::model::words::has_word;
use crate::engine::syntax::lists::contains_any;
use crate::engine::syntax::suites::{Check, Node, NodeKind, Value};

/// A title with such a word means that the test only checks that nothing goes wrong.
const SURVIVAL_WORDS: [&str; 19] = [
    "throw",
    "rais",
    "crash",
    "panic",
    "error",
    "exception",
    "smoke",
    "compil",
    "hang",
    "deadlock",
    "leak",
    "race",
    "overflow",
    "safe",
    "tolera",
    "noop",
    "idempot",
    "regress",
    "issue",
];
/// A test whose title has such a word compares a value with itself on purpose.
const EQUALITY_WORDS: [&str; 6] = ["reflex", "eq", "self", "itself", "ident", "nan"];

pub fn trivial(parsed_tests: &ParsedTests, definition: TestDefinition) -> Option<Finding> {
    let region = definition.region;
    let dialect = definition.suite().dialect;
    let mut has_check = false;
    for node in definition.body.all() {
        let Some(check) = Check::of(node, dialect) else { continue };
        if !is_always_true(parsed_tests, region, node, check) {
            return None;
        }
        has_check = true;
    }
    let support = Some(Support::of(parsed_tests, definition)).filter(|support| !support.asserts)?;
    let code = || definition.body.all();
    let locals = region.locals();
    let in_check = |node: Node| node.ancestors().chain([node]).any(|at| Check::of(at, dialect).is_some());
    let is_argument = |call: Node| Check::of(call, dialect).is_none() && calls_production(parsed_tests, region, call);
    let runs_code = code().any(|node| node.callee().is_some() && (!in_check(node) || is_argument(node)));
    let asks_for_fixtures = dialect.rules().has_fixtures
        && region.parameters().iter().any(|name| !IDIOMS.instance_parameters.contains(name));
    let has_marks = region.marks().any(|mark| !dialect.rules().harmless_marks.contains(&mark.last_name()));
    // Unresolved code may assert something. That matters only if the test gives it something to check.
    if support.is_unresolved && (runs_code || asks_for_fixtures || has_marks) {
        return None;
    }
    let is_outside = |target: Node| target.all().find(|at| at.is_name()).is_some_and(|at| !locals.contains(at.text()));
    let may_prepare_neighbour =
        code().filter_map(Node::target).any(|target| is_outside(target) && target.text() != "_")
            || code().any(|node| IDIOMS.global_kinds.contains(&node.grammar_kind()))
            || !test_context::shared_names(parsed_tests, definition).is_empty();
    let survives = runs_code && has_word(&definition.test.id.name, &SURVIVAL_WORDS);
    let is_about_loading = has_word(&definition.test.id.name, &["import", "export"]);
    let checks_a_type = code().any(|node| is_only_there_for_its_type(definition, node));
    if may_prepare_neighbour
        || survives
        || is_about_loading
        || checks_a_type
        || test_context::overrides(parsed_tests, definition)
    {
        return None;
    }
    let confidence = if runs_code { Confidence::Medium } else { Confidence::High };
    let reason = Reason::Trivial { has_assertion: has_check, runs_code };
    Some(finding(parsed_tests.index, definition.place, Class::Trivial, confidence, reason))
}

/// Whether an assignment exists only for a compiler or type checker, as in `_: Store = Memory()` or `Serializable
/// unread = new Id(1)`.
fn is_only_there_for_its_type(definition: TestDefinition, assignment: Node) -> bool {
    let Some((target, value)) = assignment.target().zip(assignment.value()) else { return false };
    let around = assignment.parent().filter(|_| value.node_kind() == NodeKind::New);
    let declared = assignment.child("type").or_else(|| around?.child("type"));
    let built = value.callee().map_or("", Node::last_name);
    declared.is_some_and(|declared| declared.text() != "var" && declared.all().all(|part| part.text() != built))
        && definition.body.all().filter(|node| node.is_name() && node.text() == target.text()).count() == 1
}

/// The assignment of a local variable, if the test declares and assigns it exactly once.
pub fn assignment_of<'a>(test: Region<'a>, name: Node<'a>) -> Option<Node<'a>> {
    let is_same = |node: &Node| node.is_name() && node.text() == name.text();
    let assigns = |at: &Node| at.target().is_some_and(|target| target.all().any(|part| is_same(&part)));
    let assignments: Vec<Node> = test.whole().all().filter(assigns).collect();
    let declarations = test.whole().all().filter(|node| is_same(node) && node.declares()).count();
    let &[assignment] = &assignments[..] else { return None };
    (name.is_name() && declarations == 1 && assignment.target().is_some_and(|at| is_same(&at))).then_some(assignment)
}

pub fn is_same_code(a: Node, b: Node) -> bool {
    let is_same =
        |(a, b): (Node, Node)| a.node_kind() == b.node_kind() && (a.all().len() > 1 || a.unquoted() == b.unquoted());
    a.all().len() == b.all().len()
        && a.all().zip(b.all()).all(|(a, b)| a.all().len() == b.all().len() && is_same((a, b)))
}

/// Whether the assertion comes from a test library and accepts this truthy value. `page.assert("Welcome")` is not from
/// a test library, and `isTrue("text")` fails.
fn accepts_truthy_value(check: Node, condition: Node) -> bool {
    if !matches!(check.node_kind(), NodeKind::Call | NodeKind::Member) {
        return true;
    }
    let is_strict = IDIOMS.strict_truth_assertions.contains(&check.last_name());
    let is_boolean = !condition.is_literal() && !IDIOMS.array_kinds.contains(&condition.grammar_kind());
    let is_own_member = |link: Node| {
        link.node_kind() == NodeKind::Member
            && link.receiver().is_some_and(|it| IDIOMS.instance_parameters.contains(&it.text()))
    };
    let start = check.chain().last().map_or("", Node::text);
    IDIOMS.assertion_roots.contains(&start)
        && (!IDIOMS.instance_parameters.contains(&start) || check.callee().is_some_and(is_own_member))
        && (is_boolean || !is_strict)
}

/// Whether the check passes whatever the code under test does.
pub fn is_always_true<'a>(parsed_tests: &ParsedTests, test: Region<'a>, whole: Node<'a>, check: Check<'a>) -> bool {
    let value = |node: Node<'a>| node.is_name().then(|| assignment_of(test, node)?.value()).flatten();
    // A reference to the variable could change it without an assignment.
    let is_lent = |name: Node| {
        let text = test.whole().text();
        IDIOMS.reference_signs.iter().any(|sign| text.contains(&format!("{sign}{}", name.text())))
            || contains_any(text, IDIOMS.mutability_words)
    };
    let constant = |node: Node<'a>| value(node).filter(|at| at.is_literal() && !is_lent(node)).unwrap_or(node);
    let is_arithmetic = |node: Node| {
        node.all().all(|at| {
            matches!(at.node_kind(), NodeKind::Token | NodeKind::Literal(Value::Int)) || at.operation().is_some()
        })
    };
    match check {
        Check::Constant => true,
        Check::Holds(condition) => {
            let condition = constant(condition);
            // A helper that the condition calls may assert.
            let mut calls = condition.all().filter(|node| node.callee().is_some());
            constants::truth(condition) == Some(true)
                && (IDIOMS.true_literals.contains(&condition.text()) || accepts_truthy_value(whole, condition))
                && calls.all(|call| calls_production(parsed_tests, test, call))
        }
        Check::Equal(left, right) if left.is_name() && left.text() == right.text() => {
            let is_built =
                value(left).is_some_and(|value| super::tautology::constructs(parsed_tests, test, value.bare()));
            value(left).is_some() && !is_built && !has_word(&test.item().name, &EQUALITY_WORDS)
        }
        Check::Equal(left, right) => {
            let left = constant(left);
            let right = constant(right);
            let always_runs = whole.parent().map(Node::id) == test.item().body;
            left.is_literal() && is_same_code(left, right)
                || always_runs
                    && is_arithmetic(left)
                    && is_arithmetic(right)
                    && !(left.is_literal() && right.is_literal())
        }
        Check::Other => false,
    }
}

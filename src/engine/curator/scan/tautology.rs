//! Tests that compare a call with the same call.

use super::aliases::are_same_call;
use super::assertions::{assignment_of, is_same_code};
use super::finding;
use crate::engine::curator::evidence::Reason;
use crate::engine::curator::finding::{Class, Confidence, Finding};
use crate::engine::curator::parsed_tests::{ParsedTests, Region, TestDefinition};
use crate::engine::languages::IDIOMS;
use crate::engine::model::words::{has_word, words};
use crate::engine::syntax::facts::SymbolKind;
use crate::engine::syntax::suites::{Check, Node, NodeKind};

/// A title with such a word means that the test compares two calls on purpose.
const REPETITION_WORDS: [&str; 17] = [
    "determin",
    "idempot",
    "stab",
    "same",
    "cach",
    "memo",
    "singleton",
    "consisten",
    "repeat",
    "twice",
    "pure",
    "reproduc",
    "seed",
    "equal",
    "ident",
    "reus",
    "hash",
];
const FACTORIES: [&str; 8] = ["new", "of", "from", "create", "make", "default", "build", "instance"];

pub fn find(parsed_tests: &ParsedTests, definition: TestDefinition) -> Option<Finding> {
    let test = definition.region;
    let dialect = definition.suite().dialect;
    let mut found = None;
    for whole in definition.body.all() {
        let Some(Check::Equal(left, right)) = Check::of(whole, dialect) else { continue };
        let is_about_errors = IDIOMS.null_names.contains(&right.text());
        if !is_about_errors {
            // If any comparison can fail, the test is not a tautology.
            found = Some(repeated_call(parsed_tests, test, whole, [left, right])?);
        }
    }
    let call = found.filter(|_| !has_word(&definition.test.id.name, &REPETITION_WORDS))?;
    let reason = Reason::Tautology(call.text().to_owned());
    Some(finding(parsed_tests.index, definition.place, Class::Tautology, Confidence::High, reason))
}

fn repeated_call<'a>(
    parsed_tests: &ParsedTests,
    test: Region<'a>,
    check: Node<'a>,
    sides: [Node<'a>; 2],
) -> Option<Node<'a>> {
    let assigned = |side: Node<'a>| side.is_name().then(|| assignment_of(test, side)?.value()).flatten();
    let [left, right] = sides.map(|side| assigned(side).unwrap_or(side).bare());
    if left == right || left.node_kind() != NodeKind::Call {
        return None;
    }
    let is_repeated = is_same_code(left, right) && calls_production(parsed_tests, test, left)
        || are_same_call(parsed_tests, test, left, right);
    let is_stable = |call: Node<'a>| calls_production(parsed_tests, test, call) || constructs(parsed_tests, test, call);
    let mut inner = left.all().skip(1).filter(|node| node.callee().is_some());
    if !is_repeated || constructs(parsed_tests, test, left) || !inner.all(is_stable) {
        return None;
    }
    // From the first call to the comparison, nothing else may run or be assigned.
    let first = left.bytes().start.min(right.bytes().start);
    let is_own = |node: Node| [left, right, check].iter().any(|own| own.contains(node) || node.contains(*own));
    let is_check =
        |node: Node| node.ancestors().chain([node]).any(|at| Check::of(at, test.file.suite.dialect).is_some());
    let only_checks = |call: Node| {
        is_check(call) && !calls_production(parsed_tests, test, call)
            || Check::is_named(call.callee().map_or("", Node::text))
    };
    let acts = |node: Node| {
        node.callee().is_some() && !only_checks(node)
            || matches!(node.node_kind(), NodeKind::Assignment | NodeKind::Around)
            || IDIOMS.delete_kinds.contains(&node.grammar_kind())
    };
    let mut between = test.whole().all().filter(|node| (first..check.bytes().start).contains(&node.bytes().start));
    let block_of = |node: Node<'a>| node.ancestors().find(|around| around.node_kind() == NodeKind::Block);
    let is_one_block = [left, right].into_iter().all(|call| block_of(call) == block_of(check));
    (is_one_block && !between.any(|node| !is_own(node) && acts(node))).then_some(left)
}

pub fn calls_production(parsed_tests: &ParsedTests, test: Region, call: Node) -> bool {
    let Some(callee) = call.callee() else { return false };
    let path = callee.path().filter(|path| !test.locals().contains(path[0]));
    match path.map(|path| parsed_tests.meaning(test, &path)) {
        Some(meaning) if parsed_tests.is_production(&meaning) => true,
        Some(meaning) if meaning.is_foreign => false,
        _ => callee.receiver().is_some() && parsed_tests.is_production_method(callee.last_name()),
    }
}

/// Whether the call builds a value, so that comparing two of them checks equality itself.
pub fn constructs(parsed_tests: &ParsedTests, test: Region, call: Node) -> bool {
    let Some(callee) = call.callee() else { return false };
    let is_type = |path: Vec<&str>| {
        let meaning = parsed_tests.meaning(test, &path);
        let mut types = meaning.symbols.iter().filter(|&&at| parsed_tests.index.symbol(at).kind == SymbolKind::Type);
        types.any(|&at| parsed_tests.index.facts(at.file).label(at.symbol) == callee.last_name())
    };
    let is_factory = |word: &str| FACTORIES.iter().any(|known| known.eq_ignore_ascii_case(word));
    let name = callee.last_name();
    call.node_kind() == NodeKind::New
        || words(name).next().is_some_and(is_factory)
        || IDIOMS.factory_methods.contains(&name)
        || callee.path().is_some_and(is_type)
}

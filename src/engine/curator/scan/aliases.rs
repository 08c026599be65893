//! Recognises calls of one function under two aliases that the test code defines.

use super::assertions::{assignment_of, is_same_code};
use crate::engine::curator::parsed_tests::{ParsedTests, Region};
use crate::engine::index::SymbolId;
use crate::engine::model::words::has_word;
use crate::engine::syntax::facts::{Name, SymbolKind};
use crate::engine::syntax::suites::{Node, NodeKind};

const LONGEST_CHAIN: usize = 4;
/// If a test has such a word, one of the aliases may have been replaced by a mock.
const REPLACING_WORDS: [&str; 6] = ["patch", "monkey", "mock", "spy", "stub", "reload"];

/// Whether both are calls of one production function, with the same arguments.
pub fn are_same_call<'a>(parsed_tests: &ParsedTests, test: Region<'a>, left: Node<'a>, right: Node<'a>) -> bool {
    let (Some((left, left_arguments)), Some((right, right_arguments))) = (plain_call(left), plain_call(right)) else {
        return false;
    };
    if !is_same_code(left_arguments, right_arguments) || has_word(test.whole().text(), &REPLACING_WORDS) {
        return false;
    }
    let function = function_named(parsed_tests, test, left);
    function.is_some() && function == function_named(parsed_tests, test, right)
}

/// The callee and the arguments of a call without type arguments.
fn plain_call(call: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    let parts: Vec<Node> = call.parts().collect();
    match parts[..] {
        [callee, arguments] if call.node_kind() == NodeKind::Call && callee.node_kind() != NodeKind::Around => {
            Some((callee, arguments))
        }
        _ => None,
    }
}

/// The definitions of the production function that a callee stands for.
fn function_named<'a>(parsed_tests: &ParsedTests, test: Region<'a>, mut callee: Node<'a>) -> Option<Vec<SymbolId>> {
    for _ in 0..LONGEST_CHAIN {
        match assigned_path(test, callee) {
            Some(value) => callee = value,
            None => break,
        }
    }
    let path = callee.path().filter(|path| !test.locals().contains(path[0]))?;
    let meaning = parsed_tests.meaning(test, &path);
    if meaning.symbols.is_empty() || meaning.followed < path.len() || !parsed_tests.is_production(&meaning) {
        return None;
    }
    // An alias that production code defines is part of its interface, so comparing the two is a real test.
    let imported = meaning.import.and_then(|at| parsed_tests.index.facts(test.file.id).imports.get(at)?.members.last());
    let exported = match imported {
        Some(&name) if path.len() == 1 => name,
        _ => Name::of(callee.last_name()),
    };
    let is_that_function = |&id: &SymbolId| {
        let symbol = parsed_tests.index.symbol(id);
        matches!(symbol.kind, SymbolKind::Function | SymbolKind::Method) && symbol.name == exported
    };
    meaning.symbols.iter().all(is_that_function).then(|| meaning.symbols.clone())
}

/// The dotted name that a variable of the test or of its file is given, if it is assigned only once.
fn assigned_path<'a>(test: Region<'a>, name: Node<'a>) -> Option<Node<'a>> {
    if !name.is_name() {
        return None;
    }
    let assignment = if test.locals().contains(name.text()) {
        assignment_of(test, name)?
    } else {
        test.visible(name.text()).next()?;
        let assigns = |node: &Node| node.target().is_some_and(|target| target.text() == name.text());
        let assignments: Vec<Node<'a>> = test.file.suite.tree.root().all().filter(assigns).collect();
        let [only] = assignments[..] else { return None };
        only
    };
    assignment.value().filter(|value| value.path().is_some())
}

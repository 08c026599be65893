//! Mutants miss much of what a test checks. So before any are run, a retained test must contain the same statements.

use super::{ProofError, Prover};
use crate::engine::curator::evidence::Evidence;
use crate::engine::curator::parsed_tests::TestDefinition;
use crate::engine::curator::pass::gate::RetainedTests;
use crate::engine::curator::scan::{have_same_setup, is_same_code};
use crate::engine::model::Location;
use crate::engine::mutation::Position;
use crate::engine::syntax::suites::{Check, Node, NodeKind};

impl Prover<'_> {
    /// Finds a retained test with this test's set-up and all its statements.
    ///
    /// Literals may differ, unless the covered code calls a library: libraries are not mutated, and other inputs may
    /// take other paths there. A trivial test needs a match only if its code calls a library.
    pub fn subsuming_test(
        &mut self,
        test: usize,
        is_trivial: bool,
        retained: &RetainedTests,
    ) -> Result<Option<usize>, ProofError> {
        let parsed_tests = self.parsed_tests;
        self.restated_exactly.remove(&test);
        let ran = self.lines_of(test, &[]);
        let call = ran.iter().find_map(|(&file, lines)| {
            let source = self.sources.of(file);
            source.library_calls.iter().find(|(at, _)| at.is_among(lines)).map(|(at, name)| (file, *at, name.clone()))
        });
        let first_line = ran.iter().find_map(|(&file, lines)| Some((file, lines.iter().next()?)));
        let (file, at, allows_other_literals, against) = match (call, first_line) {
            (Some((file, at, name)), _) => {
                let call = Location::new(parsed_tests.index.path(file).clone(), at.line);
                let against = Evidence::NotSubsumedAndCallsLibrary { at: call, name };
                (file, at, false, against)
            }
            (None, Some((file, line))) if !is_trivial => {
                let against = Evidence::NotSubsumed;
                (file, Position { line, statement_line: line }, true, against)
            }
            _ => return Ok(None),
        };
        let find = |is_like: fn(Node, Node) -> bool| {
            retained.running(parsed_tests.index.path(file), at).find(|&other| {
                let both = parsed_tests.definition(test).zip(parsed_tests.definition(other));
                retained.can_replace(other, test)
                    && both.is_some_and(|(own, other)| {
                        begins_with(other, own, is_like) && have_same_setup(parsed_tests, own, other)
                    })
            })
        };
        if let Some(other) = find(is_same_code) {
            self.restated_exactly.insert(test);
            return Ok(Some(other));
        }
        allows_other_literals
            .then(|| find(differs_only_in_literals))
            .flatten()
            .map(Some)
            .ok_or(ProofError::Disproven(against))
    }
}

fn statements(test: TestDefinition<'_>) -> Vec<Node<'_>> {
    if test.body.node_kind() == NodeKind::Block { test.body.parts().collect() } else { vec![test.body] }
}

/// Whether `whole` starts with the statements of `part`, in order, with only assertions in between. Any other
/// statement, or an enclosing block, could change what those statements do.
fn begins_with(whole: TestDefinition, part: TestDefinition, is_like: fn(Node, Node) -> bool) -> bool {
    let is_check = |statement: Node| {
        Check::of(statement, whole.suite().dialect).is_some()
            || statement.callee().is_some() && Check::is_named(statement.last_name())
    };
    let is_within = |statement: Node, wanted: Node| statement.all().any(|node| is_like(node, wanted));
    let mut wanted = statements(part).into_iter().peekable();
    for statement in statements(whole) {
        let is_next = |next: &Node| is_like(statement, *next) || is_check(statement) && is_within(statement, *next);
        if wanted.next_if(is_next).is_none() && !is_check(statement) {
            break;
        }
    }
    wanted.next().is_none()
}

fn differs_only_in_literals(a: Node, b: Node) -> bool {
    let is_like = |(a, b): (Node, Node)| {
        (a.node_kind(), a.all().len()) == (b.node_kind(), b.all().len())
            && (a.all().len() > 1 || a.is_literal() || a.text() == b.text())
    };
    a.all().len() == b.all().len() && a.all().zip(b.all()).all(is_like)
}

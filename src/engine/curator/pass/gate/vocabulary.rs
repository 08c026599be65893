//! Checks what a test uses that line coverage does not show: a constant, an alias, a library, a helper or an unusual
//! input.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::RetainedTests;
use crate::engine::curator::evidence::{Evidence, InputKind, Usage};
use crate::engine::curator::parsed_tests::{ParsedTests, TestDefinition};
use crate::engine::curator::pass::initial_runs::InitialRuns;
use crate::engine::index::SymbolId;
use crate::engine::languages::IDIOMS;
use crate::engine::syntax::facts::{Name, SymbolKind};
use crate::engine::syntax::lists::contains_any;
use crate::engine::syntax::suites::{Check, Node, NodeKind, Value};

const LONG_TEXT: usize = 100;
const LARGE_NUMBER: f64 = 1e9;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Term<'a> {
    Word(&'a str),
    /// A character in a string literal that is not an ASCII letter or digit.
    Sign(char),
    Kind(InputKind),
}

pub struct Vocabulary<'a> {
    parsed_tests: &'a ParsedTests<'a>,
    initial_runs: &'a InitialRuns<'a>,
    definitions: FxHashMap<Name, Vec<SymbolId>>,
    users: BTreeMap<Term<'a>, Vec<usize>>,
}

impl<'a> Vocabulary<'a> {
    pub fn new(parsed_tests: &'a ParsedTests, initial_runs: &'a InitialRuns) -> Self {
        let index = parsed_tests.index;
        let mut vocabulary =
            Self { parsed_tests, initial_runs, definitions: FxHashMap::default(), users: BTreeMap::new() };
        let production = index.sources().flat_map(|file| index.symbols_of(file)).filter(|&at| !index.serves_tests(at));
        for symbol in production.filter(|&at| index.symbol(at).kind != SymbolKind::Import) {
            vocabulary.definitions.entry(index.symbol(symbol).name).or_default().push(symbol);
        }
        for definition in (0..index.tests().len()).filter_map(|test| parsed_tests.definition(test)) {
            terms(definition)
                .into_iter()
                .for_each(|term| vocabulary.users.entry(term).or_default().push(definition.place));
        }
        vocabulary
    }

    /// Checks that retained tests also use everything this test uses that coverage does not show. Returns the tests
    /// needed for that in addition to `chosen`. Fails with the evidence if only this test uses something.
    pub fn shared(
        &self,
        test: usize,
        is_trivial: bool,
        retained: &RetainedTests,
        chosen: &[usize],
    ) -> Result<Vec<usize>, Evidence> {
        let index = self.parsed_tests.index;
        let Some((definition, footprint)) = self.parsed_tests.definition(test).zip(self.initial_runs.footprint(test))
        else {
            return Ok(Vec::new());
        };
        let has_run = |&symbol: &SymbolId| footprint.ran(index.path(symbol.file), &index.symbol(symbol).lines);
        let runs_code = self.initial_runs.production_lines(footprint) > 0;
        let is_unseen = |term: &Term| {
            let Term::Word(word) = *term else { return runs_code };
            match self.definitions.get(&Name::of(word)) {
                Some(symbols) => !symbols.iter().any(has_run),
                None if is_trivial || Check::is_named(word) || IDIOMS.test_libraries.contains(&word) => false,
                None => {
                    let meaning = self.parsed_tests.meaning(definition.region, &[word]);
                    let is_helper = meaning.symbols.iter().any(|&symbol| index.serves_tests(symbol));
                    IDIOMS.probes.contains(&word) || meaning.is_foreign || is_helper
                }
            }
        };
        let is_related = |other: usize| {
            let theirs = self.initial_runs.footprint(other).into_iter().flat_map(|at| at.files.keys());
            index.tests()[other].id.file == definition.test.id.file
                || theirs
                    .filter(|path| self.initial_runs.is_production(path))
                    .any(|path| footprint.files.contains_key(path))
        };
        let mut more = Vec::new();
        for term in terms(definition).into_iter().filter(is_unseen) {
            let users = &self.users[&term];
            if !users.iter().any(|user| chosen.contains(user) || more.contains(user)) {
                let user = users.iter().copied().find(|&other| retained.can_replace(other, test) && is_related(other));
                more.push(user.ok_or_else(|| Evidence::UniqueUsage(term.usage()))?);
            }
        }
        Ok(more)
    }
}

impl Term<'_> {
    fn usage(self) -> Usage {
        match self {
            Self::Word(word) => Usage::Name(word.to_owned()),
            Self::Sign(sign) => Usage::Character(sign),
            Self::Kind(kind) => Usage::Input(kind),
        }
    }
}

fn terms(definition: TestDefinition<'_>) -> BTreeSet<Term<'_>> {
    let locals = definition.region.locals();
    let mut terms = BTreeSet::new();
    for node in definition.body.all() {
        match node.node_kind() {
            NodeKind::Literal(Value::Text) => {
                let text = node.unquoted().1;
                terms.extend(text.chars().filter(|letter| !letter.is_ascii_alphanumeric()).map(Term::Sign));
                terms.extend(text.is_empty().then_some(Term::Kind(InputKind::EmptyText)));
                terms.extend((text.len() > LONG_TEXT).then_some(Term::Kind(InputKind::LongText)));
            }
            NodeKind::Literal(Value::Int | Value::Float) => terms.extend(kind_of_number(node).map(Term::Kind)),
            // As an operand of a comparison, it is an expected value and not an input.
            NodeKind::Literal(Value::Null) if node.parent().is_some_and(|at| at.operation().is_none()) => {
                terms.insert(Term::Kind(InputKind::Null));
            }
            NodeKind::Label
                if node.parent().is_some_and(|at| !contains_any(at.grammar_kind(), IDIOMS.string_kind_parts)) =>
            {
                terms.insert(Term::Word(node.text()));
            }
            NodeKind::Name | NodeKind::SpelledName if !locals.contains(node.text()) => {
                _ = terms.insert(Term::Word(node.text()))
            }
            _ if IDIOMS.collection_kinds.contains(&node.grammar_kind())
                && node.parts().next().is_none()
                && is_input(node) =>
            {
                terms.insert(Term::Kind(InputKind::EmptyCollection));
            }
            _ => {}
        }
    }
    terms
}

/// Whether the node is assigned to a variable, or passed to a call that is not an assertion.
fn is_input(node: Node) -> bool {
    let call = node.parent().filter(|list| list.field() == "arguments").and_then(Node::parent);
    node.parent().is_some_and(|at| at.node_kind() == NodeKind::Assignment)
        || call.and_then(Node::callee).is_some_and(|callee| !Check::is_named(callee.text()))
}

fn kind_of_number(number: Node) -> Option<InputKind> {
    let value: f64 = number.text().replace('_', "").trim_end_matches(['L', 'n']).parse().ok()?;
    if !is_input(number) {
        None
    } else if value == 0.0 {
        Some(InputKind::Zero)
    } else if value < 0.0 {
        Some(InputKind::Negative)
    } else if value >= LARGE_NUMBER {
        Some(InputKind::VeryLarge)
    } else {
        (value.fract() != 0.0).then_some(InputKind::Fraction)
    }
}

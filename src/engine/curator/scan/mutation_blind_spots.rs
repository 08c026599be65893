//! Recognises tests whose value mutation testing on one machine cannot measure.

use super::test_context::{is_named_elsewhere, places_of};
use crate::engine::curator::parsed_tests::{ParsedTests, Region, TestDefinition};
use crate::engine::languages::IDIOMS;
use crate::engine::model::words::{has_word, words};
use crate::engine::syntax::lists::starts_with_any;
use crate::engine::syntax::suites::{Node, NodeKind, Role};

/// Words that show that a mark (a decorator or annotation) makes a test conditional.
#[rustfmt::skip]
const CONDITION_WORDS: [&str; 15] = [
    "skip", "xfail", "slow", "require", "need", "only", "enabled", "disabled", "integration", "flaky", "network", "tag",
    "category", "run", "fail",
];
const BUG_WORDS: [&str; 7] = ["regression", "issue", "bug", "cve", "ghsa", "gh", "redos"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlindSpot {
    Conditional,
    Random,
    Resources,
    Types,
    Bug,
    Subtype,
    Named,
}

impl BlindSpot {
    pub fn of(parsed_tests: &ParsedTests, definition: TestDefinition) -> Option<Self> {
        let test = definition.region;
        let suite = definition.suite();
        let is_set_up = |member: &Region| {
            !matches!(
                member.item().role,
                Role::Test | Role::Group | Role::Definition | Role::Import | Role::Fixture { is_automatic: false, .. }
            )
        };
        let set_up = suite.scopes(test.item().group).flat_map(|scope| test.file.members(scope)).filter(is_set_up);
        let marks: Vec<Node> = test.groups().chain([test]).flat_map(Region::marks).collect();
        let own: Vec<Node> = marks.iter().copied().chain([test.whole()]).flat_map(Node::all).collect();
        let around: Vec<Node> = set_up.flat_map(|member| member.whole().all()).collect();
        let names = |code: &[Node], wanted: &[&str]| {
            code.iter().any(|at| at.all().len() == 1 && !at.is_literal() && wanted.contains(&at.text()))
        };
        let is_condition = |mark: &Node| !mark.is_literal() && has_word(mark.last_name(), &CONDITION_WORDS);
        let comments = || suite.comments_of(test.item());
        let is_type_check = |text: &str| suite.dialect.rules().checking_comments.iter().any(|at| text.contains(at));
        let found = [
            (
                Self::Conditional,
                !places_of(parsed_tests, test.file).is_empty()
                    || marks.iter().any(is_condition)
                    || own
                        .iter()
                        .chain(&around)
                        .any(|&node| skips(node) || is_module_mark(node) && is_condition(&node))
                    || names(&own, IDIOMS.condition_names)
                    || names(&around, IDIOMS.condition_names),
            ),
            (
                Self::Random,
                names(&own, IDIOMS.random_names)
                    || names(&around, IDIOMS.random_names)
                    || marks.iter().any(|at| IDIOMS.random_marks.contains(&at.last_name())),
            ),
            (
                Self::Resources,
                names(&own, IDIOMS.resource_names)
                    || own.iter().any(|node| IDIOMS.concurrency_kinds.contains(&node.grammar_kind())),
            ),
            (Self::Types, names(&own, IDIOMS.type_assertions) || comments().any(is_type_check)),
            (Self::Bug, comments().chain([definition.test.id.name.as_str()]).any(cites_a_bug)),
            (
                Self::Subtype,
                own.iter().any(|node| {
                    starts_with_any(node.grammar_kind(), IDIOMS.class_kind_prefixes)
                        && !IDIOMS.class_reference_kinds.contains(&node.grammar_kind())
                }),
            ),
            (Self::Named, is_named_elsewhere(parsed_tests, definition)),
        ];
        found.into_iter().find(|(_, is_found)| *is_found).map(|(blind_spot, _)| blind_spot)
    }

    /// Whether such a test gives the same result on every machine and in every run.
    pub fn is_dependable(self) -> bool {
        !matches!(self, Self::Conditional | Self::Random)
    }
}

/// `pytest.skip()`, `this.skip()`, `skipWithoutDocker(t)`
fn skips(node: Node) -> bool {
    let is_statement = node.node_kind() == NodeKind::Call && node.parent().is_some_and(Node::holds_statements);
    is_statement && has_word(node.last_name(), &["skip"])
}

/// `pytest.mark.slow`, as `pytestmark` holds it.
fn is_module_mark(node: Node) -> bool {
    node.receiver().is_some_and(|receiver| IDIOMS.mark_namespaces.contains(&receiver.last_name()))
}

fn cites_a_bug(text: &str) -> bool {
    let has_number = text.split('#').skip(1).any(|rest| rest.starts_with(|letter: char| letter.is_ascii_digit()));
    let stem = |word: &str| word.trim_end_matches(|letter: char| letter.is_ascii_digit()).to_lowercase();
    has_number
        || ["/pull/", "/issues/"].iter().any(|link| text.contains(link))
        || words(text).any(|word| BUG_WORDS.contains(&stem(word).as_str()))
}

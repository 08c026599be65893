//! What affects a test besides its own code: its name, its file's name, and the state that other tests leave behind.

use rustc_hash::FxHashSet;

use super::support::Support;
use crate::engine::curator::parsed_tests::{ParsedFile, ParsedTests, Region, TestDefinition};
use crate::engine::languages::IDIOMS;
use crate::engine::syntax::suites::{Node, NodeKind, Role};

/// The parts of a file's name and header comments that select the platform or environment in which its tests run.
pub fn places_of<'a>(parsed_tests: &'a ParsedTests, file: &'a ParsedFile) -> Vec<&'a str> {
    let suite = &file.suite;
    let path = parsed_tests.index.path(file.id);
    let header = 0..suite.items.first().map_or(0, |item| item.bytes.start);
    let is_pragma = |comment: &&str| IDIOMS.environment_pragmas.iter().any(|sign| comment.contains(sign));
    let platforms = path.stem().split('_').skip(1).filter(|part| IDIOMS.platform_suffixes.contains(part));
    let kinds = path.stem().split('.').skip(1).filter(|part| !["test", "spec"].contains(part));
    suite.tree.comments_in(header).filter(is_pragma).chain(platforms).chain(kinds).collect()
}

/// Whether renaming the test could change its own behaviour, or affect other test code that refers to it.
pub fn depends_on_name(parsed_tests: &ParsedTests, definition: TestDefinition) -> bool {
    is_named_elsewhere(parsed_tests, definition) || Support::depends_on_own_name(parsed_tests, definition)
}

/// Whether other test code names the test, as a parameter table, a factory or an ordering dependency does.
pub fn is_named_elsewhere(parsed_tests: &ParsedTests, definition: TestDefinition) -> bool {
    let region = definition.region;
    let name = definition.region.item().name.as_str();
    let is_mention = |file: &ParsedFile, start: usize| {
        let text = &file.suite.tree.text;
        let node = file.suite.tree.node_at(start as u32);
        let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        let is_whole = !text[..start].ends_with(is_in_word) && !text[start + name.len()..].starts_with(is_in_word);
        let is_code = node.all().len() == 1 && node.bytes().contains(&start);
        let around = file.suite.item_at(start).map(|at| &file.suite.items[at]);
        is_whole && is_code && !around.is_some_and(|item| item.role == Role::Test && item.name == name)
    };
    let mut files = parsed_tests.setup_files(region.file.id).into_iter().chain([region.file]);
    let has_title = region.whole().node_kind() == NodeKind::Call;
    !has_title && files.any(|file| file.suite.tree.text.match_indices(name).any(|(at, _)| is_mention(file, at)))
}

/// Whether the test overrides one in a base class, which would run if this one were removed.
pub fn overrides(parsed_tests: &ParsedTests, definition: TestDefinition) -> bool {
    let mut bases = definition.region.groups().take(1).flat_map(|group| Support::bases(parsed_tests, group).0);
    bases.any(|base| base.file.named(&definition.region.item().name).any(|at| at.item().group == Some(base.at)))
}

/// Whether both tests see the same shared state: no test that runs before only one of them may change it. Tests in
/// `ignored` do not count.
pub fn see_same_state(
    parsed_tests: &ParsedTests,
    earlier: TestDefinition,
    later: TestDefinition,
    ignored: &[TestDefinition],
) -> bool {
    let shared = shared_names(parsed_tests, later);
    let touches = |region: Region| {
        let is_ignored =
            ignored.iter().any(|other| (other.region.file.id, other.region.at) == (region.file.id, region.at));
        let is_touch =
            |node: Node| is_word(node) && shared.contains(node.text()) || sets_outside(parsed_tests, region, node);
        region.item().role == Role::Test && !is_ignored && region.whole().all().any(is_touch)
    };
    let any_touches =
        |of: TestDefinition, from: usize| (from..of.region.at).any(|at| touches(Region { at, ..of.region }));
    match earlier.region.file.id == later.region.file.id {
        true => !any_touches(later, earlier.region.at + 1),
        false => !any_touches(earlier, 0) && !any_touches(later, 0),
    }
}

/// Whether the node modifies state outside the test, as in `settings.DEBUG = True` or `os.environ["TZ"] = "UTC"`.
fn sets_outside(parsed_tests: &ParsedTests, test: Region, node: Node) -> bool {
    let root = node.target().and_then(|target| target.all().find(|at| at.is_name()));
    root.filter(|root| !root.declares() && !test.locals().contains(root.text())).is_some_and(|root| {
        let meaning = parsed_tests.meaning(test, &[root.text()]);
        meaning.import.is_some() || parsed_tests.is_production(&meaning) || IDIOMS.global_objects.contains(&root.text())
    })
}

fn is_word(node: Node) -> bool {
    node.is_name() || node.node_kind() == NodeKind::Label
}

/// The names in a test that refer to state shared between tests.
pub fn shared_names<'a>(parsed_tests: &'a ParsedTests, definition: TestDefinition<'a>) -> FxHashSet<&'a str> {
    let region = definition.region;
    let mut shared = FxHashSet::default();
    let mut fresh = FxHashSet::default();
    let assigned = |hook: Region<'a>| hook.whole().all().filter_map(Node::target).map(Node::last_name);
    for member in definition.suite().scopes(region.item().group).flat_map(|scope| region.file.members(scope)) {
        match member.item().role {
            Role::Variable { is_shared: true } => _ = shared.insert(member.item().name.as_str()),
            Role::Hook { is_shared: true } => shared.extend(assigned(member)),
            Role::Hook { is_shared: false } => fresh.extend(assigned(member)),
            _ => {}
        }
    }
    let is_constant = |name: &str| {
        let assignments =
            definition.suite().tree.root().all().filter(|at| at.target().is_some_and(|at| at.last_name() == name));
        let values: Vec<Option<Node>> = assignments.map(Node::value).collect();
        matches!(values[..], [Some(value)] if value.is_literal())
    };
    let is_shared_fixture = |name: &&str| {
        let nearest = parsed_tests.fixtures(region, name).first().map(|fixture| fixture.item().role);
        matches!(nearest, Some(Role::Fixture { is_shared: true, .. }))
    };
    let used: FxHashSet<&str> = definition.body.all().filter(|&node| is_word(node)).map(Node::text).collect();
    shared.retain(|name| used.contains(name) && !fresh.contains(name) && !is_constant(name));
    shared.extend(region.parameters().into_iter().filter(is_shared_fixture));
    shared
}

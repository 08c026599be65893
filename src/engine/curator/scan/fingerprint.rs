//! Digests that are equal for tests that do the same, whatever their local names, comments and layout.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_128;

use super::test_context::places_of;
use crate::engine::curator::parsed_tests::{ParsedTests, Region, TestDefinition};
use crate::engine::index::Meaning;
use crate::engine::languages::IDIOMS;
use crate::engine::syntax::facts::{Name, Traits};
use crate::engine::syntax::layout::{FileId, Module};
use crate::engine::syntax::lists::{ends_with_any, starts_with_any};
use crate::engine::syntax::suites::{Node, NodeKind, Role};

#[derive(Clone, Copy)]
pub struct Fingerprint {
    /// A digest of everything except the literals in the test's body.
    pub shape: u128,
    pub literals: u128,
}

/// Buffers the input, since one 128-bit hash of all of it is cheaper than a streaming hash.
#[derive(Default)]
struct Bytes(Vec<u8>);

impl Hasher for Bytes {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxh3_128(&self.0) as u64
    }
}

struct Writer<'a> {
    parsed_tests: &'a ParsedTests<'a>,
    region: Region<'a>,
    /// Local names whose spelling does not matter, and their numbers in the order of first use.
    renamed: FxHashMap<&'a str, Option<usize>>,
    named: usize,
    code: Bytes,
    literals: Bytes,
}

impl Fingerprint {
    pub fn of<'a>(parsed_tests: &'a ParsedTests, definition: TestDefinition<'a>) -> Self {
        let region = definition.region;
        let suite = definition.suite();
        let mut writer = Writer::new(parsed_tests, definition.region);
        region.marks().for_each(|mark| writer.write(mark));
        region.item().parameters.inspect(|&list| writer.write(suite.node(list)));
        let is_checking = |text: &&str| suite.dialect.rules().checking_comments.iter().any(|at| text.contains(at));
        let checking = suite.tree.comments_in(region.item().bytes.clone()).filter(is_checking);
        // Comments in functions and classes that the test defines count too, since the code under test may read their
        // docstrings or source.
        let defined = definition.body.all().filter(|&node| node.node_kind() == NodeKind::Function || is_class(node));
        let inputs = defined.flat_map(|node| suite.tree.comments_in(node.bytes()));
        // An unknown decorator may read the test's docstring.
        let is_unknown = |mark: Node| !suite.dialect.rules().harmless_marks.contains(&mark.last_name());
        let own = suite.tree.comments_in(region.item().bytes.clone()).filter(|text| !text.starts_with(['#', '/']));
        let inputs = inputs.chain(own.filter(|_| region.marks().any(is_unknown)));
        let header = definition.body.parent().into_iter().flat_map(Node::children).map(Node::text);
        header.filter(|token| ["async", "*"].contains(token)).for_each(|token| token.hash(&mut writer.code));
        checking.chain(inputs).for_each(|comment| comment.hash(&mut writer.code));
        writer.code.0.append(&mut writer.literals.0);
        writer.write(definition.body);
        Self { shape: xxh3_128(&writer.code.0), literals: xxh3_128(&writer.literals.0) }
    }
}

/// The names of the groups around a test, innermost first, without one that only repeats the file's name.
pub fn group_names(test: Region<'_>) -> Vec<&str> {
    let stands_for_file =
        |group: &Region| group.file.suite.dialect.rules().has_class_for_file && group.item().group.is_none();
    test.groups().filter(|group| !stands_for_file(group)).map(|group| group.item().name.as_str()).collect()
}

/// A digest of the groups around a test, their set-up, and what the runner loads for the file.
pub fn setup_of(parsed_tests: &ParsedTests, test: Region) -> u128 {
    let mut all = Bytes::default();
    group_names(test).hash(&mut all);
    for scope in test.file.suite.scopes(test.item().group) {
        test.file.digest_of(scope, || digest_of_scope(parsed_tests, test, scope)).hash(&mut all);
    }
    xxh3_128(&all.0)
}

fn is_class(node: Node) -> bool {
    starts_with_any(node.grammar_kind(), IDIOMS.type_kind_prefixes)
}

fn digest_of_scope(parsed_tests: &ParsedTests, test: Region, scope: Option<usize>) -> u128 {
    let suite = &test.file.suite;
    let mut all = Bytes::default();
    let mut add = |region: Region, nodes: Vec<Node>| {
        let mut writer = Writer::new(parsed_tests, region);
        nodes.into_iter().for_each(|node| writer.write(node));
        (writer.code.0, writer.literals.0).hash(&mut all);
    };
    let is_fixture = |(name, _): &(&str, Node)| {
        let symbols = &parsed_tests.meaning(test, &[name]).symbols;
        symbols.iter().any(|&symbol| parsed_tests.index.symbol(symbol).traits.contains(Traits::FIXTURE))
    };
    for member in test.file.members(scope) {
        let counts = match member.item().role {
            Role::Test | Role::Group => false,
            // A variable that its own file never reads must be meant for a fixture or a plugin.
            Role::Variable { .. } if suite.tree.text.matches(&member.item().name).nth(1).is_none() => true,
            Role::Definition | Role::Variable { .. } => !counts_where_used(member),
            Role::Import => {
                let bindings = suite.dialect.bindings(member.whole());
                // An import whose names are unused must be there for its side effects.
                bindings.iter().all(|(name, _)| {
                    suite.tree.text.matches(name).nth(member.whole().text().matches(name).count()).is_none()
                }) || suite.dialect.rules().has_fixtures && bindings.iter().any(is_fixture)
            }
            _ => true,
        };
        if counts {
            add(member, member.marks().chain([member.whole()]).collect());
        }
    }
    match scope.map(|at| Region { at, ..test }) {
        Some(group) => {
            add(group, group.marks().chain(group.item().bases.iter().map(|&base| suite.node(base))).collect());
        }
        None => {
            // Include the module format (`.mjs`, `.cjs`), since a package may export different code to `import` and
            // `require`.
            let format = parsed_tests
                .index
                .path(test.file.id)
                .extension()
                .starts_with(['m', 'c'])
                .then(|| parsed_tests.index.path(test.file.id).extension());
            (places_of(parsed_tests, test.file), format).hash(&mut all);
            let loaded = parsed_tests.index.layout(test.file.id).map(|layout| layout.setup_files(test.file.id));
            (suite.dialect.rules().language, loaded).hash(&mut all);
        }
    }
    xxh3_128(&all.0)
}

/// Whether a top-level item has no side effects. It then affects only the tests that use it, and is not part of the
/// set-up.
fn counts_where_used(member: Region) -> bool {
    let is_passive = match member.item().role {
        Role::Variable { .. } => member.whole().all().all(|node| node.callee().is_none()),
        role => matches!(role, Role::Definition | Role::Group),
    };
    is_passive && member.item().group.is_none()
}

impl<'a> Writer<'a> {
    fn new(parsed_tests: &'a ParsedTests<'a>, region: Region<'a>) -> Self {
        // Some names cannot be normalised: a class member's is visible outside, and a formatter may read the one in
        // `"{name}"`.
        let is_member = |name: Node| name.ancestors().take_while(|at| *at != region.whole()).any(is_class);
        let is_spelled = |node: &Node| {
            node.declares()
                && (node.node_kind() == NodeKind::SpelledName
                    || is_member(*node)
                    || region.whole().text().contains(&format!("{{{}", node.text())))
        };
        let spelled: FxHashSet<&str> = region.whole().all().filter(is_spelled).map(Node::text).collect();
        let reflects =
            region.whole().all().any(|node| node.is_name() && IDIOMS.reflection_names.contains(&node.text()));
        // Scopes are not tracked, so a local name that may shadow another keeps its spelling.
        let is_only_local = |name: &&str| {
            !reflects
                && !spelled.contains(name)
                && !name.starts_with(char::is_uppercase)
                && *parsed_tests.meaning(region, &[name]) == Meaning { followed: 1, ..Meaning::default() }
        };
        let renamed = region.locals().into_iter().filter(is_only_local).map(|name| (name, None)).collect();
        Self { parsed_tests, region, renamed, named: 0, code: Bytes::default(), literals: Bytes::default() }
    }

    fn write(&mut self, whole: Node<'a>) {
        let (mut open, mut nodes): (Vec<Node>, _) = (Vec::new(), whole.all());
        while let Some(node) = nodes.next() {
            while open.pop_if(|around| !around.contains(node)).is_some() {
                self.code.write_u8(1);
            }
            node.field().hash(&mut self.code);
            let is_link = |at: Node| {
                at.is_name() || matches!(at.node_kind(), NodeKind::Member | NodeKind::Label | NodeKind::Token)
            };
            let is_path = node.is_name() || node.node_kind() == NodeKind::Member && node.all().all(is_link);
            let path = is_path.then(|| node.path()).flatten();
            if let Some(path) = path.filter(|path| !self.renamed.contains_key(path[0])) {
                self.write_path(&path);
                nodes.by_ref().take(node.all().len() - 1).for_each(drop);
            } else if node.is_literal() {
                self.code.write_u8(2);
                (node.node_kind(), node.unquoted()).hash(&mut self.literals);
            } else if let Some(number) = self.renamed.get_mut(node.text()).filter(|_| node.is_name()) {
                self.named += usize::from(number.is_none());
                (*number.get_or_insert(self.named), (node.node_kind() == NodeKind::SpelledName).then(|| node.text()))
                    .hash(&mut self.code);
            } else if node.all().len() == 1
                && !matches!(node.node_kind(), NodeKind::Block)
                && (!node.text().starts_with(['(', '{'])
                    || ends_with_any(node.grammar_kind(), IDIOMS.markup_text_suffixes))
            {
                node.text().hash(&mut self.code);
                self.write_place(node.text());
            } else {
                (node.grammar_kind(), (node.node_kind() == NodeKind::Label).then(|| node.text())).hash(&mut self.code);
                open.push(node);
            }
        }
    }

    fn write_place(&mut self, name: &str) {
        IDIOMS.file_dependent_names.contains(&name).then_some(self.region.file.id).hash(&mut self.code);
    }

    /// The module that re-exports the definition, if the test imports it through one. Such a test also checks the
    /// re-export.
    fn re_exporter(&self, path: &[&str], meaning: &Meaning) -> Option<FileId> {
        let index = self.parsed_tests.index;
        let file = self.region.file.id;
        let facts = index.facts(file);
        let defining = meaning.symbols.first()?.file;
        let files = match meaning.followed {
            1 => match index.resolve(file, facts.text(facts.imports[meaning.import?].module))? {
                Module::File(module) => vec![module],
                Module::Package(_) => return None,
            },
            followed => self.parsed_tests.meaning(self.region, &path[..followed - 1]).files.clone(),
        };
        files.first().copied().filter(|_| !files.contains(&defining))
    }

    /// Hashes what the name resolves to, so that aliases and import styles do not matter.
    fn write_path(&mut self, path: &[&str]) {
        let index = self.parsed_tests.index;
        let file = self.region.file.id;
        self.write_place(path[0]);
        if let Some(own) = self.region.visible(path[0]).last() {
            // Identify a plain constant by its text, so that identical definitions in different files get the same
            // digest.
            let is_plain = |node: Node| !node.is_name() || node.text() == path[0];
            let is_copy = matches!(own.item().role, Role::Variable { .. }) && own.whole().all().all(is_plain);
            let origin = counts_where_used(own).then_some(if is_copy { Ok(own.whole().text()) } else { Err(file) });
            return (path, origin).hash(&mut self.code);
        }
        let meaning = self.parsed_tests.meaning(self.region, path);
        let facts = index.facts(file);
        let mut names = path.iter().map(|name| Name::of(name)).collect::<Vec<_>>();
        let mut unfollowed = names.len() - meaning.followed;
        if let Some(import) = meaning.import.map(|at| &facts.imports[at]) {
            names.splice(..1, import.members.iter().copied());
            let module = facts.text(import.module);
            (meaning.is_foreign || meaning.symbols.is_empty() && meaning.files.is_empty())
                .then(|| (module, module.starts_with('.').then(|| index.path(file).folder())))
                .hash(&mut self.code);
        }
        self.re_exporter(path, &meaning).hash(&mut self.code);
        // An import may name a member of a definition, as a static import of a method does.
        let defined = meaning.symbols.first().map(|&symbol| index.symbol(symbol).name);
        unfollowed = names
            .iter()
            .rposition(|&name| Some(name) == defined)
            .map_or(names.len(), |at| unfollowed.max(names.len() - at - 1));
        (&meaning.symbols, &meaning.files, &names[names.len() - unfollowed.min(names.len())..]).hash(&mut self.code);
    }
}

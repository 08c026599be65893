//! Finds all the test code that runs for one test (helpers, fixtures, hooks and base classes), and whether any of it
//! contains an assertion.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::assertions::is_always_true;
use crate::engine::curator::parsed_tests::{ParsedFile, ParsedTests, Region, TestDefinition};
use crate::engine::index::SymbolId;
use crate::engine::languages::IDIOMS;
use crate::engine::model::words::has_word;
use crate::engine::syntax::facts::SymbolKind;
use crate::engine::syntax::suites::{Check, Node, NodeKind, Role};

const MAX_REGIONS: usize = 400;

/// The result of searching a test's supporting code. The search stops as soon as it has its answer, so only the field
/// that was asked for is reliable.
#[derive(Default)]
pub struct Support {
    pub asserts: bool,
    /// It runs code that was not found, or comes from a library, and so may assert.
    pub is_unresolved: bool,
    /// The test's behaviour depends on its own name.
    depends_on_own_name: bool,
}

struct Search<'a> {
    parsed_tests: &'a ParsedTests<'a>,
    test: Region<'a>,
    seen: FxHashSet<(u32, usize)>,
    pending: VecDeque<Region<'a>>,
    /// Where methods are looked for.
    files: Vec<&'a ParsedFile>,
    found: Support,
}

impl Support {
    /// Looks for an assertion.
    pub fn of<'a>(parsed_tests: &'a ParsedTests<'a>, definition: TestDefinition<'a>) -> Self {
        // Most tests contain an assertion directly, and need no search.
        let is_named = |node: Node| node.node_kind() == NodeKind::Label && node.text().starts_with("assert");
        let is_unknown = |call: Node| Check::of(call, definition.suite().dialect).is_none();
        let is_plain = |node: Node| is_named(node) && node.ancestors().all(is_unknown);
        match definition.body.all().any(is_plain) {
            true => Self { asserts: true, ..Self::default() },
            false => Self::search(parsed_tests, definition, |found| found.asserts),
        }
    }

    pub fn depends_on_own_name<'a>(parsed_tests: &'a ParsedTests<'a>, definition: TestDefinition<'a>) -> bool {
        Self::search(parsed_tests, definition, |found| found.depends_on_own_name).depends_on_own_name
    }

    fn search<'a>(
        parsed_tests: &'a ParsedTests<'a>,
        definition: TestDefinition<'a>,
        is_answered: fn(&Self) -> bool,
    ) -> Self {
        let test = definition.region;
        let mut files = parsed_tests.setup_files(definition.region.file.id);
        files.push(test.file);
        let found = Self::default();
        let mut search =
            Search { parsed_tests, test, seen: FxHashSet::default(), pending: VecDeque::new(), files, found };
        search.add(test);
        for file in search.files.clone() {
            search.add_set_up(file, None);
        }
        for group in test.groups() {
            let (bases, are_all_known) = Self::bases(parsed_tests, group);
            search.found.is_unresolved |= !are_all_known;
            for group in bases.into_iter().chain([group]) {
                search.read_marks(group);
                search.add_set_up(group.file, Some(group.at));
                search.files.push(group.file);
            }
        }
        while let Some(region) = search.pending.pop_front().filter(|_| !is_answered(&search.found)) {
            search.read(region);
        }
        search.found
    }

    /// A class's direct and indirect bases, and whether all unresolved bases are known to assert nothing.
    pub fn bases<'a>(parsed_tests: &'a ParsedTests<'a>, class: Region<'a>) -> (Vec<Region<'a>>, bool) {
        let mut bases = vec![class];
        let mut are_all_known = true;
        let mut next = 0;
        while let Some(&class) = bases.get(next).filter(|_| next < MAX_REGIONS) {
            next += 1;
            for base in class.item().bases.iter().map(|&base| class.file.suite.node(base)) {
                let symbols =
                    base.path().map(|path| parsed_tests.meaning(class, &path).symbols.clone()).unwrap_or_default();
                let is_new = |found: &Region| !bases.iter().any(|at| (at.file.id, at.at) == (found.file.id, found.at));
                let found: Vec<Region> =
                    symbols.iter().filter_map(|&at| parsed_tests.region(at)).filter(is_new).collect();
                are_all_known &=
                    !symbols.is_empty() || class.file.suite.dialect.rules().harmless_bases.contains(&base.last_name());
                bases.extend(found);
            }
        }
        (bases.split_off(1), are_all_known)
    }
}

impl<'a> Search<'a> {
    fn add(&mut self, region: Region<'a>) {
        if self.seen.len() >= MAX_REGIONS {
            self.found.is_unresolved = true;
        } else if self.seen.insert((region.file.id.0, region.at)) {
            self.pending.push_back(region);
            self.files.extend(Some(region.file).filter(|file| self.files.iter().all(|known| known.id != file.id)));
        }
    }

    /// Adds the hooks and automatic fixtures that run for every test of a group or file.
    fn add_set_up(&mut self, file: &'a ParsedFile, group: Option<usize>) {
        let holds_production = group.is_none() && !self.parsed_tests.index.is_test_code(file.id);
        for member in file.members(group).filter(|_| !holds_production) {
            match member.item().role {
                Role::Hook { .. } | Role::Fixture { is_automatic: true, .. } | Role::Statement => self.add(member),
                Role::Variable { .. } if !member.item().marks.is_empty() => self.add(member),
                _ => {}
            }
        }
    }

    fn read_marks(&mut self, region: Region<'a>) {
        let suite = &region.file.suite;
        for mark in region.marks() {
            let is_known = mark.is_literal() || suite.dialect.rules().harmless_marks.contains(&mark.last_name());
            self.found.is_unresolved |= !is_known && matches!(region.item().role, Role::Test | Role::Group);
            self.found.asserts |= !is_known && region.item().role == Role::Group;
            for node in mark.all() {
                self.found.asserts |= suite.dialect.check(node).is_some();
                self.read_word(node);
            }
        }
    }

    fn read(&mut self, region: Region<'a>) {
        let suite = &region.file.suite;
        let item = region.item();
        let locals = region.locals();
        let is_test = (region.file.id, region.at) == (self.test.file.id, self.test.at);
        let rules = suite.dialect.rules();
        self.read_marks(region);
        let mut comments = suite.tree.comments_in(item.bytes.clone());
        self.found.asserts |=
            is_test && comments.any(|text| rules.checking_comments.iter().any(|at| text.contains(at)));
        if rules.has_fixtures && (is_test || matches!(item.role, Role::Fixture { .. })) {
            region.parameters().into_iter().for_each(|name| self.add_fixture(region, name));
        }
        let handles = if is_test && !rules.has_fixtures { region.parameters() } else { Vec::new() };
        let code = item.body.filter(|_| item.role == Role::Test).map_or(region.whole(), |body| suite.node(body));
        self.found.asserts |= suite.dialect.check(region.whole()).is_some();
        item.parameters.into_iter().flat_map(|list| suite.node(list).all()).for_each(|node| self.read_recorder(node));
        let mut nodes = code.all();
        while let Some(node) = nodes.next() {
            let check = Check::of(node, suite.dialect);
            if node.node_kind() == NodeKind::Mark
                || check.is_some_and(|check| is_test && is_always_true(self.parsed_tests, region, node, check))
            {
                nodes.by_ref().take(node.all().len() - 1).for_each(drop);
                continue;
            }
            let stands_alone = node.node_kind() == NodeKind::Member
                && node.parent().is_some_and(|at| at.node_kind() == NodeKind::Block);
            self.found.asserts |= check.is_some() || stands_alone || node.node_kind() == NodeKind::Throw;
            self.found.asserts |= is_test && node.node_kind() == NodeKind::Import;
            if node.is_name() && locals.contains(node.text()) || node.declares() {
                continue;
            }
            self.read_word(node);
            if let Some(path) = node.is_name().then(|| node.longest_path().path()).flatten() {
                self.add_definitions(region, &path);
            } else if let Some(callee) = node.callee() {
                self.found.is_unresolved |= !self.follow_call(region, node, callee, (&locals, &handles));
            } else if node.node_kind() == NodeKind::Member
                && node.parent().is_some_and(|list| list.field() == "arguments")
            {
                // A method passed as an argument, as in `t.Run(name, row.test)`, is called by the function that
                // receives it.
                self.add_methods(node.last_name());
            }
        }
    }

    fn read_word(&mut self, node: Node) {
        self.found.asserts |= (node.is_name() || node.node_kind() == NodeKind::Label) && Check::is_named(node.text());
        self.read_recorder(node);
    }

    fn read_recorder(&mut self, node: Node) {
        let text = node.text();
        self.found.depends_on_own_name |= match node.node_kind() {
            NodeKind::Name | NodeKind::SpelledName | NodeKind::Label => {
                has_word(text, IDIOMS.snapshot_words) && !has_word(text, IDIOMS.not_snapshot_words)
                    || IDIOMS.test_name_readers.contains(&text)
            }
            NodeKind::Member => IDIOMS.test_name_paths.contains(&text),
            _ => false,
        };
    }

    fn add_fixture(&mut self, from: Region<'a>, name: &str) {
        let mut fixtures = self.parsed_tests.fixtures(from, name);
        fixtures.extend(self.parsed_tests.fixtures(self.test, name));
        fixtures.extend(self.files.iter().flat_map(|file| file.named(name)).filter(|at| at.item().group.is_some()));
        let is_parameter = || from.marks().flat_map(Node::all).any(|at| at.is_literal() && at.text().contains(name));
        let is_harmless = from.file.suite.dialect.rules().harmless_fixtures.contains(&name) || is_parameter();
        self.found.is_unresolved |= fixtures.is_empty() && !is_harmless;
        fixtures.into_iter().for_each(|fixture| self.add(fixture));
    }

    fn add_definitions(&mut self, from: Region<'a>, path: &[&str]) {
        let symbols = self.parsed_tests.meaning(from, path).symbols.clone();
        for symbol in symbols.into_iter().filter(|&symbol| self.parsed_tests.is_support(symbol)) {
            let Some(region) = self.parsed_tests.region(symbol) else {
                self.found.is_unresolved = true;
                continue;
            };
            // A type's methods may be in a separate block with the type's name.
            let beside = region.file.named(&region.item().name).filter(|at| at.item().role == Role::Group);
            beside
                .chain([region])
                .filter(|at| !self.holds_test(*at))
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|at| self.add(at));
        }
    }

    fn holds_test(&self, region: Region) -> bool {
        self.test.groups().any(|group| (group.file.id, group.at) == (region.file.id, region.at))
    }

    fn add_methods(&mut self, name: &str) -> bool {
        let is_support = |method: &Region| {
            let facts = self.parsed_tests.index.facts(method.file.id);
            self.parsed_tests.is_support(SymbolId {
                file: method.file.id,
                symbol: facts.symbol_at_byte(method.item().bytes.start as u32),
            })
        };
        let methods: Vec<Region> = self.files.iter().flat_map(|file| file.named(name)).filter(is_support).collect();
        methods.iter().for_each(|&method| self.add(method));
        methods.iter().any(|method| method.item().role == Role::Definition)
    }

    /// Queues the code that a call runs. Returns false if that code is unknown.
    fn follow_call(
        &mut self,
        from: Region<'a>,
        call: Node,
        callee: Node,
        (locals, handles): (&FxHashSet<&str>, &[&str]),
    ) -> bool {
        let is_handle = |node: Node| {
            node.is_name() && (IDIOMS.own_object_names.contains(&node.text()) || handles.contains(&node.text()))
        };
        let name = callee.last_name();
        let hands_over = call.arguments().into_iter().any(is_handle);
        let path =
            callee.path().filter(|path| !locals.contains(path[0]) && !IDIOMS.own_object_names.contains(&path[0]));
        if let Some(path) = path {
            let meaning = self.parsed_tests.meaning(from, &path);
            let is_value = meaning.symbols.iter().any(|&at| {
                !matches!(
                    self.parsed_tests.index.symbol(at).kind,
                    SymbolKind::Function | SymbolKind::Method | SymbolKind::Type
                )
            });
            let is_method = meaning.followed < path.len();
            if self.parsed_tests.is_production(&meaning) && !(is_method && is_value) {
                return !hands_over;
            } else if meaning.symbols.is_empty() {
                let is_harmless = from.file.suite.dialect.rules().harmless_calls.contains(&path[0]);
                let is_inherited = !meaning.is_foreign && self.add_methods(path[0]);
                let is_field = !meaning.is_foreign
                    && path.len() > 1
                    && self.files.iter().any(|at| at.named(path[0]).next().is_some());
                if !is_field {
                    return is_harmless || is_inherited;
                }
            } else if !is_method {
                return true;
            }
        }
        match callee.receiver() {
            // In Go, slice and map literals have the same syntax as struct literals, but they run no unknown code.
            None => call.node_kind() == NodeKind::New && !callee.is_name(),
            Some(_) if self.add_methods(name) => true,
            Some(receiver) if is_handle(receiver) => IDIOMS.harmless_methods.contains(&name),
            Some(_) => {
                !hands_over && (IDIOMS.harmless_methods.contains(&name) || self.parsed_tests.is_production_method(name))
            }
        }
    }
}

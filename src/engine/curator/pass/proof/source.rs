//! What the mutation proof needs to know about a production file.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::engine::curator::parsed_tests::{ParsedFile, ParsedTests, Region};
use crate::engine::index::SymbolId;
use crate::engine::languages::IDIOMS;
use crate::engine::model::words::has_word;
use crate::engine::mutation::{Mutation, Position, READS_DATA, blind_spots, executable_nodes, mutations_in};
use crate::engine::syntax::facts::SymbolKind;
use crate::engine::syntax::layout::FileId;
use crate::engine::syntax::suites::{Node, NodeKind};

const DATA_ENDINGS: [&str; 6] = [".json", ".yaml", ".yml", ".toml", ".csv", ".wasm"];

#[derive(Default)]
pub struct Source {
    pub mutations: Vec<Mutation>,
    pub blind_spots: Vec<(Position, &'static str)>,
    /// Calls of code that is not known to be the repository's, with the last name of each.
    pub library_calls: Vec<(Position, String)>,
    /// The definitions that its code names.
    pub mentions: Vec<(Position, SymbolId)>,
    /// The statements that change state that outlives a test.
    pub changes: Vec<Range<usize>>,
}

pub struct Sources<'a> {
    parsed_tests: &'a ParsedTests<'a>,
    read: FxHashMap<FileId, Rc<Source>>,
}

impl<'a> Sources<'a> {
    pub fn new(parsed_tests: &'a ParsedTests) -> Self {
        Self { parsed_tests, read: FxHashMap::default() }
    }

    /// Empty for a file that does not parse.
    pub fn of(&mut self, file: FileId) -> Rc<Source> {
        let parsed_tests = self.parsed_tests;
        let read = || parsed_tests.open(file).map(|parsed| read(parsed_tests, parsed)).unwrap_or_default();
        Rc::clone(self.read.entry(file).or_insert_with(|| read().into()))
    }
}

fn read(parsed_tests: &ParsedTests, file: &ParsedFile) -> Source {
    let suite = &file.suite;
    let facts = parsed_tests.index.facts(file.id);
    let operators = parsed_tests.index.language(file.id).and_then(|language| language.mutation_operators());
    let mutations = operators.map(|operators| mutations_in(suite, operators)).unwrap_or_default();
    let mut source = Source { mutations, blind_spots: blind_spots(suite, &IDIOMS), ..Source::default() };
    let is_data = |module: &str| DATA_ENDINGS.iter().any(|ending| module.ends_with(ending));
    for (node, at) in executable_nodes(suite) {
        let Some(region) = suite.item_at(node.bytes().start).map(|at| Region { file, at }) else { continue };
        if calls_a_library(parsed_tests, region, node) {
            source.library_calls.push((at, node.last_name().to_owned()));
        }
        if let Some(path) = (node.is_name() && !node.declares()).then(|| node.longest_path().path()).flatten() {
            let meaning = parsed_tests.meaning(region, &path);
            source.mentions.extend(meaning.symbols.iter().map(|&symbol| (at, symbol)));
            let module = meaning.import.map(|import| facts.text(facts.imports[import].module));
            source.blind_spots.extend(module.is_some_and(is_data).then_some((at, READS_DATA)));
        } else if node.parent().is_some_and(Node::holds_statements) && changes_lasting_state(parsed_tests, region, node)
        {
            source.changes.push(node.bytes());
        }
    }
    source
}

fn calls_a_library(parsed_tests: &ParsedTests, region: Region, call: Node) -> bool {
    let is_own = |path: Vec<&str>| match path[..] {
        [name] if IDIOMS.plain_builtins.contains(&name) => true,
        [object, method] if IDIOMS.instance_names.contains(&object) => parsed_tests.is_production_method(method),
        _ => Some(parsed_tests.meaning(region, &path))
            .is_some_and(|it| !it.symbols.is_empty() && it.followed == path.len()),
    };
    let is_thrown = || call.parent().is_some_and(|parent| parent.node_kind() == NodeKind::Throw);
    call.callee().is_some_and(|callee| !is_thrown() && !callee.path().is_some_and(is_own))
}

/// `COUNT += 1`, `handlers.clear()`, `Config.mode = mode`
fn changes_lasting_state(parsed_tests: &ParsedTests, region: Region, statement: Node) -> bool {
    let called_on = statement.bare().callee().filter(|callee| callee.node_kind() == NodeKind::Member);
    let changed = statement
        .target()
        .or(called_on)
        .or(Some(statement).filter(|at| IDIOMS.delete_kinds.contains(&at.grammar_kind())));
    let root = changed.and_then(|changed| changed.all().find(|node| node.is_name()));
    root.filter(|root| !has_word(root.text(), &["log"])).is_some_and(|root| {
        parsed_tests.meaning(region, &[root.text()]).symbols.iter().any(|&symbol| {
            match parsed_tests.index.symbol(symbol).kind {
                SymbolKind::Value => true,
                kind => kind == SymbolKind::Type && called_on.is_none(),
            }
        })
    })
}

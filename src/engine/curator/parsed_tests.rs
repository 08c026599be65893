//! Parses one commit's files on demand, and resolves the names in them.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::engine::index::{Index, Meaning, SymbolId, Test};
use crate::engine::model::words::has_word;
use crate::engine::syntax::facts::{Name, SymbolKind, Traits};
use crate::engine::syntax::layout::FileId;
use crate::engine::syntax::suites::{Item, Node, NodeKind, Role, SuiteFile};

/// Code whose path has such a word is a test helper, even if it is shipped.
const SUPPORT_WORDS: [&str; 3] = ["test", "mock", "fixture"];

pub struct ParsedTests<'a> {
    pub index: &'a Index,
    files: Vec<OnceLock<Option<ParsedFile>>>,
    production_methods: FxHashSet<Name>,
}

pub struct ParsedFile {
    pub id: FileId,
    pub suite: SuiteFile,
    by_name: FxHashMap<Name, Vec<usize>>,
    meanings: Mutex<FxHashMap<u64, Arc<Meaning>>>,
    digests: Mutex<FxHashMap<Option<usize>, u128>>,
}

/// An item of a parsed file.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub file: &'a ParsedFile,
    pub at: usize,
}

/// A test that is defined once, in the file that runs it, in a form that Sprag can read.
#[derive(Clone, Copy)]
pub struct TestDefinition<'a> {
    /// Its place among the index's tests.
    pub place: usize,
    pub test: &'a Test,
    pub region: Region<'a>,
    pub body: Node<'a>,
}

impl<'a> ParsedTests<'a> {
    pub fn new(index: &'a Index) -> Self {
        let production = index.sources().filter(|&file| !index.is_test_code(file));
        let symbols = production.flat_map(|file| &index.facts(file).symbols);
        Self {
            index,
            files: index.snapshot().entries().iter().map(|_| OnceLock::new()).collect(),
            production_methods: symbols.filter(|at| at.kind == SymbolKind::Method).map(|at| at.name).collect(),
        }
    }

    /// `None` for a language without a dialect, and for a file that does not parse.
    pub fn open(&self, id: FileId) -> Option<&ParsedFile> {
        let parse = || {
            let index = self.index;
            let dialect = self.index.language(id)?.dialect()?;
            let suite = index.take_suite(id).or_else(|| {
                let text = index.source_text(id).ok().filter(|_| index.unreadable(id).is_none())?;
                SuiteFile::parse(index.grammar(id)?, dialect, text, index.limits()).ok()
            })?;
            let mut by_name: FxHashMap<Name, Vec<usize>> = FxHashMap::default();
            for (at, item) in suite.items.iter().enumerate() {
                let has_title = suite.node(item.whole).node_kind() == NodeKind::Call;
                by_name.entry(Name::of(&item.name)).or_default().extend((!has_title).then_some(at));
            }
            (!suite.tree.has_error).then(|| ParsedFile {
                id,
                suite,
                by_name,
                meanings: Mutex::default(),
                digests: Mutex::default(),
            })
        };
        self.files[id.0 as usize].get_or_init(parse).as_ref()
    }

    pub fn region(&self, symbol: SymbolId) -> Option<Region<'_>> {
        let file = self.open(symbol.file)?;
        Some(Region { file, at: file.suite.item_at(self.index.symbol(symbol).bytes.start as usize)? })
    }

    pub fn definition(&self, place: usize) -> Option<TestDefinition<'_>> {
        let test = &self.index.tests()[place];
        let region = self.region(test.symbol).filter(|_| test.symbol.file == test.suite.file)?;
        let item = region.item();
        let lines = &self.index.symbol(test.symbol).lines;
        let is_own = matches!(item.role, Role::Test | Role::Definition) && lines.start == test.line;
        let is_whole =
            item.bytes.start == self.index.symbol(test.symbol).bytes.start as usize || item.name == test.id.name;
        let body = item.body.filter(|_| is_own && is_whole && region.file.suite.dialect.is_ordinary(item))?;
        Some(TestDefinition { place, test, region, body: region.file.suite.node(body) })
    }

    /// Whether the symbol is a test or a test helper.
    pub fn is_support(&self, symbol: SymbolId) -> bool {
        let facts = self.index.facts(symbol.file);
        self.index.is_test_code(symbol.file)
            || has_word(self.index.path(symbol.file).as_str(), &SUPPORT_WORDS)
            || facts.lineage(symbol.symbol).any(|at| facts.symbol(at).traits.contains(Traits::TEST_ONLY))
    }

    pub fn is_production_method(&self, name: &str) -> bool {
        self.production_methods.contains(&Name::of(name))
    }

    /// Resolves a dotted name inside an item: first in the enclosing scopes, then through the index.
    pub fn meaning(&self, from: Region, path: &[&str]) -> Arc<Meaning> {
        let facts = self.index.facts(from.file.id);
        let symbol =
            |region: Region| SymbolId { file: from.file.id, symbol: facts.symbol_at_byte(region.name_start()) };
        let symbols: Vec<SymbolId> = from.visible(path[0]).map(symbol).collect();
        if !symbols.is_empty() {
            return Arc::new(Meaning { symbols, followed: 1, ..Meaning::default() });
        }
        let mut known = from.file.meanings.lock().unwrap_or_else(PoisonError::into_inner);
        let key = path.iter().fold(0, |before, name| xxh3_64_with_seed(name.as_bytes(), before));
        Arc::clone(known.entry(key).or_insert_with(|| Arc::new(self.index.look_up(from.file.id, path))))
    }

    /// Whether a resolved name is the repository's production code.
    pub fn is_production(&self, meaning: &Meaning) -> bool {
        match meaning.symbols.is_empty() {
            true => meaning.files.iter().any(|&file| !self.is_support(SymbolId::module(file))),
            false => meaning.symbols.iter().all(|&symbol| !self.is_support(symbol)),
        }
    }

    /// The fixtures of that name that an item may get, nearest first.
    pub fn fixtures<'s>(&'s self, from: Region<'s>, name: &str) -> Vec<Region<'s>> {
        let imported = self.index.look_up(from.file.id, &[name]).symbols.into_iter().filter_map(|at| self.region(at));
        let further_out = self.setup_files(from.file.id).into_iter().flat_map(|file| file.named(name));
        let found = from.visible(name).chain(imported).chain(further_out);
        found.filter(|region| matches!(region.item().role, Role::Fixture { .. })).collect()
    }

    pub fn setup_files(&self, test_file: FileId) -> Vec<&ParsedFile> {
        let files = self.index.layout(test_file).map(|layout| layout.setup_files(test_file)).unwrap_or_default();
        files.into_iter().filter(|&file| file != test_file).filter_map(|file| self.open(file)).collect()
    }
}

impl Drop for ParsedTests<'_> {
    /// Frees the syntax trees in the background, since that is slow for a large suite.
    fn drop(&mut self) {
        let files = std::mem::take(&mut self.files);
        rayon::spawn(move || drop(files));
    }
}

impl ParsedFile {
    /// Its items of that name, in whatever group.
    pub fn named<'a>(&'a self, name: &str) -> impl Iterator<Item = Region<'a>> + use<'a> {
        self.by_name.get(&Name::of(name)).into_iter().flatten().map(|&at| Region { file: self, at })
    }

    /// Returns the cached digest of a group's set-up code, computing it if needed. A `scope` of `None` means the whole
    /// file.
    pub fn digest_of(&self, scope: Option<usize>, work_out: impl FnOnce() -> u128) -> u128 {
        *self.digests.lock().unwrap_or_else(PoisonError::into_inner).entry(scope).or_insert_with(work_out)
    }

    pub fn members(&self, group: Option<usize>) -> impl Iterator<Item = Region<'_>> {
        self.suite.members(group).map(|(at, _)| Region { file: self, at })
    }
}

impl<'a> Region<'a> {
    pub fn item(self) -> &'a Item {
        &self.file.suite.items[self.at]
    }

    pub fn whole(self) -> Node<'a> {
        self.file.suite.node(self.item().whole)
    }

    pub fn marks(self) -> impl Iterator<Item = Node<'a>> {
        self.item().marks.iter().map(move |&mark| self.file.suite.node(mark))
    }

    pub fn parameters(self) -> Vec<&'a str> {
        self.file.suite.parameters(self.item())
    }

    /// The groups around it, innermost first.
    pub fn groups(self) -> impl Iterator<Item = Self> {
        self.file.suite.lineage(self.item().group).map(move |at| Self { at, ..self })
    }

    /// The items that a bare name can mean here.
    pub fn visible(self, name: &str) -> impl Iterator<Item = Self> + use<'a> {
        let is_around = move |group| self.file.suite.scopes(self.item().group).any(|scope| scope == group);
        self.file.named(name).filter(move |other| is_around(other.item().group))
    }

    /// Its local variables and parameters.
    pub fn locals(self) -> FxHashSet<&'a str> {
        let is_own_name = |node: &Node| self.item().role != Role::Test && node.text() == self.item().name;
        self.whole().all().filter(|node| node.declares() && !is_own_name(node)).map(Node::text).collect()
    }

    fn name_start(self) -> u32 {
        let name = self.whole().all().find(|node| node.text() == self.item().name).unwrap_or(self.whole());
        name.bytes().start as u32
    }
}

impl<'a> TestDefinition<'a> {
    pub fn suite(self) -> &'a SuiteFile {
        &self.region.file.suite
    }
}

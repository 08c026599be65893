//! Digests that are equal for tests that do the same, whatever their local names, comments and layout.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_128;

use crate::engine::curator::library::{Library, Region, Subject};
use crate::engine::index::Meaning;
use crate::engine::languages::facts::{Name, Traits};
use crate::engine::languages::suites::{Form, Piece, Role};

/// What these mean depends on the file that they stand in.
const OWN_PLACE: [&str; 9] =
    ["__file__", "__name__", "__dirname", "__filename", "require", "import", "meta", "include_str", "getClass"];
/// Code that uses these reads its own variables by their names.
const REFLECTION: [&str; 4] = ["locals", "vars", "eval", "exec"];

#[derive(Clone, Copy)]
pub struct Fingerprint {
    /// Of everything but the body's literals.
    pub shape: u128,
    pub literals: u128,
    /// Of the groups around it, their set-up, and what the runner loads for the file.
    pub setup: u128,
}

/// Collects what is hashed, since a wide digest of all at once is cheaper than a running one.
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

/// For the tests of one file.
pub struct Printer<'a> {
    library: &'a Library<'a>,
    setups: FxHashMap<Option<usize>, u128>,
}

struct Writer<'a> {
    library: &'a Library<'a>,
    region: Region<'a>,
    /// Local names whose spelling does not matter, and their numbers in the order of first use.
    renamed: FxHashMap<&'a str, Option<usize>>,
    named: usize,
    code: Bytes,
    literals: Bytes,
}

impl<'a> Printer<'a> {
    pub fn new(library: &'a Library<'a>) -> Self {
        Self { library, setups: FxHashMap::default() }
    }

    pub fn print(&mut self, subject: Subject<'a>) -> Fingerprint {
        let (region, mut writer) = (subject.region, Writer::new(self.library, subject.region));
        region.marks().for_each(|mark| writer.write(mark));
        region.item().parameters.inspect(|&list| writer.write(subject.suite().piece(list)));
        let habits = subject.suite().dialect.habits();
        let comments = subject.suite().tree.comments_in(region.item().bytes.clone());
        comments
            .filter(|text| habits.checking_comments.iter().any(|at| text.contains(at)))
            .for_each(|at| at.hash(&mut writer.code));
        writer.code.0.append(&mut writer.literals.0);
        writer.write(subject.body);
        let setup = self.setup(region, region.item().group);
        Fingerprint { shape: xxh3_128(&writer.code.0), literals: xxh3_128(&writer.literals.0), setup }
    }

    fn setup(&mut self, test: Region<'a>, scope: Option<usize>) -> u128 {
        let scopes: Vec<Option<usize>> = test.file.suite.scopes(scope).collect();
        scopes.into_iter().rev().fold(0, |outer, scope| {
            let library = self.library;
            *self.setups.entry(scope).or_insert_with(|| digest_of_scope(library, test, scope, outer))
        })
    }
}

fn digest_of_scope(library: &Library, test: Region, scope: Option<usize>, outer: u128) -> u128 {
    let (suite, mut all) = (&test.file.suite, Bytes::default());
    let mut add = |region: Region, pieces: Vec<Piece>| {
        let mut writer = Writer::new(library, region);
        pieces.into_iter().for_each(|piece| writer.write(piece));
        (writer.code.0, writer.literals.0).hash(&mut all);
    };
    let is_fixture = |(name, _): &(&str, Piece)| {
        let symbols = &library.meaning(test, &[name]).symbols;
        symbols.iter().any(|&symbol| library.index.symbol(symbol).traits.contains(Traits::FIXTURE))
    };
    for member in test.file.members(scope) {
        let counts = match member.item().role {
            Role::Test | Role::Group => false,
            Role::Definition | Role::Variable { .. } => !counts_where_used(member),
            Role::Import => {
                let bindings = suite.dialect.bindings(member.whole());
                bindings.is_empty() || suite.dialect.habits().has_fixtures && bindings.iter().any(is_fixture)
            }
            _ => true,
        };
        if counts {
            add(member, member.marks().chain([member.whole()]).collect());
        }
    }
    match scope.map(|at| Region { at, ..test }) {
        Some(group) => {
            add(group, group.marks().chain(group.item().bases.iter().map(|&base| suite.piece(base))).collect());
            let stands_for_file = suite.dialect.habits().has_class_for_file && group.item().group.is_none();
            (outer, (!stands_for_file).then_some(&group.item().name)).hash(&mut all);
        }
        None => {
            let header = 0..suite.items.first().map_or(0, |item| item.bytes.start);
            let is_pragma = |comment: &&str| comment.contains("environment") || comment.contains(":build");
            suite.tree.comments_in(header).filter(is_pragma).for_each(|pragma| pragma.hash(&mut all));
            let loaded = library.index.layout(test.file.id).map(|layout| layout.setup_files(test.file.id));
            (suite.dialect.habits().language, loaded).hash(&mut all);
        }
    }
    xxh3_128(&all.0)
}

/// At the top of a file, what does nothing by itself is no part of the set-up.
fn counts_where_used(member: Region) -> bool {
    let is_passive = match member.item().role {
        Role::Variable { .. } => member.whole().all().all(|piece| piece.callee().is_none()),
        role => matches!(role, Role::Definition | Role::Group),
    };
    is_passive && member.item().group.is_none()
}

impl<'a> Writer<'a> {
    fn new(library: &'a Library<'a>, region: Region<'a>) -> Self {
        let spelled = region.whole().all().filter(|piece| piece.form() == Form::SpelledName && piece.declares());
        let spelled: FxHashSet<&str> = spelled.map(Piece::text).collect();
        let reflects = region.whole().all().any(|piece| piece.is_name() && REFLECTION.contains(&piece.text()));
        // Scopes are not followed, so a local name that could also mean something else keeps its spelling.
        let is_only_local = |name: &&str| {
            !reflects
                && !spelled.contains(name)
                && !name.starts_with(char::is_uppercase)
                && *library.meaning(region, &[name]) == Meaning { followed: 1, ..Meaning::default() }
        };
        let renamed = region.locals().into_iter().filter(is_only_local).map(|name| (name, None)).collect();
        Self { library, region, renamed, named: 0, code: Bytes::default(), literals: Bytes::default() }
    }

    fn write(&mut self, whole: Piece<'a>) {
        let (mut open, mut pieces): (Vec<Piece>, _) = (Vec::new(), whole.all());
        while let Some(piece) = pieces.next() {
            while open.pop_if(|around| !around.contains(piece)).is_some() {
                self.code.write_u8(1);
            }
            piece.field().hash(&mut self.code);
            let path = (piece.is_name() || piece.form() == Form::Member).then(|| piece.path()).flatten();
            if let Some(path) = path.filter(|path| !self.renamed.contains_key(path[0])) {
                self.write_path(&path);
                pieces.by_ref().take(piece.all().len() - 1).for_each(drop);
            } else if piece.is_literal() {
                self.code.write_u8(2);
                (piece.form(), piece.unquoted()).hash(&mut self.literals);
            } else if let Some(number) = self.renamed.get_mut(piece.text()).filter(|_| piece.is_name()) {
                self.named += usize::from(number.is_none());
                (*number.get_or_insert(self.named), (piece.form() == Form::SpelledName).then(|| piece.text()))
                    .hash(&mut self.code);
            } else if piece.all().len() == 1
                && !matches!(piece.form(), Form::Block)
                && !piece.text().starts_with(['(', '{'])
            {
                piece.text().hash(&mut self.code);
                self.write_place(piece.text());
            } else {
                (piece.kind(), (piece.form() == Form::Label).then(|| piece.text())).hash(&mut self.code);
                open.push(piece);
            }
        }
    }

    fn write_place(&mut self, name: &str) {
        OWN_PLACE.contains(&name).then_some(self.region.file.id).hash(&mut self.code);
    }

    /// What the path resolves to, so that neither an alias nor the way of importing matters.
    fn write_path(&mut self, path: &[&str]) {
        let (index, file) = (self.library.index, self.region.file.id);
        self.write_place(path[0]);
        if let Some(own) = self.region.visible(path[0]).last() {
            // A copy of a plain constant is as good as the constant.
            let is_plain = |piece: Piece| !piece.is_name() || piece.text() == path[0];
            let is_copy = matches!(own.item().role, Role::Variable { .. }) && own.whole().all().all(is_plain);
            let origin = counts_where_used(own).then_some(if is_copy { Ok(own.whole().text()) } else { Err(file) });
            return (path, origin).hash(&mut self.code);
        }
        let meaning = self.library.meaning(self.region, path);
        let (facts, mut names) = (index.facts(file), path.iter().map(|name| Name::of(name)).collect::<Vec<_>>());
        let mut unfollowed = names.len() - meaning.followed;
        if let Some(import) = meaning.import.map(|at| &facts.imports[at]) {
            names.splice(..1, import.members.iter().copied());
            let module = facts.text(import.module);
            meaning
                .is_foreign
                .then(|| (module, module.starts_with('.').then(|| index.path(file).folder())))
                .hash(&mut self.code);
        }
        // An import may reach on into a definition, as a static import of a method does.
        let defined = meaning.symbols.first().map(|&symbol| index.symbol(symbol).name);
        unfollowed = names
            .iter()
            .rposition(|&name| Some(name) == defined)
            .map_or(names.len(), |at| unfollowed.max(names.len() - at - 1));
        (&meaning.symbols, &meaning.files, &names[names.len() - unfollowed.min(names.len())..]).hash(&mut self.code);
    }
}

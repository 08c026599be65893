//! Facts: a language-independent summary of one file's symbols, uses and imports. They depend on its content, never on
//! its path.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::accesses::EncodedAccesses;

/// Increment this whenever an extractor produces different facts for the same blob, including the facts that are
/// extracted on demand.
pub const FACTS_VERSION: u32 = 12;

/// The hash of an identifier. Linking only compares names, and hashes can be deserialised without allocating.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Name(#[serde(with = "postcard::fixint::le")] u64);

impl Name {
    pub const fn of(text: &str) -> Self {
        Self(xxhash_rust::const_xxh3::xxh3_64(text.as_bytes()))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    /// In source order, parents first. The first is the module itself.
    pub symbols: Vec<Symbol>,
    pub paths: Vec<PathStep>,
    /// Grouped by symbol; see [`Symbol::uses`].
    pub uses: Vec<Use>,
    pub imports: Vec<Import>,
    pub literals: Vec<Literal>,
    pub notes: Vec<Note>,
    /// Each symbol that has a docstring, with a digest of it. Sorted by symbol.
    pub docstrings: Vec<(u32, u64)>,
    /// Each symbol that calls a method on its own object, as in `self.save()`, with that method's name.
    pub own_calls: Vec<(u32, Name)>,
    pub accesses: EncodedAccesses,
    /// The package or namespace that the file declares itself part of.
    pub namespace: Option<String>,
    /// The first line that does not parse. The facts then cover what could be read.
    pub syntax_error: Option<u32>,
    pub(crate) text: String,
}

/// A string kept in [`Facts`]; read it with [`Facts::text`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Text {
    pub(crate) start: u32,
    pub(crate) length: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SymbolKind {
    /// The file. Its own code is what runs when it is loaded.
    Module,
    /// An inline module or namespace.
    Namespace,
    /// A class, struct, enum, trait, interface or type alias.
    Type,
    Function,
    /// A function of a type or object, which callers reach by its name on a value.
    Method,
    /// A function literal that is passed as an argument.
    Callback,
    /// A module-level variable or constant.
    Value,
    /// A statement that defines no name. Its label is the start of its text.
    Statement,
    /// A name that an import binds.
    Import,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traits(u32);

bitflags::bitflags! {
    impl Traits: u32 {
        /// A test, provided that the runner collects the file.
        const TEST = 1;
        /// A class, `describe` or module that groups tests.
        const SUITE = 1 << 1;
        /// A type whose subclasses are test suites, whatever their names.
        const SUITE_BASE = 1 << 2;
        /// Skipped unconditionally.
        const SKIPPED = 1 << 3;
        /// A test or suite whose title is known only at run time. The name holds the title as written.
        const OPEN_TITLE = 1 << 4;
        /// Tests request it by name.
        const FIXTURE = 1 << 5;
        /// It runs automatically for any code that loads the file: a hook, an autouse fixture, or Go's `init`.
        const RUNS_AUTOMATICALLY = 1 << 6;
        /// Its own code runs when the file is loaded.
        const RUNS_ON_LOAD = 1 << 7;
        /// A method that the language or a framework calls without naming it.
        const IMPLICIT = 1 << 8;
        /// An abstract type or interface, whose users may receive any of its subtypes. It is never a suite itself.
        const ABSTRACT = 1 << 9;
        /// A type that runs code whenever it is subclassed.
        const HOOKS_SUBTYPES = 1 << 10;
        /// It reads a local variable of the symbol around it.
        const CAPTURES = 1 << 11;
        /// It loads code by a computed name.
        const LOADS_BY_NAME = 1 << 12;
        /// It uses reflection, and so may use anything in its own file.
        const REFLECTS = 1 << 13;
        /// It has a decorator or annotation, which may register it somewhere.
        const DECORATED = 1 << 14;
        /// It is compiled only for tests.
        const TEST_ONLY = 1 << 15;
        /// It starts a program or drives a browser. From a test, that may run code in any language.
        const RUNS_PROGRAM = 1 << 16;
        /// It sends requests over the network.
        const CALLS_SERVER = 1 << 17;
        /// It binds its file's code to the steps of Gherkin scenarios.
        const BINDS_STEPS = 1 << 18;
        /// It exposes its file's code to another language.
        const BINDS_LANGUAGE = 1 << 19;
        /// A test that leaves state behind for the others in its file, or a suite whose tests run in a fixed order.
        const SHARES_STATE = 1 << 20;
        /// A model that can be reached from instances of other models; see [`Facts::reverse_relations`].
        const HAS_REVERSE_RELATION = 1 << 21;
        /// A method that calls its base class's method of the same name.
        const OVERRIDES = 1 << 22;
        /// It reads the docstring of something at run time.
        const READS_DOCSTRINGS = 1 << 23;
        /// A function that only an unknown macro can call. In a test file, it counts as a test.
        const POSSIBLE_TEST = 1 << 24;
        /// Its own code has a syntax error. On the module, that error may have hidden whole definitions.
        const UNPARSED = 1 << 25;
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Symbol {
    pub name: Name,
    /// The name, a test's title, or a statement's label.
    pub label: Text,
    pub kind: SymbolKind,
    pub traits: Traits,
    /// The symbol around it. The module is its own parent.
    pub parent: u32,
    /// A half-open, 1-based range that includes its decorators and attributes.
    pub lines: Range<u32>,
    /// Offsets into the decoded text.
    pub bytes: Range<u32>,
    /// A hash of its own tokens, without its name, nested symbols, comments or layout.
    #[serde(with = "postcard::fixint::le")]
    pub digest: u64,
    pub uses: Range<u32>,
}

impl Symbol {
    pub fn is_function(&self) -> bool {
        matches!(self.kind, SymbolKind::Function | SymbolKind::Method | SymbolKind::Callback)
    }

    /// Its part of the file's decoded text.
    pub fn code<'t>(&self, text: &'t str) -> &'t str {
        text.get(self.bytes.start as usize..self.bytes.end as usize).unwrap_or_default()
    }
}

/// One name of a dotted path. Paths share their prefixes, so each prefix is resolved once per file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PathStep {
    pub on: Receiver,
    pub name: Name,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Receiver {
    /// The name starts the path, and is looked up in the file's scope.
    Scope,
    /// The name is a member of a value that static analysis cannot follow.
    Unknown,
    /// The name is a member of an earlier path.
    Path(u32),
    /// The name starts the path and refers to this symbol, which is nested in a function or type of the same file.
    Nested(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Use {
    pub path: u32,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Role {
    Reads,
    /// The symbol derives from the target or implements it.
    Inherits,
    /// The symbol is a method of the target, but is declared outside it.
    BelongsTo,
    /// At load time, the symbol is registered with the target or modifies it: `@app.get`, `app.use(...)`,
    /// `TABLE[key] = ...`.
    Extends,
    /// The function stores something in the target.
    Writes,
    /// The symbol asks for the fixture of that name.
    Requests,
    /// A string names this type, which may be defined anywhere: `relationship("Customer")`.
    Relates,
    /// The path has two names. If the first is not defined anywhere, it is a class that is generated from the type
    /// named by the second.
    Generated,
    /// The symbol queries a relation of this name: `author.books.all()`, `filter(books__year=1)`.
    Queries,
    /// The symbol is the model that a query of the relation with this name refers to.
    QueriedAs,
    /// The symbol is the model that any member access with this name refers to, such as `profile` in `user.profile`.
    MemberAs,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Import {
    /// The [`SymbolKind::Import`] that it binds. For an inline import, the enclosing symbol.
    pub symbol: u32,
    /// The module specifier as written. It is empty if the path in `members` starts in the file's own scope.
    pub module: Text,
    /// The path within the module; empty for the module itself.
    pub members: Vec<Name>,
    pub binding: Binding,
    /// The symbol that loads the module when it runs. `None` for a type-only import.
    pub loaded_by: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Binding {
    Name,
    /// A wildcard import, such as `import *`.
    Everything,
    /// The module is imported only for its side effects.
    Nothing,
    /// The module is a value within an expression, so any of it may be used.
    Inline,
}

/// A string that may name something.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Literal {
    pub symbol: u32,
    pub kind: LiteralKind,
    pub text: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LiteralKind {
    /// A URL's path, with `{}` for each computed part. If the HTTP method is known, it comes first, followed by a
    /// space.
    Url,
    /// A dotted path, as in `patch("shop.cart.total")`. A trailing dot means any submodule of that path.
    Module,
    /// The name of a file that is not code, a pattern for such files, or a folder.
    Document,
    /// The name of a route, as in `reverse("shop:cart")`. An HTTP method may come first, as for a URL.
    RouteName,
}

/// Text about a symbol, in which requirement ids and labels are found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub symbol: u32,
    pub kind: NoteKind,
    pub line: u32,
    pub text: Text,
}

/// The kind of a note. For comments and docstrings, only the lines that contain a digit or an `@` are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NoteKind {
    /// A comment inside the symbol or directly above it.
    Comment,
    Docstring,
    /// The comments at the top of the file, unless they stand directly above a definition.
    Header,
    /// A decorator, annotation, attribute or tag, as written.
    Mark,
}

impl Facts {
    /// The facts of a file that nothing is known about: a module with no symbols.
    pub fn blank() -> Self {
        let module = Symbol {
            name: Name::of(""),
            label: Text::default(),
            kind: SymbolKind::Module,
            traits: Traits::empty(),
            parent: 0,
            lines: 1..2,
            bytes: 0..0,
            digest: 0,
            uses: 0..0,
        };
        Self { symbols: vec![module], ..Self::default() }
    }

    pub fn text(&self, text: Text) -> &str {
        &self.text[text.start as usize..][..text.length as usize]
    }

    pub fn symbol(&self, symbol: u32) -> &Symbol {
        &self.symbols[symbol as usize]
    }

    pub fn label(&self, symbol: u32) -> &str {
        self.text(self.symbol(symbol).label)
    }

    pub fn uses_of(&self, symbol: u32) -> &[Use] {
        let uses = &self.symbol(symbol).uses;
        &self.uses[uses.start as usize..uses.end as usize]
    }

    /// The names by which other models refer to this one, each as [`Role::QueriedAs`] or [`Role::MemberAs`].
    pub fn reverse_relations(&self, symbol: u32) -> impl Iterator<Item = (Role, Name)> {
        let uses =
            if self.symbol(symbol).traits.contains(Traits::HAS_REVERSE_RELATION) { self.uses_of(symbol) } else { &[] };
        let offers = uses.iter().filter(|used| matches!(used.role, Role::QueriedAs | Role::MemberAs));
        offers.map(|used| (used.role, self.paths[used.path as usize].name))
    }

    /// A path's steps, from the last to the first.
    pub fn steps_back(&self, path: u32) -> impl Iterator<Item = PathStep> {
        std::iter::successors(Some(self.paths[path as usize]), |step| match step.on {
            Receiver::Path(before) => Some(self.paths[before as usize]),
            _ => None,
        })
    }

    /// Returns a symbol's notes. This relies on the notes being sorted by symbol.
    pub fn notes_of(&self, symbol: u32) -> &[Note] {
        let from = &self.notes[self.notes.partition_point(|note| note.symbol < symbol)..];
        &from[..from.partition_point(|note| note.symbol == symbol)]
    }

    /// A digest of the symbol's docstring, if it has one.
    pub fn docstring_of(&self, symbol: u32) -> Option<u64> {
        let at = self.docstrings.binary_search_by_key(&symbol, |&(owner, _)| owner).ok()?;
        Some(self.docstrings[at].1)
    }

    /// The symbol and those around it, innermost first, without the module.
    pub fn lineage(&self, symbol: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(symbol), |&at| Some(self.symbol(at).parent)).take_while(|&at| at != 0)
    }

    /// All that is nested in a symbol, at any depth.
    pub fn descendants(&self, symbol: u32) -> impl Iterator<Item = u32> {
        (symbol + 1..self.symbols.len() as u32).take_while(move |&at| self.symbol(at).parent >= symbol)
    }

    pub fn children(&self, symbol: u32) -> impl Iterator<Item = u32> {
        self.descendants(symbol).filter(move |&at| self.symbol(at).parent == symbol)
    }

    /// The module, type or function whose scope contains the symbol's name. Statements do not create a scope.
    pub fn scope_of(&self, symbol: u32) -> u32 {
        self.lineage(symbol).skip(1).find(|&at| self.symbol(at).kind != SymbolKind::Statement).unwrap_or(0)
    }

    /// The dotted name, such as `Class.method`, without unnamed ancestors. Empty for the module.
    pub fn qualified_name(&self, symbol: u32) -> String {
        let is_named = |&at: &u32| match self.symbol(at).kind {
            SymbolKind::Callback => self.symbol(at).traits.intersects(Traits::TEST | Traits::SUITE),
            SymbolKind::Statement => {
                let inner = self.symbol(symbol);
                at == symbol || inner.parent == at && matches!(inner.kind, SymbolKind::Callback | SymbolKind::Method)
            }
            _ => true,
        };
        let mut names: Vec<&str> = self.lineage(symbol).filter(is_named).map(|at| self.label(at)).collect();
        names.reverse();
        names.join(".")
    }

    /// The innermost symbol on a line, or the module.
    pub fn symbol_at_line(&self, line: u32) -> u32 {
        self.symbols.iter().rposition(|symbol| symbol.lines.contains(&line)).unwrap_or(0) as u32
    }

    /// The innermost symbol at an offset, or the module.
    pub fn symbol_at_byte(&self, byte: u32) -> u32 {
        let last_begun = self.symbols.partition_point(|symbol| symbol.bytes.start <= byte).saturating_sub(1) as u32;
        self.lineage(last_begun).find(|&at| self.symbol(at).bytes.contains(&byte)).unwrap_or(0)
    }
}

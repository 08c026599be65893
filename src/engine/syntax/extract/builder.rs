//! Collects facts while a syntax tree is walked, whichever parser made it.

use std::ops::Range;

use super::chains::Chains;
use super::literals;
use super::notes::Comment;
use super::scopes::{Local, Mention, Reach};
use crate::engine::syntax::facts::{
    Binding, Facts, Import, Literal, LiteralKind, Name, Note, NoteKind, Role, Symbol, SymbolKind, Text, Traits,
};
use crate::engine::syntax::grammar::Syntax;
use crate::engine::syntax::libraries;

const ORDERING_MARKS: [&str; 7] =
    ["@Order(", "MethodOrder", "dependsOn", "Depends('", "mark.dependency", "mark.order", "mark.incremental"];

/// The position of a symbol that has no code of its own, such as an import or an alias.
pub struct Place {
    pub lines: Range<u32>,
    pub byte: u32,
}

/// A statement's text up to the first comma, block or line break.
pub fn statement_label(text: &str) -> &str {
    let start = text[..text.floor_char_boundary(80)].split([',', '\r', '\n', '{', '=', ';']).next().unwrap_or_default();
    start.trim_end_matches([' ', '(', ':'])
}

/// An import, as an extractor reports it.
pub struct NewImport<'a> {
    pub module: &'a str,
    pub members: &'a [&'a str],
    pub binding: Binding,
    /// The name that [`Binding::Name`] binds.
    pub local: &'a str,
    /// Whether the import runs the module's top-level code.
    pub loads: bool,
}

impl<'a> NewImport<'a> {
    pub fn unnamed(module: &'a str, binding: Binding) -> Self {
        Self { module, members: &[], binding, local: module, loads: true }
    }

    pub fn named(module: &'a str, members: &'a [&'a str], local: &'a str) -> Self {
        Self { members, local, ..Self::unnamed(module, Binding::Name) }
    }

    pub fn loading(self, loads: bool) -> Self {
        Self { loads, ..self }
    }
}

#[derive(Default)]
pub struct Builder {
    pub facts: Facts,
    pub current: u32,
    pub comments: Vec<Comment>,
    /// The offset of the file's first token. Comments before it are the file's header.
    pub code_start: Option<usize>,
    pub(super) mentions: Vec<Mention>,
    /// The names of all mentions, concatenated. Each mention holds a range in this list.
    pub(super) names: Vec<Name>,
    pub(super) locals: Vec<Local>,
    /// Calls that symbols make on their own object, as in `self.save()`.
    pub(super) own_calls: Vec<(u32, Name)>,
    /// The receiver's name in the latest method, for languages such as Go where the method chooses it.
    pub(super) receiver: String,
    pub(super) chains: Chains,
    directives: String,
}

impl Builder {
    pub fn keep(&mut self, text: &str) -> Text {
        let start = self.facts.text.len() as u32;
        self.facts.text.push_str(text);
        Text { start, length: text.len() as u32 }
    }

    pub fn symbol(&mut self) -> &mut Symbol {
        &mut self.facts.symbols[self.current as usize]
    }

    pub fn open(&mut self, kind: SymbolKind, label: &str, lines: Range<u32>, bytes: Range<u32>) {
        let (name, label, parent) = (Name::of(label), self.keep(label), self.current);
        self.current = self.facts.symbols.len() as u32;
        let traits = Traits::empty();
        self.facts.symbols.push(Symbol { name, label, kind, traits, parent, lines, bytes, digest: 0, uses: 0..0 });
    }

    pub fn close(&mut self) {
        self.current = self.symbol().parent;
    }

    pub fn add_to_digest(&mut self, token: u64) {
        let digest = &mut self.symbol().digest;
        *digest = (digest.rotate_left(23) ^ token).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    pub fn add_text_to_digest(&mut self, text: &str) {
        self.add_to_digest(xxhash_rust::xxh3::xxh3_64(text.as_bytes()));
    }

    pub fn mention(&mut self, symbol: u32, path: &[&str], role: Role, starts_in_scope: bool) {
        let start = self.names.len() as u32;
        self.names.extend(path.iter().map(|name| Name::of(name)));
        self.mentions.push(Mention { symbol, names: start..self.names.len() as u32, role, starts_in_scope });
    }

    pub fn literal(&mut self, kind: LiteralKind, text: &str) {
        let text = self.keep(text);
        self.facts.literals.push(Literal { symbol: self.current, kind, text });
    }

    pub fn note(&mut self, symbol: u32, kind: NoteKind, line: u32, text: &str) {
        let text = self.keep(&text[..text.floor_char_boundary(400)]);
        self.facts.notes.push(Note { symbol, kind, line, text });
    }
}

/// Methods with which an extractor queries and updates the innermost open symbol.
impl Builder {
    /// The kind of the innermost open symbol.
    pub fn within(&self) -> SymbolKind {
        self.facts.symbol(self.current).kind
    }

    /// How many open symbols are of this kind.
    pub fn depth_of(&self, kind: SymbolKind) -> usize {
        let facts = &self.facts;
        facts.lineage(self.current).filter(|&at| facts.symbol(at).kind == kind).count()
    }

    /// Whether any open symbol has one of these traits.
    pub fn is_inside(&self, traits: Traits) -> bool {
        let facts = &self.facts;
        facts.lineage(self.current).any(|at| facts.symbol(at).traits.intersects(traits))
    }

    pub fn set(&mut self, traits: Traits) {
        self.symbol().traits |= traits;
    }

    /// Gives traits to the symbol around the open one.
    pub fn set_on_parent(&mut self, traits: Traits) {
        let parent = self.symbol().parent;
        self.facts.symbols[parent as usize].traits |= traits;
    }

    pub fn uses(&mut self, path: &[&str], role: Role) {
        self.mention(self.current, path, role, true);
    }

    /// Records a method call, if it is made on the caller's own object or on `super`.
    pub fn calls_method(&mut self, object: &str, method: &str) {
        if matches!(object, "self" | "this") || object == self.receiver {
            self.own_calls.push((self.current, Name::of(method)));
        } else if (object == "super" || object.starts_with("super(")) && self.symbol().name == Name::of(method) {
            self.set(Traits::OVERRIDES);
        }
    }

    /// Records a type that a string names, as `"Customer"` and `"shop.Customer"` do.
    pub fn relates_by_name(&mut self, written: &str, role: Role) {
        let name = written.rsplit('.').next().unwrap_or(written);
        if name.starts_with(char::is_uppercase) {
            self.mention(self.current, &[name], role, false);
        }
    }

    /// Records that a member of this name is used, on whatever value.
    pub fn mentions(&mut self, member: &str) {
        self.mention(self.current, &[member], Role::Reads, false);
    }

    /// Declares a variable that is local to a block of the innermost function.
    pub fn declare_in_block(&mut self, name: &str) {
        self.declare(name, Reach::Block);
    }

    /// Declares a variable that hides any outer one throughout the innermost function.
    pub fn declare_in_function(&mut self, name: &str) {
        self.declare(name, Reach::Function);
    }

    pub fn declare_global(&mut self, name: &str) {
        self.declare(name, Reach::Nowhere);
    }

    fn declare(&mut self, name: &str, reach: Reach) {
        let facts = &self.facts;
        if let Some(symbol) = facts.lineage(self.current).find(|&at| facts.symbol(at).kind != SymbolKind::Statement) {
            self.locals.push(Local { symbol, name: Name::of(name), reach });
        }
    }

    /// Records the open symbol's docstring, which counts as code only if something reads it.
    pub fn docstring(&mut self, text: &str) {
        self.facts.docstrings.push((self.current, xxhash_rust::xxh3::xxh3_64(text.as_bytes())));
    }

    /// Adds text to the module's digest, so that changing it changes the whole file.
    pub fn add_to_module_digest(&mut self, text: &str) {
        self.directives.push_str(text);
    }

    /// Defines a synthetic symbol, with no declaration in the source, that uses the target.
    pub fn define_synthetic(&mut self, place: Place, kind: SymbolKind, name: &str, target: &[&str]) {
        self.open(kind, name, place.lines, place.byte..place.byte);
        self.uses(target, Role::Reads);
        target.iter().for_each(|part| self.add_text_to_digest(part));
        self.close();
    }

    pub(crate) fn import(&mut self, place: Place, import: &NewImport, is_deferred: bool, syntax: &Syntax) {
        let loaded_by = import.loads.then_some(if is_deferred { self.current } else { 0 });
        let has_symbol = import.binding != Binding::Inline;
        if has_symbol {
            self.code_start.get_or_insert(place.byte as usize);
            self.open(SymbolKind::Import, import.local, place.lines, place.byte..place.byte);
            [import.module].iter().chain(import.members).for_each(|part| self.add_text_to_digest(part));
            self.add_to_digest(import.loads.into());
        }
        self.set(libraries::traits_of(syntax.libraries, import.module.trim_start_matches("node:"), import.members));
        let (module, members) = (self.keep(import.module), import.members.iter().map(|it| Name::of(it)).collect());
        self.facts.imports.push(Import { symbol: self.current, module, members, binding: import.binding, loaded_by });
        if has_symbol {
            self.close();
        }
    }

    /// Records that something is called when the file is loaded.
    pub fn runs_on_load(&mut self, callee: Option<&[&str]>) {
        if !matches!(self.within(), SymbolKind::Function | SymbolKind::Method | SymbolKind::Callback) {
            self.set(Traits::RUNS_ON_LOAD);
        } else if let Some(path) = callee {
            // Only a decorator or a default value runs at load time, not the function's body, so record the use on the
            // module.
            self.mention(0, path, Role::Reads, true);
        }
    }

    pub fn mark(&mut self, line: u32, text: &str) {
        self.note(self.current, NoteKind::Mark, line, text);
        if ORDERING_MARKS.iter().any(|mark| text.contains(mark)) {
            self.set(Traits::SHARES_STATE);
            self.set_on_parent(Traits::SHARES_STATE);
        }
    }

    pub(crate) fn string(&mut self, source: &str, bytes: Range<usize>, syntax: &Syntax) {
        if let Some((kind, text)) = literals::read(source, bytes, syntax.names_code_in_strings) {
            self.literal(kind, &text);
        }
    }

    pub(crate) fn finish(mut self, source: &str, syntax: &Syntax) -> Facts {
        self.settle_uses(syntax.sees_members);
        self.facts.own_calls = std::mem::take(&mut self.own_calls);
        self.facts.own_calls.sort_unstable();
        self.facts.own_calls.dedup();
        self.facts.accesses = std::mem::take(&mut self.chains).finish();
        self.attach_comments(source);
        // The module's digest leaves out the text between top-level symbols, which is only wrappers and punctuation.
        self.directives.extend(self.facts.namespace.as_deref());
        self.facts.symbols[0].digest = xxhash_rust::xxh3::xxh3_64(self.directives.as_bytes());
        self.facts
    }
}

//! Collects facts while the tree is walked.

use std::ops::Range;

use super::notes::Comment;
use super::scopes::{Local, Mention};
use crate::engine::languages::facts::{
    Binding, Facts, Import, Literal, LiteralKind, Name, Note, NoteKind, Role, Symbol, SymbolKind, Text, Traits,
};

/// An import, as an extractor states it.
pub struct NewImport<'a> {
    pub module: &'a str,
    pub members: &'a [&'a str],
    pub binding: Binding,
    /// The name that [`Binding::Name`] binds.
    pub local: &'a str,
    /// Whether it makes the module's top level run.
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
pub(super) struct Builder {
    pub facts: Facts,
    pub current: u32,
    pub mentions: Vec<Mention>,
    /// The names of all mentions, end to end.
    pub names: Vec<Name>,
    pub locals: Vec<Local>,
    pub comments: Vec<Comment>,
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

    pub fn absorb(&mut self, token: u64) {
        let digest = &mut self.symbol().digest;
        *digest = (digest.rotate_left(23) ^ token).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    pub fn absorb_text(&mut self, text: &str) {
        self.absorb(xxhash_rust::xxh3::xxh3_64(text.as_bytes()));
    }

    pub fn mention(&mut self, symbol: u32, path: &[&str], role: Role, starts_in_scope: bool) {
        let start = self.names.len() as u32;
        self.names.extend(path.iter().map(|name| Name::of(name)));
        self.mentions.push(Mention { symbol, names: start..self.names.len() as u32, role, starts_in_scope });
    }

    pub fn import(&mut self, import: &NewImport, loaded_by: u32, traits: Traits) {
        let module = self.keep(import.module);
        let members = import.members.iter().map(|member| Name::of(member)).collect();
        let loaded_by = import.loads.then_some(loaded_by);
        self.symbol().traits |= traits;
        self.facts.imports.push(Import { symbol: self.current, module, members, binding: import.binding, loaded_by });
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

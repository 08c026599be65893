//! The requirement ids in one file, and the code that each applies to.

use std::ops::Range;

use super::catalog::{Catalog, Link};
use super::ids::Extent;
use crate::engine::languages::CONVENTIONS;
use crate::engine::syntax::facts::{Facts, NoteKind, Role, SymbolKind, Traits};
use crate::engine::syntax::lists::contains_any;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marker {
    pub link: Link,
    pub line: u32,
    /// The symbol that it is in or directly above. For a comment between definitions, the module.
    pub symbol: u32,
}

/// How near to a symbol its ids were found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nearness {
    Symbol,
    Class,
    Header,
}

#[derive(Clone, Debug, Default)]
pub struct Markers {
    header: Vec<Marker>,
    /// Sorted by symbol.
    on_symbols: Vec<Marker>,
    /// StrictDoc's ranges of lines, half-open.
    ranges: Vec<(Range<u32>, Marker)>,
}

impl Markers {
    pub fn of(facts: &Facts, catalog: &Catalog) -> Self {
        let (mut markers, mut ends) = (Self::default(), Vec::new());
        for note in &facts.notes {
            for link in catalog.links_in(facts.text(note.text)) {
                let (list, symbol) = match link.extent {
                    Extent::File => (&mut markers.header, 0),
                    Extent::RangeEnd => (&mut ends, note.symbol),
                    Extent::Symbol if note.symbol == 0 && note.kind != NoteKind::Comment => (&mut markers.header, 0),
                    _ => (&mut markers.on_symbols, note.symbol),
                };
                list.push(Marker { link, line: note.line, symbol });
            }
        }
        for (symbol, found) in (0..).zip(&facts.symbols) {
            if found.traits.intersects(Traits::TEST | Traits::SUITE) {
                let links = catalog.links_in(facts.label(symbol)).into_iter();
                markers.on_symbols.extend(links.map(|link| Marker { link, line: found.lines.start, symbol }));
            }
        }
        ends.sort_by_key(|end| end.line);
        ends.iter().for_each(|end| markers.close_range(end));
        markers.on_symbols.sort_by_key(|marker| (marker.symbol, marker.line));
        markers
    }

    /// Pairs the end of a range with its start. A range that is never closed applies to the symbol where it starts.
    fn close_range(&mut self, end: &Marker) {
        let opens = |start: &Marker| {
            start.link.extent == Extent::RangeStart && start.link.id == end.link.id && start.line < end.line
        };
        let starts = self.on_symbols.iter().enumerate().filter(|(_, start)| opens(start));
        if let Some((at, _)) = starts.max_by_key(|(_, start)| start.line) {
            let start = self.on_symbols.swap_remove(at);
            self.ranges.push((start.line..end.line, start));
        }
    }

    /// For a file in a language that is not parsed: the ids in the comments at its top.
    pub fn of_unparsed(text: &str, catalog: &Catalog) -> Self {
        let mut block_end: Option<&str> = None;
        let mut header = Vec::new();
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            let blocks = [("/*", "*/"), ("<!--", "-->"), ("{#", "#}"), ("<?xml", "?>")];
            block_end = block_end.or(blocks.iter().find(|(start, _)| line.starts_with(start)).map(|(_, end)| *end));
            if block_end.is_none()
                && !line.is_empty()
                && !["#", "//", "--", ";"].iter().any(|mark| line.starts_with(mark))
            {
                break;
            }
            block_end = block_end.filter(|end| !line.contains(end));
            header.extend(catalog.links_in(line).into_iter().map(|link| Marker { link, line: number, symbol: 0 }));
        }
        Self { header, ..Self::default() }
    }

    pub fn all(&self) -> impl Iterator<Item = &Marker> {
        self.header.iter().chain(&self.on_symbols).chain(self.ranges.iter().map(|(_, marker)| marker))
    }

    /// The markers that apply to some code: all except those in free-standing comments between definitions.
    pub fn attached(&self) -> impl Iterator<Item = &Marker> {
        let loose = self.on(0..1).len();
        self.header.iter().chain(&self.on_symbols[loose..]).chain(self.ranges.iter().map(|(_, marker)| marker))
    }

    /// Returns the nearest ids that apply to a symbol: its own or an enclosing function's, else its class's, else its
    /// file's.
    pub fn nearest(&self, facts: &Facts, symbol: u32) -> Option<(Nearness, Vec<&Marker>)> {
        let is_class = |at: u32| matches!(facts.symbol(at).kind, SymbolKind::Type | SymbolKind::Namespace);
        let mut nearness = Nearness::Symbol;
        for at in facts.lineage(symbol) {
            if at != symbol && is_class(at) {
                nearness = Nearness::Class;
            }
            let mut found: Vec<&Marker> =
                if at == symbol { self.own(facts, at).collect() } else { self.heading(facts, at).collect() };
            if found.is_empty() && at == symbol && !is_class(at) {
                found.extend(self.inside(facts, at));
            }
            if !found.is_empty() {
                return Some((nearness, found));
            }
        }
        let on_type: Vec<&Marker> = type_of(facts, symbol).into_iter().flat_map(|at| self.heading(facts, at)).collect();
        if !on_type.is_empty() {
            return Some((Nearness::Class, on_type));
        }
        (!self.header.is_empty()).then(|| (Nearness::Header, self.header.iter().collect()))
    }

    /// All markers that a test has, or inherits within its own file.
    pub fn of_test(&self, facts: &Facts, test: u32) -> Vec<&Marker> {
        let inherited = self.of_suite(facts, facts.symbol(test).parent);
        let parts = [test].into_iter().chain(providers(facts, test));
        parts.flat_map(|part| self.own(facts, part).chain(self.inside(facts, part))).chain(inherited).collect()
    }

    /// The markers that tests inherit from a class, `describe` or module.
    pub fn of_suite(&self, facts: &Facts, suite: u32) -> Vec<&Marker> {
        facts.lineage(suite).flat_map(|at| self.heading(facts, at)).chain(&self.header).collect()
    }

    fn on(&self, symbols: Range<u32>) -> &[Marker] {
        let from = &self.on_symbols[self.on_symbols.partition_point(|marker| marker.symbol < symbols.start)..];
        &from[..from.partition_point(|marker| marker.symbol < symbols.end)]
    }

    fn own(&self, facts: &Facts, symbol: u32) -> impl Iterator<Item = &Marker> + use<'_> {
        let own = facts.symbol(symbol).lines.clone();
        let ranges = self.ranges.iter().filter(move |(lines, _)| lines.start < own.end && own.start < lines.end);
        self.on(symbol..symbol + 1).iter().chain(ranges.map(|(_, marker)| marker))
    }

    fn inside(&self, facts: &Facts, symbol: u32) -> &[Marker] {
        self.on(symbol + 1..facts.descendants(symbol).last().unwrap_or(symbol) + 1)
    }

    /// The ids that nested symbols inherit from this one. In a class or suite, only markers up to the end of the first
    /// member count, since a later comment may concern only some members.
    fn heading(&self, facts: &Facts, symbol: u32) -> impl Iterator<Item = &Marker> + use<'_> {
        let holder = facts.symbol(symbol);
        let has_members =
            matches!(holder.kind, SymbolKind::Type | SymbolKind::Namespace) || holder.traits.contains(Traits::SUITE);
        let end = facts
            .children(symbol)
            .next()
            .filter(|_| has_members)
            .map_or(u32::MAX, |first| facts.symbol(first).lines.end);
        self.on(symbol..symbol + 1).iter().filter(move |marker| marker.line < end)
    }
}

/// For a method declared outside its type, as in Go and Rust, finds that type in the same file.
fn type_of(facts: &Facts, symbol: u32) -> Option<u32> {
    let owner = facts.lineage(symbol).flat_map(|at| facts.uses_of(at)).find(|used| used.role == Role::BelongsTo)?;
    let name = facts.paths[owner.path as usize].name;
    (0..).zip(&facts.symbols).find(|(_, found)| found.kind == SymbolKind::Type && found.name == name).map(|(at, _)| at)
}

/// Returns the test's data providers: the sibling methods that its annotation names, as in JUnit, TestNG and PHPUnit.
fn providers(facts: &Facts, test: u32) -> Vec<u32> {
    let notes = facts.notes_of(test).iter().map(|note| facts.text(note.text));
    let naming = notes.filter(|note| contains_any(note, CONVENTIONS.data_provider_marks));
    let mut names: Vec<&str> = naming.flat_map(|note| note.split(|c: char| !c.is_alphanumeric() && c != '_')).collect();
    if names.is_empty() {
        return Vec::new();
    }
    // If the annotation gives no name, the provider has the same name as the test.
    names.push(facts.label(test));
    facts.children(facts.symbol(test).parent).filter(|&at| at != test && names.contains(&facts.label(at))).collect()
}

//! The production lines that a test depends on.

use std::collections::BTreeMap;

use super::source::Sources;
use crate::engine::curator::parsed_tests::ParsedTests;
use crate::engine::index::{Index, SymbolId};
use crate::engine::model::coverage::{CoverageMap, Lines};
use crate::engine::syntax::facts::{Facts, Role, SymbolKind};
use crate::engine::syntax::layout::FileId;

pub type TargetLines = BTreeMap<FileId, Lines>;

/// The lines that the test covered, plus lines that ran at import and affect it: signatures with their defaults, fields
/// of the enclosing types, and the constants that are read with the code that builds them.
pub fn of(
    parsed_tests: &ParsedTests,
    sources: &mut Sources,
    test: usize,
    ran: &TargetLines,
    map: &CoverageMap,
) -> TargetLines {
    let index = parsed_tests.index;
    let is_production = |symbol: &SymbolId| !index.serves_tests(*symbol);
    let reached = index.reached_from_test(&index.tests()[test]);
    let is_named_by_tests = |&symbol: &SymbolId| {
        let mut users = reached.chain(symbol).into_iter().skip(1);
        users.find(|&at| index.symbol(at).kind != SymbolKind::Import).is_some_and(|user| !is_production(&user))
    };
    let named = reached.symbols().iter().copied().filter(is_production).filter(is_named_by_tests);
    let mut pending: Vec<(FileId, Lines)> =
        named.map(|symbol| (symbol.file, defining_lines(index, symbol, map))).collect();
    pending.extend(ran.iter().map(|(&file, lines)| (file, lines.union(&surroundings(index.facts(file), lines)))));
    let mut targets = TargetLines::new();
    let mut seen = rustc_hash::FxHashSet::default();
    while let Some((file, lines)) = pending.pop() {
        if lines.is_empty() {
            continue;
        }
        let source = sources.of(file);
        let mentioned = source.mentions.iter().filter(|(at, _)| at.is_among(&lines)).map(|(_, symbol)| *symbol);
        let fresh = mentioned.filter(is_production).filter(|&symbol| seen.insert(symbol));
        pending.extend(fresh.map(|symbol| (symbol.file, defining_lines(index, symbol, map))));
        let known = targets.entry(file).or_default();
        *known = known.union(&lines);
    }
    targets
}

/// The signatures of the functions that ran these lines, and the fields of the types around them.
fn surroundings(facts: &Facts, ran: &Lines) -> Lines {
    let around = (0..).zip(&facts.symbols).filter(|(_, symbol)| ran.overlaps(&symbol.lines));
    around.fold(Lines::default(), |all, (at, symbol)| match symbol.kind {
        SymbolKind::Type => all.union(&own_lines(facts, at)),
        SymbolKind::Function | SymbolKind::Method => {
            let first_run = ran.iter().find(|line| symbol.lines.contains(line)).unwrap_or_default();
            all.union(&(symbol.lines.start..first_run).collect())
        }
        _ => all,
    })
}

/// The lines that compute a definition's value at import.
fn defining_lines(index: &Index, symbol: SymbolId, map: &CoverageMap) -> Lines {
    let facts = index.facts(symbol.file);
    let own = index.symbol(symbol);
    let loaded = |at: u32| -> Lines {
        let lines = &facts.symbol(at).lines;
        let ran = map.at_import.lines(index.path(symbol.file));
        // Defining a function runs its first line, and none of its body.
        lines.clone().skip(1).filter(|&line| ran.is_some_and(|ran| ran.contains(line))).collect()
    };
    let alters_it = |&at: &u32| {
        let root = |path| facts.steps_back(path).last().map(|first| first.name);
        facts
            .uses_of(at)
            .iter()
            .any(|used| matches!(used.role, Role::Extends | Role::Writes) && root(used.path) == Some(own.name))
    };
    let is_unmeasured = map.executable.get(index.path(symbol.file)).is_some_and(|lines| !lines.overlaps(&own.lines));
    match own.kind {
        // The coverage map has no lines for this function (a Rust `const fn`, for example), so it cannot show whether a
        // test runs it. Include all of its lines.
        SymbolKind::Function | SymbolKind::Method if is_unmeasured => own.lines.clone().collect(),
        SymbolKind::Value | SymbolKind::Type => {
            let altering = (1..facts.symbols.len() as u32).filter(alters_it);
            altering.fold(own_lines(facts, symbol.symbol), |all, at| match facts.symbol(at).kind {
                SymbolKind::Statement => all.union(&own_lines(facts, at)),
                _ => all.union(&loaded(at)),
            })
        }
        SymbolKind::Function => loaded(symbol.symbol),
        _ => Lines::default(),
    }
}

/// A symbol's lines without its nested functions, which count only if a test covers them.
fn own_lines(facts: &Facts, symbol: u32) -> Lines {
    let own = &facts.symbol(symbol).lines;
    let inner = facts.descendants(symbol).map(|at| facts.symbol(at));
    let functions = inner.filter(|at| matches!(at.kind, SymbolKind::Function | SymbolKind::Method));
    let beyond_first_line = functions.map(|function| function.lines.start.max(own.start + 1)..function.lines.end);
    Lines::of_ranges([own.clone()]).without(&Lines::of_ranges(beyond_first_line))
}

//! Detects caches in the code under test. Cached code runs only for the first test that needs it, so coverage misses
//! the later tests that use its result.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::functions::{Body, is_function};
use super::{Measured, own_objects};
use crate::engine::index::{Index, SymbolId};
use crate::engine::languages::CONVENTIONS;
use crate::engine::model::coverage::Footprint;
use crate::engine::repo::RepoError;
use crate::engine::selection::builder::SelectionBuilder;
use crate::engine::syntax::facts::{Name, NoteKind, SymbolKind, Traits};
use crate::engine::syntax::layout::FileId;
use crate::engine::syntax::lists::any_word_pattern;
use crate::engine::wording::SelectionReason;

static CACHE_WORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!("(?i){}", CONVENTIONS.cache_name_patterns.join("|"))));
/// Matches the ways in which a decorator can cache a result: in another cache, under a key, or in an enclosing
/// variable.
static KEEPS_A_RESULT: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!("(?i){}", CONVENTIONS.cache_code_patterns.join("|"))));
static STORES_IF_ABSENT: LazyLock<Regex> = LazyLock::new(|| pattern(&any_word_pattern(CONVENTIONS.store_if_absent)));
/// Matches the target of a store: `name =`, `owner.name =`, `name[key] =` or `name.set(`.
static STORE: LazyLock<Regex> = LazyLock::new(|| {
    let keywords = any_word_pattern(CONVENTIONS.declaration_keywords);
    let methods = any_word_pattern(CONVENTIONS.store_methods);
    let start = format!(r"(?:^|[=({{;)]|\breturn|\b{keywords}\s)");
    pattern(&format!(r"(?m){start}\s*((?:[\w$#]+\.)*)([\w$#]+)(\[[^\n=]*\]\s*=[^=]|\s*=[^=>]|\.{methods}\()"))
});
/// Matches a check for an unset variable, such as `if not TABLE:`, `if (!loaded)` or `if table == nil`.
static IF_UNSET: LazyLock<Regex> = LazyLock::new(|| {
    let is_unset = CONVENTIONS.unset_patterns.join("|");
    pattern(&format!(r"\bif\s*\(?\s*(?:(?:not\s+|!)([\w$]+)\s*[:){{]|([\w$]+)\s*(?:{is_unset}))"))
});
static CONDITION: LazyLock<Regex> = LazyLock::new(|| {
    let methods = any_word_pattern(CONVENTIONS.lookup_methods);
    pattern(&format!(r"^\W*(?:else |el)?if\b|^\s*return\b|\.{methods}\("))
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// A symbol of the base that caches a result.
#[derive(Clone, Copy)]
pub(super) enum Cache {
    /// A decorator or wrapper returns the cached result without running the function, so coverage misses its callers.
    Wrapped(SymbolId),
    /// The function looks up its own earlier result, so every caller covers some of its lines.
    Memoizing(SymbolId),
}

/// Returns the caches through which some test reached one of these functions.
pub(super) fn in_front_of(measured: &Measured, bodies: &[Body]) -> Result<Vec<Cache>, RepoError> {
    let base = measured.impact.base();
    let ran_a_body = |ran: &&Footprint| bodies.iter().any(|body| ran.ran(base.path(body.symbol.file), &body.lines));
    let mut along = Footprint::default();
    measured.map.tests.values().filter(ran_a_body).for_each(|footprint| along.add(footprint));
    if along.files.is_empty() {
        return Ok(Vec::new());
    }
    let mut candidates = base.dependents(bodies.iter().map(|body| body.symbol));
    candidates.retain(|&id| base.symbol(id).kind == SymbolKind::Value || has_run(base, id, &along));
    among(measured, callers(base, bodies, candidates))
}

/// The caches that these tests went through.
pub(super) fn run_by(measured: &Measured, along: &Footprint) -> Result<Vec<Cache>, RepoError> {
    let base = measured.impact.base();
    let files = along.files.keys().filter_map(|path| base.file(path.as_str()));
    let symbols =
        files.flat_map(|file| (0..base.facts(file).symbols.len() as u32).map(move |symbol| SymbolId { file, symbol }));
    among(measured, symbols.filter(|&id| has_run(base, id, along)).collect())
}

pub(super) fn pick_users(builder: &mut SelectionBuilder, measured: &Measured, cache: Cache) -> Result<(), RepoError> {
    let base = measured.impact.base();
    let (Cache::Wrapped(id) | Cache::Memoizing(id)) = cache;
    let name = base.name(id);
    let reason = SelectionReason::UsesCache { name: &name };
    match cache {
        Cache::Wrapped(_) => {
            let independent = own_objects::tests_with_only_their_own(measured, id)?;
            let users = base.tests_reaching([id]);
            builder
                .add_named(reason, users.iter().map(|(test, _)| &test.id).filter(|test| !independent.contains(test)));
        }
        Cache::Memoizing(_) => measured.pick_where(builder, reason, |footprint| has_run(base, id, footprint)),
    }
    Ok(())
}

/// Whether a symbol is a property. A cached one keeps its value only as long as its object lives.
pub(super) fn is_property(base: &Index, id: SymbolId) -> bool {
    marks(base, id).any(|mark| mark.contains("property"))
}

pub(super) fn has_run(base: &Index, id: SymbolId, footprint: &Footprint) -> bool {
    is_function(base.symbol(id)) && footprint.ran(base.path(id.file), &base.symbol(id).lines)
}

fn marks(base: &Index, id: SymbolId) -> impl Iterator<Item = &str> {
    let facts = base.facts(id.file);
    facts.notes_of(id.symbol).iter().filter(|note| note.kind == NoteKind::Mark).map(|note| facts.text(note.text))
}

/// Returns the functions, and the candidates that refer to or contain one of them, directly or transitively.
pub(super) fn callers(base: &Index, bodies: &[Body], candidates: Vec<SymbolId>) -> Vec<SymbolId> {
    let mut naming: FxHashMap<Name, Vec<SymbolId>> = FxHashMap::default();
    for &id in &candidates {
        let facts = base.facts(id.file);
        for step in facts.uses_of(id.symbol).iter().flat_map(|used| facts.steps_back(used.path)) {
            naming.entry(step.name).or_default().push(id);
        }
    }
    let mut pending: Vec<SymbolId> = bodies.iter().map(|body| body.symbol).collect();
    let mut found = FxHashSet::default();
    while let Some(id) = pending.pop() {
        if !found.insert(id) {
            continue;
        }
        let symbol = base.symbol(id);
        let parent = SymbolId { symbol: symbol.parent, ..id };
        pending.extend(naming.remove(&symbol.name).unwrap_or_default());
        match base.symbol(parent).kind {
            SymbolKind::Module | SymbolKind::Namespace => {}
            // A constructor is called by its type's name.
            SymbolKind::Type => pending.extend(symbol.traits.contains(Traits::IMPLICIT).then_some(parent)),
            _ => pending.push(parent),
        }
    }
    found.into_iter().collect()
}

fn among(measured: &Measured, mut symbols: Vec<SymbolId>) -> Result<Vec<Cache>, RepoError> {
    let base = measured.impact.base();
    symbols.sort_unstable();
    let mut caches = Vec::new();
    for of_file in symbols.chunk_by(|a, b| a.file == b.file) {
        let text = base.source_text(of_file[0].file)?;
        for &id in of_file {
            let symbol = base.symbol(id);
            let own = text.get(symbol.bytes.start as usize..symbol.bytes.end as usize).unwrap_or_default();
            let mut wrappers: Vec<&str> = Vec::new();
            if symbol.kind == SymbolKind::Value {
                wrappers.extend(own.split_once('(').map(|(call, _)| call));
            } else {
                wrappers.extend(marks(base, id).filter_map(|mark| mark.split('(').next()));
            }
            let mut is_wrapped = false;
            for wrapper in wrappers {
                is_wrapped = is_wrapped || is_cache(base, id.file, wrapper)?;
            }
            if is_wrapped {
                caches.push(Cache::Wrapped(id));
            } else if is_function(symbol)
                && stores(own).chain(first_uses(base, id, own)).any(|store| outlives_a_test(measured, id, store))
            {
                caches.push(Cache::Memoizing(id));
            }
        }
    }
    Ok(caches)
}

/// Whether a decorator or wrapper caches results. Checks its name (the end of `written`), then its original name if it
/// is imported under an alias, then its code.
fn is_cache(base: &Index, file: FileId, written: &str) -> Result<bool, RepoError> {
    if CACHE_WORD.is_match(written) {
        return Ok(true);
    }
    let path = written.trim_end().rsplit([' ', '=', '@']).next().unwrap_or_default();
    let names: Vec<&str> = path.split('.').collect();
    let meaning = base.look_up(file, &names);
    if let Some(at) = meaning.import {
        let facts = base.facts(file);
        let line = facts.symbol(facts.imports[at].symbol).lines.start as usize;
        let text = base.source_text(file)?;
        let import = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
        let original = import.split_once(&format!(" as {path}")).and_then(|(before, _)| before.rsplit(' ').next());
        if original.is_some_and(|name| CACHE_WORD.is_match(name)) {
            return Ok(true);
        }
    }
    for id in meaning.symbols {
        let bytes = &base.symbol(id).bytes;
        let text = base.source_text(id.file)?;
        let own = text.get(bytes.start as usize..bytes.end as usize).unwrap_or_default();
        let may_wrap = written.starts_with('@') || base.symbol(id).kind == SymbolKind::Function;
        if may_wrap && (stores(own).next().is_some() || KEEPS_A_RESULT.is_match(own)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A place where a function stores a value after checking for it.
#[derive(Clone, Copy)]
struct Store {
    /// The line's offset from the function's first line.
    line: u32,
    /// Whether the line runs only while the cache is empty. A line that stores by key may run in every test.
    runs_once: bool,
}

/// Whether the stored value is shared between tests. A per-object cache is not, if every test fills it again.
fn outlives_a_test(measured: &Measured, id: SymbolId, store: Store) -> bool {
    let base = measured.impact.base();
    let (path, line) = (base.path(id.file), base.symbol(id).lines.start + store.line);
    let users = || measured.map.tests.values().filter(|footprint| has_run(base, id, footprint));
    let has_stored = |footprint: &Footprint| footprint.ran(path, &(line..line + 1));
    !store.runs_once || (users().any(has_stored) && !users().all(has_stored))
}

/// Finds lazy initialisation: the places where a function checks whether a module-level variable is still unset.
fn first_uses<'a>(base: &'a Index, id: SymbolId, text: &'a str) -> impl Iterator<Item = Store> + 'a {
    let facts = base.facts(id.file);
    IF_UNSET.captures_iter(text).filter_map(move |asked| {
        let name = asked.get(1).or(asked.get(2))?;
        let is_it = |at: u32| facts.symbol(at).kind == SymbolKind::Value && facts.label(at) == name.as_str();
        let line = text[..name.end()].matches('\n').count() as u32 + 1;
        facts.children(0).any(is_it).then_some(Store { line, runs_once: true })
    })
}

fn stores(text: &str) -> impl Iterator<Item = Store> {
    let line_at = |offset: usize| text[..offset].matches('\n').count() as u32;
    let if_absent = STORES_IF_ABSENT.find_iter(text).map(move |at| Store { line: line_at(at.end()), runs_once: false });
    let after_looking = STORE.captures_iter(text).filter_map(move |store| {
        let (before, name, is_bare) = (&text[..store.get(1)?.start()], &store[2], store[1].is_empty());
        let header = before.lines().position(|line| line.trim_end().ends_with([':', '{'])).unwrap_or(0);
        let is_parameter = |name| before.lines().take(header + 1).any(|line| has_name(line, name));
        // Storing an argument unchanged is not caching, since each caller has computed it.
        let value = store[3].rfind('=').and_then(|at| text[store.get(3)?.start() + at + 1..].lines().next());
        let value = value.unwrap_or_default().trim().trim_end_matches(';');
        let is_set =
            |line: &str| line.split_once('=').is_some_and(|(left, _)| has_name(left, value) && !left.ends_with('!'));
        if !value.is_empty() && is_parameter(value) && !before.lines().skip(header + 1).any(is_set) {
            return None;
        }
        let mut assigned = before.lines().filter_map(|line| line.split_once('='));
        let is_local = assigned.any(|(left, _)| is_target(left, name));
        let target = format!("{}{name}", &store[1]);
        let looks = |line: &str| match is_parameter(name) || is_local {
            true => !is_bare && line.contains(&target),
            false => has_name(line, name),
        };
        let (looked, _) = (0_u32..).zip(before.lines()).filter(|(_, at)| CONDITION.is_match(at) && looks(at)).last()?;
        let line = line_at(before.len());
        let runs_once = store[3].trim_start().starts_with('=') && line != looked;
        Some(Store { line, runs_once })
    });
    if_absent.chain(after_looking)
}

fn has_name(line: &str, name: &str) -> bool {
    line.split(|at: char| !at.is_alphanumeric() && !"_$#".contains(at)).any(|word| word == name)
}

/// Whether the text before an `=` assigns to the variable `name`. Python's `if (name :=` counts too.
fn is_target(left: &str, name: &str) -> bool {
    let inline = left.strip_suffix(':').and_then(|left| left.split(['(', ' ']).rfind(|word| !word.is_empty()));
    inline == Some(name) || has_name(left, name) && !left.contains(['.', '[', '(']) && !CONDITION.is_match(left)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_remembers_if_it_stores_what_it_did_not_find() {
        for text in [
            "def rates(self):\n    if self._rates is None:\n        self._rates = load()\n    return self._rates",
            "def of(self, key):\n    try:\n        return self.seen[key]\n    except KeyError:\n        self.seen[key] = make()",
            "function rates() {\n  if (!table) table = load();\n  return table;\n}",
            "function of(key) {\n  if (!seen.has(key)) seen.set(key, make());\n  return seen.get(key);\n}",
            "def of(self, key, made=None):\n    if key not in self.seen:\n        made = make()\n        self.seen[key] = made",
            "function rates() {\n  return (table ??= load());\n}",
            "static Rates get() {\n  if (only == null) {\n    only = new Rates();\n  }\n  return only;\n}",
        ] {
            assert!(stores(text).count() > 0, "{text}");
        }
        for text in [
            "def fare(zones=None):\n    if zones is None:\n        zones = default()\n    return zones",
            "def fare(self):\n    total = base()\n    if total > 9:\n        total = cap()\n    return total",
            "def __init__(\n    self, path\n):\n    if path is None:\n        path = find()\n    self.path = path",
            "int fare() {\n  int total = base();\n  if (total > 9) {\n    total = cap();\n  }\n}",
            "def serve():\n    'Even if an error occurs.'\n    error = failure()",
            "def enrol(self, key, boat):\n    if self.boats.get(key) != boat:\n        self.boats[key] = boat",
            "def fit(self, boat):\n    if (oars := self.stock()) is not None:\n        boat.oars = oars",
            "def __init__(self, rate):\n    self.rate = convert(rate)",
        ] {
            assert!(stores(text).count() == 0, "{text}");
        }
    }
}

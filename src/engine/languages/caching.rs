//! Detects where a file's code caches results, using the patterns in the languages' conventions.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::CONVENTIONS;
use crate::engine::syntax::facts::{Binding, Facts, SymbolKind};
use crate::engine::syntax::lists::any_word_pattern;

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

#[derive(Default, Serialize, Deserialize)]
pub struct CachingFacts {
    /// Sorted by symbol.
    stores: Vec<(u32, Store)>,
    /// Each variable whose declaration contains a call, with the declaration's text up to that call's arguments. Sorted
    /// by symbol.
    wrappers: Vec<(u32, String)>,
    /// The indices of the imports that give a cache another name, as in `import lru_cache as kept`.
    renamed_caches: Vec<usize>,
}

/// A place where a function stores a value after checking for it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Store {
    /// The line's offset from the function's first line.
    pub line: u32,
    /// Whether the line runs only while the cache is empty. A line that stores by key may run in every test.
    pub runs_once: bool,
}

impl CachingFacts {
    pub fn read(facts: &Facts, text: &str) -> Self {
        let mut found = Self::default();
        for (at, symbol) in (0..).zip(&facts.symbols) {
            let code = symbol.code(text);
            if symbol.is_function() {
                found.stores.extend(stores(code).chain(first_uses(facts, code)).map(|store| (at, store)));
            } else if symbol.kind == SymbolKind::Value {
                found.wrappers.extend(code.split_once('(').map(|(call, _)| (at, call.to_owned())));
            }
        }
        let lines: Vec<&str> = text.lines().collect();
        for (at, import) in facts.imports.iter().enumerate().filter(|(_, import)| import.binding == Binding::Name) {
            let line = lines.get((facts.symbol(import.symbol).lines.start as usize).saturating_sub(1));
            let renaming = line.and_then(|line| line.split_once(&format!(" as {}", facts.label(import.symbol))));
            if renaming.and_then(|(before, _)| before.rsplit(' ').next()).is_some_and(names_a_cache) {
                found.renamed_caches.push(at);
            }
        }
        found
    }

    pub fn stores_of(&self, function: u32) -> impl Iterator<Item = Store> {
        let from = &self.stores[self.stores.partition_point(|(own, _)| *own < function)..];
        from.iter().take_while(move |(own, _)| *own == function).map(|(_, store)| *store)
    }

    /// For `rates = memoize(load)`, this is `rates = memoize`.
    pub fn wrapper_of(&self, variable: u32) -> Option<&str> {
        let at = self.wrappers.binary_search_by_key(&variable, |(own, _)| *own).ok()?;
        Some(&self.wrappers[at].1)
    }

    pub fn renames_a_cache(&self, import: usize) -> bool {
        self.renamed_caches.contains(&import)
    }
}

/// Whether the name of a decorator or wrapper suggests that it caches results.
pub fn names_a_cache(name: &str) -> bool {
    CACHE_WORD.is_match(name)
}

/// Whether the code of a decorator or wrapper caches results.
pub fn keeps_a_result(code: &str) -> bool {
    KEEPS_A_RESULT.is_match(code) || stores(code).next().is_some()
}

/// Finds lazy initialisation: the places where a function checks whether a module-level variable is still unset.
fn first_uses<'a>(facts: &'a Facts, text: &'a str) -> impl Iterator<Item = Store> + 'a {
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

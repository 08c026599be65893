//! Loads facts by blob id, from the cache if possible, and otherwise by parsing in parallel.
//!
//! The cache is split into a few shards, so that a commit loads with few reads and a push rewrites little.

use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::on_demand::OnDemand;
use super::role::is_test_path;
use super::{Index, Indexer, Source};
use crate::engine::languages::{LANGUAGES, recognise};
use crate::engine::model::{BlobId, CacheKey, decode_text};
use crate::engine::repo::{BlobReader, RepoError, Snapshot};
use crate::engine::syntax::facts::{Binding, FACTS_VERSION, Facts, Name, SymbolKind, Traits};
use crate::engine::syntax::suites::{Dialect, SuiteFile};
use crate::engine::syntax::{Grammar, Unreadable, extract, extract_with_suite};

const SHARDS: usize = 64;

pub(super) struct Parsed {
    pub facts: Facts,
    pub unreadable: Option<Unreadable>,
    /// What the file's top level defines or imports, sorted by name.
    top_level: Vec<TopLevel>,
    /// The indices of the file's wildcard imports.
    pub wildcards: Vec<u32>,
    /// The union of the traits of all its symbols.
    pub traits: Traits,
    /// The parsed test file, if it was requested. It can be taken only once.
    pub suite: Mutex<Option<Box<SuiteFile>>>,
    pub on_demand: OnDemand,
}

#[derive(Clone, Copy)]
pub(super) struct TopLevel {
    pub name: Name,
    pub symbol: u32,
    /// Its index among the file's imports, if it is an import.
    pub import: Option<u32>,
}

impl Parsed {
    pub fn new(outcome: Result<Facts, Unreadable>) -> Self {
        let unreadable = outcome.as_ref().err().copied();
        let facts = outcome.unwrap_or_else(|_| Facts::blank());
        let entry = |symbol: u32, import| TopLevel { name: facts.symbol(symbol).name, symbol, import };
        let is_definition = |&at: &u32| {
            use SymbolKind::{Function, Namespace, Type, Value};
            matches!(facts.symbol(at).kind, Function | Namespace | Type | Value) && facts.scope_of(at) == 0
        };
        let imports = |binding| (0..).zip(&facts.imports).filter(move |(_, import)| import.binding == binding);
        let mut top_level: Vec<TopLevel> = (1..facts.symbols.len() as u32)
            .filter(is_definition)
            .map(|symbol| entry(symbol, None))
            .chain(imports(Binding::Name).map(|(at, import)| entry(import.symbol, Some(at))))
            .collect();
        top_level.sort_unstable_by_key(|entry| (entry.name, entry.symbol));
        let wildcards = imports(Binding::Everything).map(|(at, _)| at).collect();
        let traits = facts.symbols.iter().map(|symbol| symbol.traits).collect();
        Self {
            facts,
            unreadable,
            top_level,
            wildcards,
            traits,
            suite: Mutex::default(),
            on_demand: OnDemand::default(),
        }
    }

    pub fn top_level(&self) -> &[TopLevel] {
        &self.top_level
    }

    pub fn named(&self, name: Name) -> &[TopLevel] {
        let from = &self.top_level[self.top_level.partition_point(|entry| entry.name < name)..];
        &from[..from.iter().take_while(|entry| entry.name == name).count()]
    }
}

/// A blob, and the name of the grammar that reads it.
type Key<'a> = (BlobId, &'a str);
/// A shard's encoded facts, most recently used first.
type Stored<'a> = Vec<(Key<'a>, &'a [u8])>;

struct Wanted {
    grammar: &'static Grammar,
    /// Set if the file should also be parsed as a test suite.
    dialect: Option<&'static dyn Dialect>,
    parsed: Option<Arc<Parsed>>,
}

#[derive(Default)]
struct Shard {
    wanted: FxHashMap<Key<'static>, Wanted>,
    stored: Vec<u8>,
}

/// Returns, for each snapshot, the parsed source of each entry, or `None` for an entry that is not source code. Files
/// that `known` has already parsed are reused.
pub(super) fn load(
    indexer: &Indexer,
    snapshots: &[&Snapshot],
    keeps_suites: bool,
    known: Option<&Index>,
) -> Result<Vec<Vec<Option<Source>>>, RepoError> {
    let recognised: Vec<Vec<_>> = (snapshots.iter())
        .map(|snapshot| {
            snapshot
                .entries()
                .iter()
                .map(|entry| Some((entry.blob, recognise(&entry.path).filter(|_| entry.is_file())?)))
                .collect()
        })
        .collect();
    let mut shards: Vec<Shard> = std::iter::repeat_with(Shard::default).take(SHARDS).collect();
    for &(blob, (_, grammar)) in recognised.iter().flatten().flatten() {
        shards[shard_of(blob)].wanted.entry((blob, grammar.name)).or_insert(Wanted {
            grammar,
            dialect: None,
            parsed: None,
        });
    }
    for (entry, found) in snapshots[0].entries().iter().zip(&recognised[0]).filter(|_| keeps_suites) {
        if let Some((blob, (language, grammar))) = found.filter(|_| is_test_path(&entry.path)) {
            let wanted = shards[shard_of(blob)].wanted.entry((blob, grammar.name));
            wanted.and_modify(|wanted| wanted.dialect = LANGUAGES[language].dialect());
        }
    }
    let key = |shard: usize| CacheKey::new("facts", &(FACTS_VERSION, indexer.limits.bytes, shard));
    let in_use = |(_, shard): &(usize, &mut Shard)| !shard.wanted.is_empty();
    shards.par_iter_mut().enumerate().filter(in_use).for_each(|(at, shard)| shard.fill(indexer.cache.read(&key(at))));
    for (entry, source) in known.into_iter().flat_map(|index| index.snapshot.entries().iter().zip(&index.sources)) {
        if let Some(source) = source
            && let Some(wanted) = shards[shard_of(entry.blob)].wanted.get_mut(&(entry.blob, source.grammar.name))
        {
            wanted.parsed.get_or_insert_with(|| source.parsed.clone());
        }
    }

    let missing =
        shards.iter().flat_map(|shard| shard.wanted.values()).filter(|wanted| wanted.parsed.is_none()).count();
    if missing > 0 {
        indexer.progress.step("Parsing", Some(missing as u64));
        shards.par_iter_mut().with_max_len(1).enumerate().try_for_each(|(at, shard)| {
            let changed = shard.parse_missing(indexer, snapshots[0])?;
            changed.inspect(|bytes| indexer.cache.write(&key(at), bytes));
            Ok::<_, RepoError>(())
        })?;
    }
    let source = |(blob, (language, grammar)): (BlobId, (usize, &'static Grammar))| {
        Some(Source {
            language,
            grammar,
            is_test_code: false,
            parsed: shards[shard_of(blob)].wanted[&(blob, grammar.name)].parsed.clone()?,
        })
    };
    Ok(recognised.into_iter().map(|files| files.into_iter().map(|file| source(file?)).collect()).collect())
}

fn shard_of(blob: BlobId) -> usize {
    usize::from(blob.0[0]) % SHARDS
}

impl Shard {
    fn fill(&mut self, stored: Option<Vec<u8>>) {
        self.stored = stored.unwrap_or_default();
        let stored: FxHashMap<Key, &[u8]> =
            postcard::from_bytes::<Stored>(&self.stored).into_iter().flatten().collect();
        for (key, wanted) in &mut self.wanted {
            let outcome = stored.get(key).and_then(|bytes| postcard::from_bytes(bytes).ok());
            wanted.parsed = outcome.map(|outcome| Arc::new(Parsed::new(outcome)));
        }
        // Free the buffer once it is not needed, so that the next shard can reuse the memory.
        if self.wanted.values().all(|wanted| wanted.parsed.is_some()) {
            self.stored = Vec::new();
        }
    }

    /// Parses the blobs that were not cached. Returns the shard's new content, if there is any to store.
    fn parse_missing(&mut self, indexer: &Indexer, snapshot: &Snapshot) -> Result<Option<Vec<u8>>, RepoError> {
        let missing: Vec<_> = self.wanted.iter_mut().filter(|(_, wanted)| wanted.parsed.is_none()).collect();
        let parse = |reader: &mut BlobReader, (key, wanted): (&Key<'static>, &mut Wanted)| {
            let mut suite = None;
            let outcome = if reader.size(key.0)? > indexer.limits.bytes {
                Err(Unreadable::TooLarge)
            } else if let Some(dialect) = wanted.dialect {
                let both =
                    extract_with_suite(wanted.grammar, dialect, &decode_text(reader.read(key.0)?), indexer.limits);
                both.map(|(facts, found)| {
                    suite = found.map(Box::new);
                    facts
                })
            } else {
                extract(wanted.grammar, &decode_text(reader.read(key.0)?), indexer.limits)
            };
            // A parse may be slow only because the machine is busy, so a time-out is not cached.
            let is_kept = indexer.cache.remembers() && !matches!(outcome, Err(Unreadable::TooSlow));
            let encoded = is_kept.then(|| postcard::to_stdvec(&outcome).ok()).flatten();
            wanted.parsed = Some(Arc::new(Parsed { suite: suite.into(), ..Parsed::new(outcome) }));
            indexer.progress.advance();
            Ok(encoded.map(|encoded| (*key, encoded)))
        };
        let fresh: Result<Vec<_>, RepoError> = missing
            .into_par_iter()
            .map_init(|| snapshot.repository().reader(), parse)
            .filter_map(Result::transpose)
            .collect();
        let fresh = fresh?;
        if fresh.is_empty() {
            return Ok(None);
        }
        let mut older: Stored = postcard::from_bytes(&self.stored).unwrap_or_default();
        older.retain(|(key, _)| fresh.iter().all(|(new, _)| new != key));
        older.sort_by_key(|(key, _)| !self.wanted.keys().any(|wanted| wanted == key));
        // Keep some entries for other branches, but limit the shard's size.
        let entries = fresh.iter().map(|(key, bytes)| (*key, &bytes[..])).chain(older).take(2 * self.wanted.len() + 32);
        Ok(postcard::to_stdvec(&entries.collect::<Stored>()).ok())
    }
}

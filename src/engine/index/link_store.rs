//! Caches each file's edges between commits, so that a push relinks only the files that it can affect.
//!
//! A file's edges depend on its own facts, on the outlines of the modules that it looked into, on which files define
//! the fixtures, methods, types and relations that it names, and on the layout. If the layout changes, every file is
//! relinked.

use std::hash::{BuildHasher, Hash, Hasher};

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashSet};
use serde::{Deserialize, Serialize};

use super::graph::{Edge, Node, Numbering};
use super::link::{Links, link};
use super::wiring::Shared;
use super::{Index, SymbolId};
use crate::engine::languages::CONVENTIONS;
use crate::engine::model::{BlobId, CacheKey};
use crate::engine::syntax::facts::{FACTS_VERSION, Facts, Name, Role, SymbolKind, Traits};
use crate::engine::syntax::layout::{FileId, Module};
use crate::engine::syntax::lists::contains_any;

/// Increment this whenever linking produces different edges for the same facts, or the stored format changes.
const LINKS_VERSION: u32 = 8;

#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    layout: u64,
    /// The node numbering that the stored edges use.
    starts: Vec<Node>,
    first_extra_node: Node,
    /// One for each source file.
    records: Vec<Record>,
}

#[derive(Serialize, Deserialize)]
struct Record {
    blob: BlobId,
    outline: u64,
    /// The names of the fixtures, methods, types and relations that the file defines. Other files find these by name
    /// alone, without an import.
    offered: Vec<Name>,
    links: Links,
}

fn key() -> CacheKey {
    CacheKey::new("links", &(FACTS_VERSION, LINKS_VERSION))
}

/// Loads the cached links, which may come from any earlier commit.
pub(super) fn load(index: &Index) -> Option<Stored> {
    index.cache.load(&key())
}

/// The links of each source file.
pub(super) fn links(index: &Index, shared: &Shared, sources: &[FileId], stored: Option<Stored>) -> Vec<Links> {
    let current_outlines = || sources.par_iter().map(|&file| outline(index, shared, file)).collect::<Vec<u64>>();
    let (layout, outlines) = rayon::join(|| layout_digest(index), current_outlines);
    let mut kept = match stored.filter(|stored| stored.layout == layout && stored.records.len() == sources.len()) {
        Some(stored) => still_valid(index, shared, sources, &outlines, stored),
        None => sources.iter().map(|_| None).collect(),
    };
    let stale = kept.iter().filter(|record| record.is_none()).count();
    tracing::debug!(stale, files = sources.len(), "linking");
    let refresh = |((record, &file), &outline): ((&mut Option<Record>, &FileId), &u64)| {
        record.take().unwrap_or_else(|| Record {
            blob: blob(index, file),
            outline,
            offered: offered(index.facts(file)).collect(),
            links: link(index, shared, file).unwrap_or_default(),
        })
    };
    let records: Vec<Record> = kept.par_iter_mut().zip(sources).zip(&outlines).map(refresh).collect();
    let stored = Stored { layout, starts: shared.numbering.0.clone(), first_extra_node: shared.any_module(0), records };
    // Update the cache only if over a tenth of the files were relinked. Writing it costs more than relinking a few
    // files next time.
    if stale * 10 > sources.len() {
        index.cache.save(&key(), &stored);
    }
    stored.records.into_iter().map(|record| record.links).collect()
}

fn blob(index: &Index, file: FileId) -> BlobId {
    index.snapshot.entries()[file.0 as usize].blob
}

fn offered(facts: &Facts) -> impl Iterator<Item = Name> {
    let symbols = facts.symbols.iter();
    symbols
        .filter(|symbol| {
            matches!(symbol.kind, SymbolKind::Method | SymbolKind::Type) || symbol.traits.contains(Traits::FIXTURE)
        })
        .map(|symbol| symbol.name)
        .chain((0..facts.symbols.len() as u32).flat_map(|at| facts.reverse_relations(at)).map(|(_, name)| name))
}

/// Hashes everything that affects import resolution: the paths, the settings files, and what the layouts read from the
/// sources.
fn layout_digest(index: &Index) -> u64 {
    let mut digest = xxhash_rust::xxh3::Xxh3Default::new();
    for (file, entry) in (0..).map(FileId).zip(index.snapshot.entries()) {
        let name = entry.path.file_name();
        let is_settings = CONVENTIONS.layout_extensions.contains(&entry.path.extension())
            || name.starts_with('.')
            || contains_any(name, CONVENTIONS.layout_name_infixes);
        (&entry.path, entry.is_file(), is_settings.then_some(entry.blob), &index.facts(file).namespace)
            .hash(&mut digest);
        index.source(file).map(|source| source.is_test_code).hash(&mut digest);
    }
    index.layouts().into_iter().for_each(|layout| layout.map(|layout| layout.fingerprint()).hash(&mut digest));
    digest.finish()
}

/// Hashes a file's outline: everything in it that can affect another file's edges, and which of its symbols are tests.
fn outline(index: &Index, shared: &Shared, file: FileId) -> u64 {
    let (facts, mut digest) = (index.facts(file), FxBuildHasher.build_hasher());
    for (at, symbol) in (0..).zip(&facts.symbols) {
        let is_test = shared.is_test[shared.numbering.node(SymbolId { file, symbol: at }) as usize];
        (symbol.name, symbol.kind, symbol.traits.bits(), symbol.parent, is_test).hash(&mut digest);
        facts.reverse_relations(at).for_each(|way| way.hash(&mut digest));
        // Include the digests of imports, which cover the module and members, and of symbols that write to something.
        if symbol.kind == SymbolKind::Import || facts.uses_of(at).iter().any(|used| used.role == Role::Writes) {
            symbol.digest.hash(&mut digest);
        }
    }
    let requests = facts.uses.iter().filter(|used| used.role == Role::Requests);
    requests.for_each(|used| facts.paths[used.path as usize].name.hash(&mut digest));
    digest.finish()
}

/// Returns the stored records that are still valid for this commit, with their nodes renumbered.
fn still_valid(
    index: &Index,
    shared: &Shared,
    sources: &[FileId],
    outlines: &[u64],
    stored: Stored,
) -> Vec<Option<Record>> {
    let (mut reshaped, mut names): (FxHashSet<Module>, FxHashSet<Name>) = Default::default();
    for ((&file, record), _) in
        sources.iter().zip(&stored.records).zip(outlines).filter(|((_, record), outline)| record.outline != **outline)
    {
        reshaped.insert(Module::File(file));
        let packages = (0..).zip(index.layout(file).map_or(&[][..], |layout| layout.packages()));
        reshaped
            .extend(packages.filter(|(_, files)| files.contains(&file)).map(|(package, _)| Module::Package(package)));
        // Files that resolved a name to this file already list it in `consulted`. Other files are affected only by
        // names that were added or removed.
        let now: Vec<Name> = offered(index.facts(file)).collect();
        let count = |names: &[Name], name: &Name| names.iter().filter(|other| *other == name).count();
        names
            .extend(now.iter().chain(&record.offered).filter(|name| count(&now, name) != count(&record.offered, name)));
    }
    let (before, first_extra_node) = (Numbering(stored.starts), stored.first_extra_node);
    let has_moved = before.0 != shared.numbering.0 || first_extra_node != shared.any_module(0);
    let file_of = if has_moved { before.file_of_each_node() } else { Vec::new() };
    let renumber = |node: Node| match file_of.get(node as usize) {
        Some(&file) => node - before.0[file as usize] + shared.numbering.0[file as usize],
        None => node - first_extra_node + shared.any_module(0),
    };
    let keep = |(mut record, &file): (Record, &FileId)| {
        let is_stale = record.blob != blob(index, file)
            || reshaped.contains(&Module::File(file))
            || !reshaped.is_empty() && record.links.consulted.iter().any(|module| reshaped.contains(module))
            || record.links.implied.iter().any(|name| names.contains(name))
            || !names.is_empty() && index.facts(file).paths.iter().any(|step| names.contains(&step.name));
        if has_moved && !is_stale {
            let Links { edges, open_types, .. } = &mut record.links;
            edges
                .iter_mut()
                .for_each(|edge| *edge = Edge { from: renumber(edge.from), to: renumber(edge.to), ..*edge });
            open_types.iter_mut().for_each(|node| *node = renumber(*node));
        }
        (!is_stale).then_some(record)
    };
    stored.records.into_par_iter().zip(sources).map(keep).collect()
}

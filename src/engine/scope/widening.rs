//! Finds the tests and areas affected by changes that have no requirement id. It errs towards including too many.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::edits::{Edit, EditedItem, Version};
use super::{Sides, Widening};
use crate::engine::index::{FileImpact, Index, SymbolId};
use crate::engine::requirements::{Catalog, Markers};

/// The part of one file's change that is not attributed to any requirement.
pub struct UnattributedEdit<'a> {
    file: &'a FileImpact,
    on_head: Vec<SymbolId>,
    removed: Vec<SymbolId>,
    /// The areas that it may belong to.
    pub areas: BTreeSet<Arc<str>>,
    /// The tests that are known to run it.
    pub tests: Vec<usize>,
    /// Changed test helpers that do have an id. The tests that use them are selected too, but add no area to the scope.
    pub test_code: Vec<SymbolId>,
}

impl<'a> UnattributedEdit<'a> {
    pub fn new(file: &'a FileImpact) -> Self {
        Self {
            file,
            on_head: Vec::new(),
            removed: Vec::new(),
            areas: BTreeSet::new(),
            tests: Vec::new(),
            test_code: Vec::new(),
        }
    }

    pub fn add(&mut self, edit: &Edit) {
        let symbol = |version: &Version| match version.subject {
            EditedItem::Code(symbol) | EditedItem::TestCode(symbol) => Some(symbol),
            EditedItem::Scenario(_) | EditedItem::Declaration => None,
        };
        self.on_head.extend(edit.head.as_ref().and_then(symbol));
        if edit.head.is_none() || self.file.change.is_renamed() {
            self.removed.extend(edit.base.as_ref().and_then(symbol));
        }
    }

    /// The file's impact, limited to these edits and to the enclosing symbols that also changed.
    fn impact(&self, head: &Index, base: &Index) -> Option<FileImpact> {
        let with_holders = |index: &Index, own: &[SymbolId], changed: &[SymbolId]| -> Vec<SymbolId> {
            let around = own.iter().flat_map(|&id| {
                index.facts(id.file).lineage(id.symbol).chain([0]).map(move |symbol| SymbolId { symbol, ..id })
            });
            around.filter(|id| changed.binary_search(id).is_ok()).chain(own.iter().copied()).collect()
        };
        (!self.on_head.is_empty() || !self.removed.is_empty()).then(|| FileImpact {
            changed: with_holders(head, &self.on_head, &self.file.changed),
            removed: with_holders(base, &self.removed, &self.file.removed),
            ..self.file.clone()
        })
    }
}

pub fn widen(sides: &Sides, strays: &[UnattributedEdit]) -> Widening {
    let (head, base, catalog) = (sides.impact.head(), sides.impact.base(), sides.head.catalog());
    let files: Vec<FileImpact> = strays.iter().filter_map(|stray| stray.impact(head, base)).collect();
    let mut widening = Widening {
        areas: strays.iter().flat_map(|stray| stray.areas.iter().cloned()).collect(),
        tests: strays.iter().flat_map(|stray| stray.tests.iter().copied()).collect(),
        unbounded: files.iter().map(FileImpact::path).filter(|path| sides.needed.is_unbounded(path)).cloned().collect(),
    };
    let position = |(test, _)| head.tests().element_offset(test);
    if !files.is_empty() {
        widening.tests.extend(sides.needed.tests_for_part(sides.impact, &files));
        let seeds = files.iter().flat_map(|file| file.changed.iter().chain(&file.readers)).copied();
        widening.areas.extend(areas_reached(head, catalog, seeds.collect()));
        let lost = areas_reached(base, sides.base, files.iter().flat_map(|file| &file.removed).copied().collect());
        widening.areas.extend(lost);
    }
    let ids: BTreeSet<_> = widening.tests.iter().flat_map(|&test| &sides.head.tests()[test].ids).collect();
    widening.areas.extend(ids.into_iter().flat_map(|id| catalog.meant_by(id)).map(|requirement| requirement.area));

    let test_code: Vec<SymbolId> = strays.iter().flat_map(|stray| stray.test_code.iter().copied()).collect();
    if !test_code.is_empty() {
        widening.tests.extend(head.tests_reaching(test_code).into_iter().filter_map(position));
    }
    widening
}

/// The areas of all code that depends on these symbols.
fn areas_reached(index: &Index, catalog: &Catalog, symbols: Vec<SymbolId>) -> BTreeSet<Arc<str>> {
    let mut dependents = if symbols.is_empty() { symbols } else { index.dependents(symbols) };
    dependents.sort_unstable();
    let mut areas = BTreeSet::new();
    for in_file in dependents.chunk_by(|a, b| a.file == b.file) {
        let (file, facts) = (in_file[0].file, index.facts(in_file[0].file));
        let markers = Markers::of(facts, catalog);
        let nearest: Vec<_> = in_file.iter().map(|id| markers.nearest(facts, id.symbol)).collect();
        if nearest.iter().any(Option::is_none) {
            areas.extend(catalog.areas_of(index.path(file)));
        }
        let ids = nearest.iter().flatten().flat_map(|(_, markers)| markers).map(|marker| &marker.link.id);
        areas.extend(ids.flat_map(|id| catalog.meant_by(id)).map(|requirement| requirement.area));
    }
    areas
}

//! Separates edits inside function bodies from edits that take effect when a file loads.

use std::ops::Range;

use crate::engine::index::{FileImpact, FileRole, Impact, Index, SymbolId};
use crate::engine::model::RepoPath;
use crate::engine::model::coverage::CoverageMap;
use crate::engine::repo::RepoError;
use crate::engine::syntax::details::Details;
use crate::engine::syntax::facts::{Name, SymbolKind, Traits};
use crate::engine::syntax::layout::FileId;

/// A function of the base whose body changed. Only tests that ran it are affected.
pub(super) struct Body {
    pub symbol: SymbolId,
    pub lines: Range<u32>,
}

pub(super) struct Split {
    pub bodies: Vec<Body>,
    /// The file's other changes.
    pub rest: Option<FileImpact>,
}

pub(super) fn split(impact: &Impact, file: &FileImpact, map: &CoverageMap) -> Result<Split, RepoError> {
    let path = file.path();
    let whole = || Ok(Split { bodies: Vec::new(), rest: Some(file.clone()) });
    let is_edited = file.change.old_path() == file.change.new_path() && file.changed.iter().all(|id| id.symbol != 0);
    if !is_edited || file.role != FileRole::Source || !map.executable.contains_key(path) {
        return whole();
    }
    let (Some(old), Some(new)) = (FileVersion::read(impact.base(), file)?, FileVersion::read(impact.head(), file)?)
    else {
        return whole();
    };
    let mut bodies = Vec::new();
    let mut take = |found: Vec<Body>| {
        let is_taken = !found.is_empty() && found.iter().all(|body| is_run_by_tests_alone(map, path, body));
        if is_taken {
            bodies.extend(found);
        }
        is_taken
    };
    let mut rest = file.clone();
    rest.changed.retain(|&id| !(take(bodies_around(id, file, &old, &new)) || is_new_helper(impact, file, id)));
    rest.removed.retain(|id| {
        let mut around = old.index.facts(id.file).lineage(id.symbol).map(|symbol| SymbolId { symbol, ..*id });
        let kept = around.find(|at| !file.removed.contains(at) && old.index.symbol(*at).is_function());
        !take(Vec::from_iter(kept.and_then(|symbol| old.body(symbol))))
    });
    bodies.sort_by_key(|body| body.symbol);
    bodies.dedup_by_key(|body| body.symbol);
    rest.replaced.retain(|id| {
        old.index.facts(id.file).lineage(id.symbol).all(|at| bodies.iter().all(|body| body.symbol.symbol != at))
    });
    Ok(Split { bodies, rest: (!rest.is_cosmetic()).then_some(rest) })
}

fn is_run_by_tests_alone(map: &CoverageMap, path: &RepoPath, body: &Body) -> bool {
    map.executable.get(path).is_some_and(|executable| executable.overlaps(&body.lines))
        && !map.at_import.ran(path, &body.lines)
        && !map.shared.ran(path, &body.lines)
}

/// Returns the body of a function of the base, if the coverage map records every test that ran it.
pub(super) fn measured_body(base: &Index, map: &CoverageMap, function: SymbolId) -> Result<Option<Body>, RepoError> {
    let Ok(details) = base.details(function.file)? else { return Ok(None) };
    let body = FileVersion { index: base, file: function.file, details }.body(function);
    Ok(body.filter(|body| is_run_by_tests_alone(map, base.path(function.file), body)))
}

pub(in crate::engine::selection) fn edits_only_bodies(impact: &Impact, file: &FileImpact) -> Result<bool, RepoError> {
    let sides = FileVersion::read(impact.base(), file)?.zip(FileVersion::read(impact.head(), file)?);
    Ok(sides.is_some_and(|(old, new)| file.changed.iter().all(|&id| !bodies_around(id, file, &old, &new).is_empty())))
}

/// Returns the base's body of the innermost function that is or contains the changed symbol, and whose name and header
/// are unchanged.
fn bodies_around(changed: SymbolId, file: &FileImpact, old: &FileVersion, new: &FileVersion) -> Vec<Body> {
    let earlier_forms = |id: SymbolId| {
        let (name, header) = (new.index.symbol(id).name, new.header(id)?);
        let all = (0..old.index.facts(old.file).symbols.len() as u32).map(|symbol| SymbolId { file: old.file, symbol });
        let namesakes =
            all.filter(|at| old.index.symbol(*at).name == name && old.index.name(*at) == new.index.name(id));
        let forms = namesakes.filter(|at| id != changed || file.replaced.contains(at));
        let forms = forms.filter(|at| old.header(*at).as_ref() == Some(&header));
        Some(forms.filter_map(|at| old.body(at)).collect::<Vec<_>>()).filter(|forms| !forms.is_empty())
    };
    let lineage = new.index.facts(new.file).lineage(changed.symbol);
    lineage.map(|symbol| SymbolId { symbol, ..changed }).find_map(earlier_forms).unwrap_or_default()
}

/// Whether a symbol is a plain new function that only changed code can call, or is nested in such a function.
fn is_new_helper(impact: &Impact, file: &FileImpact, id: SymbolId) -> bool {
    let (base, facts) = (impact.base(), impact.head().facts(id.file));
    let is_named_in = |index: &Index, name: Name| {
        index.sources().any(|at| index.facts(at).paths.iter().any(|step| step.name == name))
    };
    let called_unasked = Traits::DECORATED | Traits::RUNS_AUTOMATICALLY | Traits::RUNS_ON_LOAD | Traits::IMPLICIT;
    facts.lineage(id.symbol).filter(|&symbol| file.changed.contains(&SymbolId { symbol, ..id })).any(|at| {
        let symbol = facts.symbol(at);
        matches!(symbol.kind, SymbolKind::Function | SymbolKind::Method)
            && !symbol.traits.intersects(called_unasked)
            && !impact.head().is_open_type(SymbolId { symbol: symbol.parent, ..id })
            && file.replaced.iter().all(|old| base.symbol(*old).name != symbol.name)
            && !is_named_in(base, symbol.name)
            && is_named_in(impact.head(), symbol.name)
    })
}

/// One version of a file.
struct FileVersion<'a> {
    index: &'a Index,
    file: FileId,
    details: &'a Details,
}

impl<'a> FileVersion<'a> {
    fn read(index: &'a Index, file: &FileImpact) -> Result<Option<Self>, RepoError> {
        let Some(file) = index.file(file.path().as_str()) else { return Ok(None) };
        Ok(index.details(file)?.ok().map(|details| Self { index, file, details }))
    }

    /// Returns the parts of a function that matter even if its body never runs: its header, whether it is a generator,
    /// and its docstring's digest.
    fn header(&self, id: SymbolId) -> Option<(u64, bool, Option<u64>)> {
        let function = self.details.function(id.symbol)?;
        Some((function.header, function.is_generator, self.index.facts(id.file).docstring_of(id.symbol)))
    }

    fn body(&self, symbol: SymbolId) -> Option<Body> {
        Some(Body { symbol, lines: self.details.function(symbol.symbol)?.body_lines.clone()? })
    }
}

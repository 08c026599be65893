//! Finds the tests that cannot see another test's value of a cached property.
//!
//! Such a value lasts as long as its object. A test that uses only objects that it creates computes the value itself, so
//! its coverage shows whether it needs the property.

use rustc_hash::FxHashSet;

use super::Measured;
use super::caches::{self, Cache, has_run, is_property};
use super::functions::Body;
use crate::engine::index::{Index, SymbolId};
use crate::engine::model::TestId;
use crate::engine::model::coverage::Footprint;
use crate::engine::model::words::identifiers;
use crate::engine::repo::RepoError;
use crate::engine::syntax::facts::{SymbolKind, Traits};

/// The tests that create an object with this property, and reach no such object that outlives a test.
pub(super) fn tests_with_only_their_own<'a>(
    measured: &Measured<'a>,
    property: SymbolId,
) -> Result<FxHashSet<&'a TestId>, RepoError> {
    let base = measured.impact.base();
    let constructors = constructors_of_owner(measured, property);
    let creates_one = |footprint: &Footprint| constructors.iter().all(|body| has_run(base, body.symbol, footprint));
    if constructors.is_empty() || creates_one(&measured.map.shared) {
        return Ok(FxHashSet::default());
    }
    let mut holders = Vec::new();
    if creates_one(&measured.map.at_import) {
        holders = variables_holding_one(base, &constructors, &measured.map.at_import)?;
    }
    for cache in caches::in_front_of(measured, &constructors)? {
        let (Cache::Wrapped(id) | Cache::Memoizing(id)) = cache;
        if !is_property(base, id) {
            holders.push(id);
        }
    }
    // The map may lack test code, so there the graph has to say which tests get at a shared object.
    let (in_tests, in_production): (Vec<SymbolId>, Vec<SymbolId>) =
        base.nearest_users(&holders).into_iter().partition(|&user| base.serves_tests(user));
    let uses_shared_one = |footprint: &Footprint| in_production.iter().any(|&user| has_run(base, user, footprint));
    let creators =
        measured.map.tests.iter().filter(|(_, footprint)| creates_one(footprint) && !uses_shared_one(footprint));
    let mut tests: FxHashSet<&TestId> = creators.map(|(test, _)| test).collect();
    for (test, _) in base.tests_reaching(in_tests) {
        tests.remove(&test.id);
    }
    Ok(tests)
}

/// The methods that create an object with this property. Empty unless most tests that computed the property ran them.
fn constructors_of_owner(measured: &Measured, id: SymbolId) -> Vec<Body> {
    let base = measured.impact.base();
    let users: Vec<&Footprint> = measured.map.tests.values().filter(|footprint| has_run(base, id, footprint)).collect();
    if users.len() < 2 || !is_property(base, id) {
        return Vec::new();
    }
    let members = base.facts(id.file).children(base.symbol(id).parent).map(|symbol| SymbolId { symbol, ..id });
    let implicit = members.filter(|&member| member != id && base.symbol(member).traits.contains(Traits::IMPLICIT));
    let runs_of = |method| users.iter().filter(|footprint| has_run(base, method, footprint)).count();
    let constructors = implicit.filter(|&method| 2 * runs_of(method) > users.len());
    constructors.map(|symbol| Body { symbol, lines: base.symbol(symbol).lines.clone() }).collect()
}

/// The variables whose initial value comes from code that ran these constructors while modules were loaded.
fn variables_holding_one(
    base: &Index,
    constructors: &[Body],
    at_import: &Footprint,
) -> Result<Vec<SymbolId>, RepoError> {
    let mut candidates = base.dependents(constructors.iter().map(|body| body.symbol));
    let is_declaration = |id| matches!(base.symbol(id).kind, SymbolKind::Value | SymbolKind::Type | SymbolKind::Import);
    candidates.retain(|&id| is_declaration(id) || has_run(base, id, at_import));
    let found = caches::callers(base, constructors, candidates);
    let (variables, makers): (Vec<SymbolId>, Vec<SymbolId>) =
        found.into_iter().partition(|&id| base.symbol(id).kind == SymbolKind::Value);
    let names: FxHashSet<&str> = makers.iter().map(|id| base.facts(id.file).label(id.symbol)).collect();
    let mut holders = Vec::new();
    for variable in variables {
        let text = base.source_text(variable.file)?;
        let declaration = base.symbol(variable).code(&text);
        // A type annotation creates nothing.
        let value = declaration.split_once('=').map_or(declaration, |(_, value)| value);
        if identifiers(value).any(|name| names.contains(name)) {
            holders.push(variable);
        }
    }
    Ok(holders)
}

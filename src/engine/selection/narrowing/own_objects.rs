//! Finds the tests that cannot see a cached property value that another test computed.
//!
//! Such a value lives as long as its object. A test that only uses objects it creates computes the value itself, so its
//! coverage shows whether it needs the property.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Measured;
use super::caches::{self, Cache, has_run, is_property};
use super::functions::Body;
use crate::engine::index::{Index, SymbolId};
use crate::engine::model::TestId;
use crate::engine::model::coverage::Footprint;
use crate::engine::model::words::identifiers;
use crate::engine::repo::RepoError;
use crate::engine::syntax::facts::{SymbolKind, Traits};

/// Returns the tests that create their own object with this property, and never use such an object that is shared
/// between tests.
pub(super) fn tests_without_shared_instances<'a>(
    measured: &Measured<'a>,
    property: SymbolId,
) -> Result<FxHashSet<&'a TestId>, RepoError> {
    let base = measured.impact.base();
    let constructors = constructors_of_owner(measured, property);
    let creates_one = |footprint: &Footprint| constructors.iter().all(|body| has_run(base, body.symbol, footprint));
    if constructors.is_empty() || creates_one(&measured.map.shared) {
        return Ok(FxHashSet::default());
    }
    let creators: Vec<_> = measured.map.tests.iter().filter(|(_, footprint)| creates_one(footprint)).collect();
    let mut along = measured.map.at_import.clone();
    creators.iter().for_each(|(_, footprint)| along.add(footprint));
    let (variables, functions): (Vec<SymbolId>, Vec<SymbolId>) =
        makers(base, &constructors, &along)?.into_iter().partition(|&id| base.symbol(id).kind == SymbolKind::Value);
    let mut holders = if creates_one(&measured.map.at_import) { variables } else { Vec::new() };
    let mut users = Vec::new();
    for cache in caches::among(measured, functions)? {
        match cache {
            Cache::Wrapped(id) | Cache::Memoizing(id) if is_property(base, id) => {}
            Cache::Wrapped(id) => holders.push(id),
            // Every test that gets the object runs this function.
            Cache::Memoizing(id) => users.push(id),
        }
    }
    users.extend(base.nearest_users(&holders));
    // If the coverage map does not cover test code, use the dependency graph to find the tests that access a shared
    // object.
    let has_test_code = creators.iter().any(|(test, footprint)| footprint.lines(&test.file).is_some());
    let (measured_users, other_users): (Vec<SymbolId>, Vec<SymbolId>) =
        users.into_iter().partition(|&user| has_test_code || !base.serves_tests(user));
    let uses_shared_one = |footprint: &Footprint| measured_users.iter().any(|&user| has_run(base, user, footprint));
    if uses_shared_one(&measured.map.shared) {
        return Ok(FxHashSet::default());
    }
    let independent = creators.into_iter().filter(|(_, footprint)| !uses_shared_one(footprint));
    let mut tests: FxHashSet<&TestId> = independent.map(|(test, _)| test).collect();
    for (test, _) in base.tests_reaching(other_users) {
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

/// Returns the variables and functions that instantiate the class of these constructors, either directly or by calling
/// one another.
fn makers(base: &Index, constructors: &[Body], along: &Footprint) -> Result<Vec<SymbolId>, RepoError> {
    let mut candidates = base.dependents(constructors.iter().map(|body| body.symbol));
    let is_declaration = |id| matches!(base.symbol(id).kind, SymbolKind::Value | SymbolKind::Type | SymbolKind::Import);
    candidates.retain(|&id| is_declaration(id) || has_run(base, id, along));
    let label = |id: SymbolId| base.facts(id.file).label(id.symbol);
    let parent = |id: SymbolId| SymbolId { symbol: base.symbol(id).parent, ..id };

    let mut found = caches::callers(base, constructors, candidates);
    found.sort_unstable();
    let mut users: FxHashMap<String, Vec<SymbolId>> = FxHashMap::default();
    for of_file in found.chunk_by(|a, b| a.file == b.file) {
        let text = base.source_text(of_file[0].file)?;
        for &id in of_file {
            let code = base.symbol(id).code(&text);
            let names: Vec<&str> = match base.symbol(id).kind {
                // Calling a subclass or an alias also instantiates the class.
                SymbolKind::Type | SymbolKind::Import => identifiers(code.lines().next().unwrap_or_default()).collect(),
                _ => called_names(code).map(|name| if name == "cls" { label(parent(id)) } else { name }).collect(),
            };
            names.into_iter().for_each(|name| users.entry(name.to_owned()).or_default().push(id));
        }
    }

    let mut pending: Vec<&str> = constructors.iter().map(|body| label(parent(body.symbol))).collect();
    let mut makers = BTreeSet::new();
    while let Some(name) = pending.pop() {
        for id in users.remove(name).unwrap_or_default() {
            let symbol = base.symbol(id);
            makers.insert(id);
            // Variables and fixtures are never called, so the search stops at them. If a constructor creates the
            // object, its own instance may keep it, so continue with the constructor's class.
            if symbol.kind != SymbolKind::Value && !symbol.traits.contains(Traits::FIXTURE) {
                pending.push(label(if symbol.traits.contains(Traits::IMPLICIT) { parent(id) } else { id }));
            }
        }
    }
    Ok(Vec::from_iter(makers))
}

/// The names that stand before an opening parenthesis.
fn called_names(code: &str) -> impl Iterator<Item = &str> {
    let before = code.split_inclusive('(').filter_map(|part| part.strip_suffix('('));
    before.filter_map(|text| text.rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_').next())
}

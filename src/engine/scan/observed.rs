//! Tells from a coverage map which endpoints really ran a changed function.
//!
//! The map records what each test ran, and so which handlers its requests ran. A function is credited to an endpoint if
//! a test ran both, and no other handler or call of that test can explain it.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::engine::index::endpoints::Endpoint;
use crate::engine::index::{FileRole, Impact, Index, SymbolId, Test};
use crate::engine::model::coverage::{CoverageMap, Footprint};
use crate::engine::model::{RepoPath, TestId};

/// An endpoint's application and name.
pub(super) type EndpointKey = (Option<String>, String);

/// A test that made requests.
struct Requester<'a> {
    id: &'a TestId,
    footprint: &'a Footprint,
    /// The indices of the base's endpoints that it ran.
    endpoints: Vec<usize>,
}

/// For each endpoint, the head's changed functions that it ran on the base.
pub(super) fn functions_run(impact: &Impact, map: &CoverageMap) -> FxHashMap<EndpointKey, Vec<SymbolId>> {
    let (base, head) = (impact.base(), impact.head());
    let endpoints = &base.routes().endpoints;
    let key = |at: usize| (endpoints[at].app.clone(), endpoints[at].name());
    let mut found: FxHashMap<EndpointKey, Vec<SymbolId>> = FxHashMap::default();
    if endpoints.is_empty() {
        return found;
    }
    let requesters = requesters(base, map);
    for file in impact.files().iter().filter(|file| file.role == FileRole::Source) {
        for &old in &file.replaced {
            let Some((path, lines)) = body_of(base, old) else { continue };
            let Some(&new) = file.changed.iter().find(|&&new| head.name(new) == base.name(old)) else { continue };
            let calling = impact.endpoints().iter().filter(|found| found.changed.binary_search(&new).is_ok());
            let calling: BTreeSet<usize> = calling.filter_map(|found| found.predecessor).collect();
            let (ran, others): (Vec<&Requester>, Vec<&Requester>) =
                requesters.iter().partition(|test| test.footprint.ran(path, &lines));
            let ran_without: BTreeSet<usize> = others.iter().flat_map(|test| &test.endpoints).copied().collect();
            let mut credited = BTreeSet::new();
            for test in ran.into_iter().filter(|test| !test.endpoints.iter().any(|at| calling.contains(at))) {
                let mut suspects = test.endpoints.clone();
                if suspects.len() > 1 {
                    suspects.retain(|at| !ran_without.contains(at));
                }
                if let [only] = suspects[..]
                    && !credited.contains(&only)
                    && !base.test(test.id).is_some_and(|test| is_called_by_test_code(base, test, old))
                {
                    credited.insert(only);
                }
            }
            credited.into_iter().for_each(|at| found.entry(key(at)).or_default().push(new));
        }
    }
    found
}

fn body_of(index: &Index, function: SymbolId) -> Option<(&RepoPath, Range<u32>)> {
    let details = index.details(function.file).ok()?.ok()?;
    Some((index.path(function.file), details.function(function.symbol)?.body_lines.clone()?))
}

fn requesters<'a>(base: &Index, map: &'a CoverageMap) -> Vec<Requester<'a>> {
    let endpoints = &base.routes().endpoints;
    let handler = |endpoint: &Endpoint| endpoint.handlers.last().map(|&position| base.symbol_of(position));
    let mut sharing: FxHashMap<Option<SymbolId>, usize> = FxHashMap::default();
    endpoints.iter().for_each(|endpoint| *sharing.entry(handler(endpoint)).or_default() += 1);
    let mut requesters: Vec<Requester> =
        map.tests.iter().map(|(id, footprint)| Requester { id, footprint, endpoints: Vec::new() }).collect();
    for (at, endpoint) in endpoints.iter().enumerate() {
        let body = handler(endpoint).and_then(|handler| body_of(base, handler));
        // If the handler is shared by several routes or comes from a library, its coverage does not identify the route.
        // Use the URLs that the test requests instead.
        let is_telling = body.is_some() && sharing[&handler(endpoint)] == 1;
        let by_url: BTreeSet<&TestId> = match is_telling {
            true => BTreeSet::new(),
            false => base.tests_of_endpoint(endpoint).into_iter().map(|test| &test.id).collect(),
        };
        for test in requesters.iter_mut().filter(|test| is_telling || by_url.contains(test.id)) {
            if body.as_ref().is_none_or(|(path, lines)| test.footprint.ran(path, lines)) {
                test.endpoints.push(at);
            }
        }
    }
    requesters.retain(|test| !test.endpoints.is_empty());
    requesters
}

/// Whether a test's own code names the function, or names another one that calls it.
fn is_called_by_test_code(index: &Index, test: &Test, function: SymbolId) -> bool {
    let reached = index.reached_by_test_code(test);
    let own: Vec<SymbolId> = reached.symbols().iter().copied().filter(|&id| index.serves_tests(id)).collect();
    index.is_called_from(&own, function)
}

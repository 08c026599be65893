//! Matches the endpoints of two commits, even if their applications were renamed, split, merged or deleted.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::endpoints::Endpoint;
use crate::engine::routes::paths::without_names;

/// For each endpoint of one commit, the index of the matching endpoint in the other commit.
type Places = Vec<Option<usize>>;

/// An endpoint's method and path, with the parameter names removed because they do not affect the API contract.
type Shape<'a> = (&'a str, String);

fn shape_of(endpoint: &Endpoint) -> Shape<'_> {
    (endpoint.method.as_str(), without_names(&endpoint.path))
}

struct Table<'a> {
    endpoints: &'a [&'a Endpoint],
    applications: BTreeSet<&'a str>,
    by_shape: FxHashMap<Shape<'a>, Vec<usize>>,
}

impl<'a> Table<'a> {
    fn new(endpoints: &'a [&'a Endpoint]) -> Self {
        let mut by_shape: FxHashMap<Shape<'a>, Vec<usize>> = FxHashMap::default();
        for (at, endpoint) in endpoints.iter().enumerate() {
            by_shape.entry(shape_of(endpoint)).or_default().push(at);
        }
        let applications = endpoints.iter().map(|endpoint| endpoint.application.as_str()).collect();
        Self { endpoints, applications, by_shape }
    }

    /// The indices of the endpoints with the same shape, in any application.
    fn alike(&self, endpoint: &'a Endpoint) -> &[usize] {
        self.by_shape.get(&shape_of(endpoint)).map_or(&[], Vec::as_slice)
    }

    fn application(&self, at: usize) -> &'a str {
        &self.endpoints[at].application
    }
}

/// Returns the matching head endpoint for each base endpoint, and the matching base endpoint for each head endpoint.
pub(super) fn counterparts<'a>(before: &'a [&'a Endpoint], after: &'a [&'a Endpoint]) -> (Places, Places) {
    let base = Table::new(before);
    let head = Table::new(after);
    let forwards = pair_applications(&base, &head);
    let backwards: BTreeMap<&str, &str> = forwards.iter().map(|(&old, &new)| (new, old)).collect();
    (places(&base, &head, &backwards), places(&head, &base, &forwards))
}

/// Maps each application of the base to one of the head: the one with the same name, or else the new one that shares
/// the most routes with it.
fn pair_applications<'a>(base: &Table<'a>, head: &Table<'a>) -> BTreeMap<&'a str, &'a str> {
    let mut pairs: BTreeMap<&str, &str> =
        base.applications.intersection(&head.applications).map(|&name| (name, name)).collect();
    let mut shared_routes: BTreeMap<(&str, &str), usize> = BTreeMap::new();
    for endpoint in base.endpoints {
        for &at in head.alike(endpoint) {
            *shared_routes.entry((endpoint.application.as_str(), head.application(at))).or_default() += 1;
        }
    }
    let mut candidates: Vec<((&str, &str), usize)> = shared_routes.into_iter().collect();
    candidates.sort_by_key(|&(_, count)| Reverse(count));
    for ((old, new), _) in candidates {
        if !pairs.contains_key(old) && pairs.values().all(|&taken| taken != new) {
            pairs.insert(old, new);
        }
    }
    pairs
}

/// Finds the match in `those` for each endpoint of `these`. `partners` maps application names from `those` to `these`.
fn places<'a>(these: &Table<'a>, those: &Table<'a>, partners: &BTreeMap<&'a str, &'a str>) -> Places {
    let mut places = Vec::new();
    for endpoint in these.endpoints {
        let own = endpoint.application.as_str();
        let partner = |at: usize| partners.get(those.application(at)).copied();
        let mut found: Vec<usize> = those.alike(endpoint).to_vec();
        if found.iter().any(|&at| partner(at) == Some(own)) {
            found.retain(|&at| partner(at) == Some(own));
        } else if those.applications.contains(own) {
            found.clear();
        } else {
            // Applications were split or merged. Skip the routes that already have a match.
            let is_taken =
                |at: usize| these.alike(endpoint).iter().any(|&twin| partner(at) == Some(these.application(twin)));
            found.retain(|&at| !these.applications.contains(those.application(at)) && !is_taken(at));
        }
        places.push(found.iter().find(|&&at| those.endpoints[at].path == endpoint.path).or(found.first()).copied());
    }
    places
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::model::{Location, RepoPath};

    fn endpoint(application: &str, path: &str) -> Endpoint {
        Endpoint {
            method: "GET".to_owned(),
            path: path.to_owned(),
            route_names: Vec::new(),
            app: None,
            application: application.to_owned(),
            site: Location::new(RepoPath::new(application), 1),
            handlers: Vec::new(),
            guards: Vec::new(),
            wiring: 0,
            is_unmounted: false,
            is_declared: false,
        }
    }

    /// Each side is written as `application/path`, with spaces between.
    fn removed<'a>(before: &'a str, after: &str) -> Vec<&'a str> {
        let table = |text: &str| -> Vec<Endpoint> {
            text.split(' ').filter_map(|row| row.split_once('/')).map(|(name, path)| endpoint(name, path)).collect()
        };
        let [old, new] = [before, after].map(table);
        let (successors, _) = counterparts(&Vec::from_iter(&old), &Vec::from_iter(&new));
        before.split(' ').zip(successors).filter(|(_, successor)| successor.is_none()).map(|(row, _)| row).collect()
    }

    #[test]
    fn a_deleted_application_loses_the_routes_that_another_has_too() {
        let both = "a/up a/x b/up b/y";
        assert_eq!(removed(both, "a/up a/x"), ["b/up", "b/y"]);
        assert_eq!(removed(both, "renamed/up renamed/y"), ["a/up", "a/x"]);
    }

    #[test]
    fn renaming_splitting_and_merging_remove_nothing() {
        assert_eq!(removed("a/{id} a/x", "b/{key} b/x"), [""; 0]);
        assert_eq!(removed("a/x a/y", "b/x c/y"), [""; 0]);
        assert_eq!(removed("a/x b/y", "c/x c/y"), [""; 0]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn deleting_an_application_removes_exactly_its_routes(rows in prop::collection::btree_set("[abc]/[wxyz]", 1..10)) {
            let rows: Vec<&str> = rows.iter().map(String::as_str).collect();
            let (deleted, kept): (Vec<&str>, Vec<&str>) = rows.iter().copied().partition(|row| row.starts_with('a'));
            let before = rows.join(" ");
            prop_assert_eq!(removed(&before, &kept.join(" ")), deleted);
        }
    }
}

//! Walks one application's routers, and gives each route its full path and the middleware that applies to it.

use std::collections::{BTreeMap, BTreeSet};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::doubts::{Doubt, Doubts};
use super::machine::{Machine, Provenance};
use super::routers::{Action, Entry, PathPart, Reach, Router};
use super::value::{Site, UNKNOWN_PART};
use super::{Framework, RouterId, Served, paths};

const MAX_NESTING: usize = 64;
/// Limits the walk, since routers that are mounted many times make the number of entries grow exponentially.
const MAX_ENTRIES: usize = 200_000;
/// Limits the names of one route, which multiply with each level of namespaces.
const MAX_NAMES: usize = 16;

pub(super) struct Table<'m> {
    machine: &'m Machine<'m>,
    routes: Vec<(Served, Vec<&'m Provenance>)>,
    /// Middleware that applies to all later routes, each with its full path prefix.
    onwards: Vec<(String, &'m Provenance)>,
    everywhere: Vec<&'m Provenance>,
    open: Vec<RouterId>,
    entries_seen: usize,
    doubts: &'m mut Doubts,
}

impl<'m> Table<'m> {
    pub fn read(machine: &'m Machine<'m>, roots: &[RouterId], doubts: &'m mut Doubts) -> Vec<Served> {
        let (routes, onwards, everywhere, open) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut table = Self { machine, routes, onwards, everywhere, open, entries_seen: 0, doubts };
        for &root in roots {
            table.onwards.clear();
            table.walk(root, "", true);
        }
        let mut merged: BTreeMap<(String, String), Served> = BTreeMap::new();
        for (route, guards) in table.routes {
            let served = merged.entry((route.path.clone(), route.method.clone())).or_insert_with(|| route.clone());
            served.route_names.extend(route.route_names);
            for handler in route.handlers {
                if !served.handlers.contains(&handler) {
                    served.handlers.push(handler);
                }
            }
            // `wiring` is a set, so a factory that is called twice and registers everything twice adds only one digest.
            served.wiring.extend(Some(
                guards
                    .iter()
                    .chain(&table.everywhere)
                    .fold(0, |digest, guard| xxh3_64_with_seed(&guard.digest.to_le_bytes(), digest)),
            ));
            served.guards.extend(guards.iter().chain(&table.everywhere).flat_map(|guard| &guard.definitions));
        }
        merged.into_values().collect()
    }

    fn extend(&mut self, framework: &dyn Framework, prefix: &str, path_part: &PathPart, site: Site) -> String {
        let whole = framework.join(prefix, &paths::without_holes(&framework.spell(&path_part.text)));
        if path_part.text.contains(UNKNOWN_PART) {
            self.doubts.note_blind_spot(Doubt::PartLeftOut, self.machine.location(site), prefix);
        } else if path_part.guessed {
            self.doubts.note(Doubt::DefaultAssumed, self.machine.location(site));
        }
        whole
    }

    /// Notes that the routes under an entry's path were not read.
    fn note_unread(&mut self, doubt: Doubt, framework: &dyn Framework, prefix: &str, entry: &Entry) {
        let under = if entry.path.text.contains(UNKNOWN_PART) {
            prefix.to_owned()
        } else {
            framework.join(prefix, &framework.spell(&entry.path.text))
        };
        self.doubts.note_blind_spot(doubt, self.machine.location(entry.site), &under);
    }

    fn walk(&mut self, id: RouterId, prefix: &str, keeps_own_prefix: bool) {
        let router: &'m Router = &self.machine.routers[id.0];
        if self.open.contains(&id) {
            return;
        }
        self.entries_seen += 1 + router.entries.len();
        if self.open.len() == MAX_NESTING || self.entries_seen > MAX_ENTRIES {
            self.doubts.note_blind_spot(Doubt::CutShort, self.machine.path(router.site.position.file), prefix);
            return;
        }
        let own = if keeps_own_prefix { &router.prefix } else { &PathPart::default() };
        let prefix = self.extend(router.framework, prefix, own, router.site);
        self.open.push(id);
        let (first, mut spans, mut parameters) = (self.routes.len(), Vec::new(), Vec::new());
        // If a router is mounted twice, as in `if base: mount(base, api) else: mount("/api", api)`, keep only the mount
        // that is likely and has a known path.
        let is_doubtful = |entry: &Entry| entry.is_unlikely || entry.path.text.contains(UNKNOWN_PART);
        let entries = self.machine.standing_entries(id);
        let certain: BTreeSet<RouterId> =
            entries.filter(|entry| !is_doubtful(entry)).filter_map(Entry::mounted).collect();
        for entry in self.machine.standing_entries(id) {
            let before = self.routes.len();
            match &entry.action {
                Action::Route { method, handlers, is_declared, name } => {
                    self.route(router, &prefix, entry, method, handlers, *is_declared);
                    if let Some((route, _)) = self.routes.get_mut(before) {
                        route.route_names.extend(name.clone());
                    }
                }
                Action::CustomRoutes => self.note_unread(Doubt::CustomRoutes, router.framework, &prefix, entry),
                Action::Reflection => self.note_unread(Doubt::Reflection, router.framework, &prefix, entry),
                Action::Mount { router: Some(child), .. } if is_doubtful(entry) && certain.contains(child) => {}
                Action::Mount { router: Some(child), replaces_prefix } => {
                    let prefix = self.extend(router.framework, &prefix, &entry.path, entry.site);
                    self.walk(*child, &prefix, !replaces_prefix);
                    self.routes[before..].iter_mut().for_each(|(_, guards)| guards.push(&entry.guards));
                }
                Action::Mount { router: None, .. } => {
                    self.note_unread(Doubt::UnfollowedMount, router.framework, &prefix, entry)
                }
                Action::Guard(reach) => {
                    let framework = router.framework;
                    let under = framework.join(&prefix, &paths::without_holes(&framework.spell(&entry.path.text)));
                    match reach {
                        Reach::Parameter => parameters.push((format!("{{{}}}", entry.path.text), &entry.guards)),
                        Reach::Onwards => self.onwards.push((under, &entry.guards)),
                        Reach::Application => self.everywhere.push(&entry.guards),
                        Reach::Router => spans.push((first..usize::MAX, under, &entry.guards)),
                        Reach::Later => spans.push((before..usize::MAX, under, &entry.guards)),
                        Reach::Earlier => spans.push((first..before, under, &entry.guards)),
                    }
                }
            }
        }
        for (span, under, guard) in spans {
            let behind = self.routes.iter_mut().take(span.end).skip(span.start);
            behind.filter(|(route, _)| paths::covers(&under, &route.path)).for_each(|(_, guards)| guards.push(guard));
        }
        for (parameter, guard) in parameters {
            let behind = self.routes[first..].iter_mut().filter(|(route, _)| route.path.contains(&parameter));
            behind.for_each(|(_, guards)| guards.push(guard));
        }
        if !router.name_prefixes.is_empty() {
            for (route, _) in &mut self.routes[first..] {
                let names = std::mem::take(&mut route.route_names);
                for name in names.iter().take(MAX_NAMES) {
                    route.route_names.extend(router.name_prefixes.iter().map(|start| format!("{start}{name}")));
                }
            }
        }
        self.open.pop();
    }

    fn route(
        &mut self,
        router: &Router,
        prefix: &str,
        entry: &'m Entry,
        method: &str,
        handlers: &[super::Position],
        is_declared: bool,
    ) {
        let site = self.machine.location(entry.site);
        if entry.path.is_unknown() {
            self.doubts.note_blind_spot(Doubt::RouteLeftOut, site, prefix);
            return;
        }
        let path = self.extend(router.framework, prefix, &entry.path, entry.site);
        let path = format!("/{}", path.trim_start_matches('/'));
        let before = self.onwards.iter().filter(|(under, _)| paths::covers(under, &path)).map(|(_, guard)| *guard);
        let guards = before.chain([&entry.guards]).collect();
        let (method, handlers) = (method.to_owned(), handlers.to_vec());
        let is_unmounted = self.open.iter().any(|router| self.machine.routers[router.0].is_unmounted);
        let (named, wiring, route_names) = Default::default();
        self.routes.push((
            Served { method, path, route_names, site, handlers, guards: named, wiring, is_unmounted, is_declared },
            guards,
        ));
    }
}

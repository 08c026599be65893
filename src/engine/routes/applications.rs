//! Decides which routers are applications, and assigns each router without a known mount to one of those applications.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::doubts::{BlindSpot, Doubt, Doubts};
use super::machine::{Machine, Provenance};
use super::routers::{Action, Entry, Router};
use super::table::Table;
use super::value::{RunId, Site};
use super::{Position, RouterId};
use crate::engine::model::{Gap, Location};
use crate::engine::wording::RouteGap;

const EXAMPLE_FOLDERS: [&str; 5] = ["example", "examples", "_examples", "samples", "docs"];

#[derive(Debug, Default)]
pub struct Found {
    /// The applications that have at least one route.
    pub applications: Vec<Application>,
    pub registrations: BTreeSet<Position>,
    pub blind_spots: Vec<BlindSpot>,
    pub gaps: Vec<Gap>,
}

#[derive(Debug)]
pub struct Application {
    /// The file that creates the application, followed by the definition's name if the file creates several.
    pub name: String,
    /// Sorted by path and method.
    pub routes: Vec<Served>,
}

#[derive(Clone, Debug)]
pub struct Served {
    pub method: String,
    pub path: String,
    /// The names by which code can build its URL, with their namespaces.
    pub route_names: BTreeSet<String>,
    pub site: Location,
    /// For a class-based handler, the class comes before its method.
    pub handlers: Vec<Position>,
    /// The definitions that the route's middleware and registration arguments refer to, including the handlers.
    pub guards: BTreeSet<Position>,
    /// One digest for each way in which the route is registered.
    pub wiring: BTreeSet<u64>,
    pub is_unmounted: bool,
    /// It comes from a table or an annotation, and not from a call on a router.
    pub is_declared: bool,
}

impl Found {
    pub(super) fn failed(error: &std::io::Error) -> Self {
        let gap = RouteGap::NoThread { error }.into();
        let everything = BlindSpot { prefix: String::new(), place: ".".to_owned() };
        Self { gaps: vec![gap], blind_spots: vec![everything], ..Self::default() }
    }
}

impl Machine<'_> {
    pub(super) fn location(&self, site: Site) -> Location {
        let line_of_symbol = || {
            let facts = self.project.facts(site.position.file)?;
            Some(facts.symbol(facts.symbol_at_byte(site.position.byte)).lines.start)
        };
        let line = if site.line == 0 { line_of_symbol().unwrap_or(1) } else { site.line };
        Location::new(self.path(site.position.file).clone(), line)
    }

    pub(super) fn standing_entries(&self, router: RouterId) -> impl Iterator<Item = &Entry> {
        self.routers[router.0].entries.iter().filter(|entry| self.speculation.is_kept(entry.run))
    }

    /// Returns the given routers and every router mounted below them.
    fn below(&self, routers: &[RouterId]) -> BTreeSet<RouterId> {
        let (mut found, mut pending) = (BTreeSet::new(), routers.to_vec());
        while let Some(router) = pending.pop() {
            if found.insert(router) {
                pending.extend(self.standing_entries(router).filter_map(Entry::mounted));
            }
        }
        found
    }

    /// Returns the source positions of all routes in these routers and below them.
    fn route_sites(&self, routers: &[RouterId]) -> BTreeSet<Position> {
        let entries = self.below(routers).into_iter().flat_map(|router| self.standing_entries(router));
        entries.filter(|entry| matches!(entry.action, Action::Route { .. })).map(|entry| entry.site.position).collect()
    }

    fn is_example(&self, router: &Router) -> bool {
        // Below `src/main`, a folder such as `example` is just part of a package name.
        let folders = self.path(router.site.position.file).folder().split("src/main/").next().unwrap_or("");
        folders.split('/').any(|folder| EXAMPLE_FOLDERS.contains(&folder))
    }

    /// Picks the application for an unmounted router: preferably one of the same framework, then the closest by folder.
    fn nearest(&self, applications: &[RouterId], stray: RouterId) -> Option<RouterId> {
        let stray = &self.routers[stray.0];
        let folders = |router: &Router| self.path(router.site.position.file).as_str().split('/');
        let closeness = |application: &RouterId| {
            let application = &self.routers[application.0];
            let shared = folders(application).zip(folders(stray)).take_while(|(a, b)| a == b).count();
            (application.framework.packages() == stray.framework.packages(), shared, application.entries.len())
        };
        let is_alike = |application: &RouterId| self.is_example(&self.routers[application.0]) == self.is_example(stray);
        applications.iter().rev().copied().filter(is_alike).max_by_key(closeness)
    }

    /// Returns the mounts in an application whose target could not be resolved, each with the router that it is
    /// registered on.
    fn lost_mounts(&self, application: RouterId) -> Vec<(RouterId, &Entry)> {
        let is_lost = |entry: &&Entry| matches!(entry.action, Action::Mount { router: None, .. });
        let below = self.below(&[application]).into_iter();
        below.flat_map(|at| self.standing_entries(at).filter(is_lost).map(move |entry| (at, entry))).collect()
    }

    /// Mounts an unmounted router on an application. The prefix is the path at which code forwards requests to the
    /// router. If there is none, it is the path of the application's unresolved mount, or otherwise the root.
    fn adopt(&mut self, application: RouterId, stray: RouterId) {
        let (lost, handed) = (self.lost_mounts(application), self.routers[stray.0].forwarded_prefix.clone());
        let is_unmounted = lost.is_empty() && handed.is_none();
        let (parent, path, guards) = match lost.as_slice() {
            [(parent, entry), rest @ ..] if handed.is_none() && rest.iter().all(|(_, it)| it.site == entry.site) => {
                (*parent, entry.path.clone(), entry.guards.clone())
            }
            _ => (application, handed.unwrap_or_default(), Provenance::default()),
        };
        let (action, site) =
            (Action::Mount { router: Some(stray), replaces_prefix: false }, self.routers[stray.0].site);
        self.routers[stray.0].is_unmounted = is_unmounted;
        self.routers[parent.0].entries.push(Entry { action, path, guards, site, run: RunId(0), is_unlikely: false });
    }
}

impl Entry {
    pub(super) fn mounted(&self) -> Option<RouterId> {
        if let Action::Mount { router, .. } = self.action { router } else { None }
    }
}

/// Removes the mounts in which example code mounts the project's routers. They do not show where the project itself
/// serves those routers.
fn unhook_examples(machine: &mut Machine) {
    let is_example: Vec<bool> = machine.routers.iter().map(|router| machine.is_example(router)).collect();
    for (router, _) in machine.routers.iter_mut().zip(&is_example).filter(|(_, is_example)| **is_example) {
        router.entries.retain(|entry| entry.mounted().is_none_or(|child| is_example[child.0]));
    }
}

/// Returns the top-level applications, and the other routers that are never mounted.
fn tops(machine: &Machine, standing: &[RouterId]) -> (Vec<RouterId>, Vec<RouterId>) {
    let children = |router: RouterId| {
        machine.standing_entries(router).filter_map(Entry::mounted).filter(move |child| *child != router)
    };
    let (all, others): (Vec<RouterId>, Vec<RouterId>) =
        standing.iter().partition(|router| machine.routers[router.0].is_application);
    let inner = machine.below(&machine.below(&all).into_iter().flat_map(children).collect::<Vec<_>>());
    let mut applications: Vec<RouterId> = all.iter().copied().filter(|router| !inner.contains(router)).collect();
    // When applications mount each other in a cycle, none is top-level, so the first one is taken.
    let mut reached = machine.below(&applications);
    for router in all {
        if !reached.contains(&router) {
            reached.extend(machine.below(&[router]));
            applications.push(router);
        }
    }
    let mounted: BTreeSet<RouterId> = standing.iter().copied().flat_map(children).collect();
    (applications, others.into_iter().filter(|router| !mounted.contains(router)).collect())
}

/// Removes duplicates, which appear when a factory is called twice. Keeps the router with the most routes, or the first
/// on a tie.
fn distinct(machine: &Machine, routers: Vec<RouterId>) -> Vec<RouterId> {
    let mut routers: Vec<_> = routers.into_iter().map(|router| (router, machine.route_sites(&[router]))).collect();
    routers.sort_by_key(|(router, sites)| (Reverse(sites.len()), *router));
    let mut kept: Vec<(RouterId, BTreeSet<Position>)> = Vec::new();
    for (router, sites) in routers {
        let made = &machine.routers[router.0];
        let is_twin = |other: RouterId| !made.is_application || machine.routers[other.0].site == made.site;
        if !kept.iter().any(|(other, known)| is_twin(*other) && sites.is_subset(known)) {
            kept.push((router, sites));
        }
    }
    kept.sort_by_key(|(router, _)| machine.routers[router.0].site.position);
    kept.into_iter().map(|(router, _)| router).collect()
}

pub(super) fn read(machine: &mut Machine) -> Found {
    let (mut found, mut doubts) = (Found::default(), Doubts::default());
    let all = (0..machine.routers.len()).map(RouterId);
    let standing: Vec<RouterId> =
        all.filter(|router| machine.speculation.is_kept(machine.routers[router.0].run)).collect();
    let entries = standing.iter().flat_map(|&router| machine.standing_entries(router));
    found.registrations = entries.filter(|entry| entry.site.line > 0).map(|entry| entry.site.position).collect();

    unhook_examples(machine);
    let (applications, mut strays) = tops(machine, &standing);
    let applications = distinct(machine, applications);
    let served = machine.route_sites(&applications);
    strays.retain(|&stray| !machine.route_sites(&[stray]).is_subset(&served));
    let (strays, mut homeless) = (distinct(machine, strays), Vec::new());
    for &stray in &strays {
        let has_paths = machine.standing_entries(stray).any(|entry| !entry.path.is_unknown());
        if has_paths
            && machine.routers[stray.0].forwarded_prefix.is_none()
            && (!applications.is_empty() || strays.len() > 1)
        {
            doubts.note(Doubt::UnmountedRouter, machine.location(machine.routers[stray.0].site));
        }
        match machine.nearest(&applications, stray) {
            Some(application) => machine.adopt(application, stray),
            None => homeless.push(stray),
        }
    }

    let mut groups: Vec<Vec<RouterId>> =
        applications.into_iter().map(|application| vec![application]).chain([homeless]).collect();
    // An application may appear to have no routes only because they could not be resolved. Collect its problems before
    // dropping it.
    for roots in groups.iter().filter(|roots| machine.route_sites(roots).is_empty()) {
        Table::read(machine, roots, &mut doubts);
    }
    groups.retain(|roots| !machine.route_sites(roots).is_empty());
    let places: Vec<Position> = groups.iter().map(|roots| machine.routers[roots[0].0].site.position).collect();
    for (roots, &place) in groups.iter().zip(&places) {
        let name = name(machine, place, &places, &found.applications);
        found.applications.push(Application { name, routes: Table::read(machine, roots, &mut doubts) });
    }
    found.applications.retain(|application| !application.routes.is_empty());
    machine.cut_short.iter().for_each(|&file| doubts.note_blind_spot(Doubt::CutShort, machine.path(file), ""));
    found.blind_spots = doubts.blind_spots();
    found.gaps = doubts.into_gaps();
    found
}

fn name(machine: &Machine, made: Position, all: &[Position], earlier: &[Application]) -> String {
    let path = machine.path(made.file);
    let is_alone = all.iter().filter(|other| other.file == made.file).count() == 1;
    let Some(facts) = machine.project.facts(made.file).filter(|_| !is_alone) else { return path.to_string() };
    let name = format!("{path}:{}", facts.qualified_name(facts.symbol_at_byte(made.byte)));
    let name = name.trim_end_matches(':').to_owned();
    match earlier.iter().filter(|other| other.name.split('#').next() == Some(&name)).count() {
        0 => name,
        namesakes => format!("{name}#{}", namesakes + 1),
    }
}

//! Decides which routers are applications, and to which of them the routers belong that nothing was seen to mount.

use std::collections::{BTreeMap, BTreeSet};

use super::machine::{Machine, Provenance};
use super::routers::{Action, Entry, Piece};
use super::table::Table;
use super::value::{RunId, Site};
use super::{Position, RouterId};
use crate::engine::model::{Gap, Location};

#[derive(Debug, Default)]
pub struct Found {
    /// Those that have routes.
    pub applications: Vec<Application>,
    pub registrations: BTreeSet<Position>,
    pub gaps: BTreeSet<Gap>,
}

#[derive(Debug)]
pub struct Application {
    /// The file that makes it, and the definition there if the file makes several.
    pub name: String,
    /// Sorted by path and method.
    pub routes: Vec<Served>,
}

#[derive(Clone, Debug)]
pub struct Served {
    pub method: String,
    pub path: String,
    pub site: Location,
    /// A class comes before its method.
    pub handlers: Vec<Position>,
    /// With the handlers among them.
    pub guards: BTreeSet<Position>,
    /// One digest for each way in which the route is registered.
    pub wiring: BTreeSet<u64>,
}

impl Found {
    pub(super) fn failed(error: &std::io::Error) -> Self {
        let gap = Gap::new("routes-cut-short", format!("No thread could be started to look for endpoints: {error}."));
        Self { gaps: BTreeSet::from([gap]), ..Self::default() }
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

    fn standing_entries(&self, router: RouterId) -> impl Iterator<Item = &Entry> {
        self.routers[router.0].entries.iter().filter(|entry| self.speculation.stands(entry.run))
    }

    /// The routers, and all that is mounted below them.
    fn below(&self, routers: &[RouterId]) -> BTreeSet<RouterId> {
        let (mut found, mut pending) = (BTreeSet::new(), routers.to_vec());
        while let Some(router) = pending.pop() {
            if found.insert(router) {
                pending.extend(self.standing_entries(router).filter_map(Entry::mounted));
            }
        }
        found
    }

    fn has_routes(&self, router: RouterId) -> bool {
        let is_route = |entry: &Entry| matches!(entry.action, Action::Route { .. });
        self.below(&[router]).into_iter().any(|router| self.standing_entries(router).any(is_route))
    }

    /// Where the routes of a router are written.
    fn route_sites(&self, routers: &[RouterId]) -> BTreeSet<Position> {
        let entries = self.below(routers).into_iter().flat_map(|router| self.standing_entries(router));
        entries.filter(|entry| matches!(entry.action, Action::Route { .. })).map(|entry| entry.site.position).collect()
    }

    fn nearest(&self, applications: &[RouterId], stray: RouterId) -> Option<RouterId> {
        let folders = |router: RouterId| self.path(self.routers[router.0].site.position.file).as_str().split('/');
        let closeness = |application: &&RouterId| {
            let shared = folders(**application).zip(folders(stray)).take_while(|(a, b)| a == b).count();
            (shared, self.routers[application.0].entries.len())
        };
        let is_akin = |application: &&RouterId| {
            self.routers[application.0].framework.packages() == self.routers[stray.0].framework.packages()
        };
        applications.iter().rev().filter(is_akin).max_by_key(closeness).copied()
    }

    /// Mounts a stray router where the application mounts something unknown, or else at its root.
    fn adopt(&mut self, application: RouterId, stray: RouterId) {
        let is_lost = |entry: &&Entry| matches!(entry.action, Action::Mount { router: None, .. });
        let below = self.below(&[application]).into_iter();
        let lost: Vec<_> =
            below.flat_map(|at| self.standing_entries(at).filter(is_lost).map(move |entry| (at, entry))).collect();
        let (parent, path, guards) = match lost.as_slice() {
            [(parent, entry), rest @ ..] if rest.iter().all(|(_, other)| other.site == entry.site) => {
                (*parent, entry.path.clone(), entry.guards.clone())
            }
            _ => (application, Piece::default(), Provenance::default()),
        };
        let (action, site) =
            (Action::Mount { router: Some(stray), replaces_prefix: false }, self.routers[stray.0].site);
        self.routers[parent.0].entries.push(Entry { action, path, guards, site, run: RunId(0) });
    }
}

impl Entry {
    fn mounted(&self) -> Option<RouterId> {
        if let Action::Mount { router, .. } = self.action { router } else { None }
    }
}

pub(super) fn read(machine: &mut Machine) -> Found {
    let mut found = Found::default();
    let all = (0..machine.routers.len()).map(RouterId);
    let standing: Vec<RouterId> =
        all.filter(|router| machine.speculation.stands(machine.routers[router.0].run)).collect();
    let entries = || standing.iter().flat_map(|&router| machine.standing_entries(router));
    found.registrations = entries().filter(|entry| entry.site.line > 0).map(|entry| entry.site.position).collect();
    let others = |&router: &RouterId| {
        machine.standing_entries(router).filter_map(Entry::mounted).filter(move |it| *it != router)
    };
    let mounted: BTreeSet<RouterId> = standing.iter().flat_map(others).collect();
    let (mut applications, strays): (Vec<RouterId>, Vec<RouterId>) = standing
        .iter()
        .filter(|router| !mounted.contains(router))
        .partition(|router| machine.routers[router.0].is_application);
    // Applications that mount each other have no top.
    let mut reached = machine.below(&[applications.as_slice(), &strays].concat());
    for &router in standing.iter().filter(|router| machine.routers[router.0].is_application) {
        if !reached.contains(&router) {
            reached.extend(machine.below(&[router]));
            applications.push(router);
        }
    }

    let mut groups: BTreeMap<Position, Vec<RouterId>> = BTreeMap::new();
    for &application in &applications {
        groups.entry(machine.routers[application.0].site.position).or_default().push(application);
    }
    let (served, mut homeless) = (machine.route_sites(&applications), Vec::new());
    for stray in strays {
        // A factory may have been called once more, for a router that is never used.
        if machine.route_sites(&[stray]).is_subset(&served) {
            continue;
        }
        let place = machine.location(machine.routers[stray.0].site);
        let message = format!("Nothing was seen to mount the router at `{place}`, so its paths may lack a prefix.");
        found.gaps.insert(Gap::new("unmounted-router", message));
        match machine.nearest(&applications, stray) {
            Some(application) => machine.adopt(application, stray),
            None => homeless.push(stray),
        }
    }
    groups.retain(|_, roots| roots.iter().any(|&root| machine.has_routes(root)));
    if let Some(position) = homeless.iter().map(|router| machine.routers[router.0].site.position).min() {
        groups.entry(position).or_default().extend(homeless);
    }

    for (position, roots) in &groups {
        let name = name(machine, *position, &groups, &found.applications);
        found.applications.push(Application { name, routes: Table::read(machine, roots, &mut found.gaps) });
    }
    found.applications.retain(|application| !application.routes.is_empty());
    found.gaps.extend(machine.cut_short.iter().map(|&file| {
        let message = format!(
            "`{}` is too large or too deeply nested to follow in full, so routes may be missing.",
            machine.path(file)
        );
        Gap::new("routes-cut-short", message)
    }));
    found
}

fn name(machine: &Machine, made: Position, all: &BTreeMap<Position, Vec<RouterId>>, earlier: &[Application]) -> String {
    let path = machine.path(made.file);
    let is_alone = all.keys().all(|other| other.file != made.file || *other == made);
    let Some(facts) = machine.project.facts(made.file).filter(|_| !is_alone) else { return path.to_string() };
    let name = format!("{path}:{}", facts.qualified_name(facts.symbol_at_byte(made.byte)));
    match earlier.iter().filter(|other| other.name.split('#').next() == Some(&name)).count() {
        0 => name,
        namesakes => format!("{name}#{}", namesakes + 1),
    }
}

//! A framework-independent model of routers, and of the routes, mounts and middleware registered with them.

use super::machine::{Machine, Provenance};
use super::program::Word;
use super::value::{Call, Kind, ObjectId, Role, RunId, Site, UNKNOWN_PART, Value};
use super::{Framework, Position};

/// The method of a route that accepts every HTTP method.
pub const ANY: &str = "ANY";
/// The method of a placeholder for the routes that a class gets from code that the build generates. Its path is their
/// prefix, and its handler is the class.
pub const GENERATED: &str = "#GENERATED";
/// The HTTP methods that frameworks name their functions after, as in `app.get`.
pub const VERBS: [&str; 8] = ["get", "post", "put", "patch", "delete", "head", "options", "trace"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RouterId(pub(super) usize);

pub struct Router {
    pub(super) framework: &'static dyn Framework,
    /// The kind of router within its framework, such as `blueprint`.
    pub kind: &'static str,
    /// It serves requests itself, unless something mounts it.
    pub is_application: bool,
    /// Whether the router is never mounted, and no unresolved mount could refer to it.
    pub(super) is_unmounted: bool,
    pub prefix: PathPart,
    /// The alternative prefixes of its routes' names, such as `shop:`. Empty if the names have none.
    pub name_prefixes: Vec<String>,
    /// The path under which some code forwards requests to it without mounting it.
    pub forwarded_prefix: Option<PathPart>,
    pub site: Site,
    pub(super) run: RunId,
    pub(super) object: ObjectId,
    pub(super) entries: Vec<Entry>,
}

/// A part of a path, in its framework's own syntax.
#[derive(Clone, Debug, Default)]
pub struct PathPart {
    pub text: String,
    /// Whether the path is only a default, which a setting may override.
    pub guessed: bool,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub action: Action,
    pub path: PathPart,
    pub guards: Provenance,
    pub site: Site,
    pub run: RunId,
    /// It is registered in a branch that does not run with the default settings.
    pub is_unlikely: bool,
}

#[derive(Clone)]
pub(super) enum Action {
    Route {
        method: String,
        handlers: Vec<Position>,
        is_declared: bool,
        name: Option<String>,
    },
    /// The router's own code decides which routes exist under the entry's path.
    CustomRoutes,
    /// The router is passed to code that is chosen at run time, which may add any routes to it.
    Reflection,
    /// `router` is `None` if the mounted value could not be resolved.
    Mount {
        router: Option<RouterId>,
        replaces_prefix: bool,
    },
    Guard(Reach),
}

/// Which routes a middleware applies to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// All routes of its router.
    Router,
    /// The routes added to its router after it.
    Later,
    /// The routes added to its router before it.
    Earlier,
    /// Every later route under the same path, including those of other routers.
    Onwards,
    /// All routes of the application.
    Application,
    /// The routes of its router that have a certain parameter. The entry's path holds the parameter's name.
    Parameter,
}

/// A route to be added.
pub struct Route<'a> {
    pub method: &'a str,
    pub path: PathPart,
    /// A function, or a class and its method. They may be wrapped.
    pub handlers: &'a [Value],
    pub guards: &'a [Value],
    pub site: Site,
}

impl PathPart {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), guessed: false }
    }

    pub fn map(&self, change: impl FnOnce(&str) -> String) -> Self {
        Self { text: change(&self.text), guessed: self.guessed }
    }

    pub fn is_unknown(&self) -> bool {
        !self.text.is_empty() && self.text.chars().all(|character| character == UNKNOWN_PART)
    }
}

impl Machine<'_> {
    pub fn new_router(&mut self, framework: &'static dyn Framework, kind: &'static str, site: Site) -> RouterId {
        let (object, id) = (self.allocate(Role::Record), RouterId(self.routers.len()));
        self.objects[object.0].router = Some(id);
        self.effects += 1;
        let (prefix, run, entries) = (PathPart::default(), self.speculation.current, Vec::new());
        self.routers.push(Router {
            framework,
            kind,
            is_application: false,
            is_unmounted: false,
            prefix,
            name_prefixes: Vec::new(),
            forwarded_prefix: None,
            site,
            run,
            object,
            entries,
        });
        id
    }

    /// Creates a router and mounts it on `parent` at once, as for a route group.
    pub fn new_branch(
        &mut self,
        parent: RouterId,
        kind: &'static str,
        prefix: PathPart,
        guards: &[Value],
        site: Site,
    ) -> RouterId {
        let branch = self.new_router(self.routers[parent.0].framework, kind, site);
        self.mount(parent, prefix, Some(branch), guards, site);
        branch
    }

    /// Returns the folder's single router of this kind, creating it if needed. This models a library's global router.
    pub fn shared_router(&mut self, framework: &'static dyn Framework, kind: &'static str, site: Site) -> RouterId {
        let folder = |site: Site| self.path(site.position.file).folder();
        let known = self.routers.iter().position(|router| router.kind == kind && folder(router.site) == folder(site));
        known.map(RouterId).unwrap_or_else(|| {
            let router = self.new_router(framework, kind, site);
            self.routers[router.0].run = RunId(0);
            router
        })
    }

    /// Creates a router with a copy of another router's current entries.
    pub fn copy_router(&mut self, original: RouterId, site: Site) -> RouterId {
        let Router { framework, kind, .. } = self.routers[original.0];
        let copy = self.new_router(framework, kind, site);
        if self.spend(self.routers[original.0].entries.len()) {
            self.routers[copy.0].entries = self.routers[original.0].entries.clone();
        }
        copy
    }

    pub fn router_mut(&mut self, router: RouterId) -> &mut Router {
        &mut self.routers[router.0]
    }

    /// The routers of one kind that were made so far.
    pub fn routers_of(&self, kind: &str) -> Vec<RouterId> {
        let is_wanted = |router: &Router| router.kind == kind && self.speculation.is_kept(router.run);
        (0..self.routers.len()).filter(|&at| is_wanted(&self.routers[at])).map(RouterId).collect()
    }

    pub fn router_value(&self, router: RouterId) -> Value {
        self.routers[router.0].object.into()
    }

    /// Sets a member on a router's object.
    pub fn set_router_member(&mut self, router: RouterId, name: &str, value: Value) {
        self.set_member(&self.router_value(router), &name.into(), value);
    }

    /// Converts a value to a part of a path. A missing value gives an empty path.
    pub fn path_part(&mut self, value: Option<Value>) -> PathPart {
        let value = value.map_or(Kind::Null.into(), |value| self.force(&value));
        match value.kind {
            Kind::Text(text) => PathPart { text: text.to_string(), guessed: value.guessed },
            Kind::Null | Kind::Bool(false) => PathPart::default(),
            _ => PathPart::new(UNKNOWN_PART),
        }
    }

    /// The HTTP methods that a value lists, as strings or as constants such as `http.MethodGet`.
    pub fn http_methods(&mut self, value: &Value) -> Vec<String> {
        let items = self.items(value);
        let name = |item: &Value| {
            let constant = self.term(item).map(|term| term.last().trim_start_matches("Method").to_lowercase());
            let known = constant.filter(|name| VERBS.contains(&name.as_str()));
            self.text(item).map(|text| text.to_string()).or(known).map_or(ANY.to_owned(), |name| name.to_uppercase())
        };
        items.iter().map(name).collect()
    }

    pub fn add_route(&mut self, router: RouterId, route: Route) {
        let found: Vec<Value> = route.handlers.iter().filter_map(|handler| self.unwrapped(handler)).collect();
        let found = found.iter().filter_map(|handler| self.function(handler).or(handler.object())).collect::<Vec<_>>();
        let mut handlers: Vec<Position> = found.into_iter().map(|handler| self.position(handler)).collect();
        self.speculation.handlers.extend(&handlers);
        let guards = self.provenance(&[route.handlers, route.guards].concat());
        if handlers.is_empty() {
            handlers.push(route.site.position);
        }
        let action =
            Action::Route { method: route.method.to_uppercase(), handlers, is_declared: self.is_finishing, name: None };
        self.register(router, action, route.path, guards, route.site);
    }

    /// Removes a router's own routes, for a builder whose later calls change them.
    pub fn remove_routes(&mut self, router: RouterId) {
        self.routers[router.0].entries.retain(|entry| !matches!(entry.action, Action::Route { .. }));
    }

    /// Runs `add`, and gives `name` to the routes that it adds to the router. Code can use that name to build their
    /// URLs.
    pub fn add_named(&mut self, router: RouterId, name: Option<&str>, add: impl FnOnce(&mut Self)) {
        let first = self.routers[router.0].entries.len();
        add(self);
        for entry in self.routers[router.0].entries.iter_mut().skip(first) {
            if let Action::Route { name: slot, .. } = &mut entry.action {
                *slot = name.map(str::to_owned);
            }
        }
    }

    /// The name that a registration gives to its route, or else the name of the handler.
    pub fn route_name(&mut self, given: Option<Value>, handler: &Value) -> Option<Word> {
        let name = match given {
            Some(given) => given,
            None => {
                let handler = self.unwrapped(handler)?;
                self.option(&handler, "__name__")?
            }
        };
        self.text(&name)
    }

    /// Mounts `child` on `router` under `prefix`. `child` is `None` if the mounted value should be a router but could
    /// not be resolved.
    pub fn mount(&mut self, router: RouterId, prefix: PathPart, child: Option<RouterId>, guards: &[Value], site: Site) {
        let guards = self.provenance(guards);
        self.register(router, Action::Mount { router: child, replaces_prefix: false }, prefix, guards, site);
    }

    /// Notes that the routes under a prefix may differ from those that were added.
    pub fn note_custom_routes(&mut self, router: RouterId, prefix: PathPart, site: Site) {
        self.register(router, Action::CustomRoutes, prefix, Provenance::default(), site);
    }

    /// Notes that code which is chosen at run time may add routes to the router.
    pub(super) fn note_reflection(&mut self, router: RouterId, site: Site) {
        self.register(router, Action::Reflection, PathPart::default(), Provenance::default(), site);
    }

    /// Whether a value comes from a third-party package. The routers of such a package contain none of this
    /// repository's code.
    pub fn is_foreign(&mut self, value: &Value) -> bool {
        self.term(value).is_some_and(|term| {
            let is_dotted =
                term.name.starts_with(|first: char| first.is_alphabetic() || first == '@') && term.name.contains('.');
            is_dotted && !term.name.contains("import")
        })
    }

    /// Mounts a router under a prefix that replaces the router's own.
    pub fn mount_instead(&mut self, router: RouterId, prefix: PathPart, child: Option<RouterId>, site: Site) {
        self.register(
            router,
            Action::Mount { router: child, replaces_prefix: true },
            prefix,
            Provenance::default(),
            site,
        );
    }

    pub fn guard(&mut self, router: RouterId, reach: Reach, prefix: PathPart, guards: &[Value], site: Site) {
        if !guards.is_empty() {
            let guards = self.provenance(guards);
            self.register(router, Action::Guard(reach), prefix, guards, site);
        }
    }

    /// Registers all of a call's arguments as middleware, for every path.
    pub fn guard_with(&mut self, router: RouterId, reach: Reach, call: &Call) {
        self.guard(router, reach, PathPart::default(), &call.values().cloned().collect::<Vec<_>>(), call.site);
    }

    fn register(&mut self, router: RouterId, action: Action, path: PathPart, guards: Provenance, site: Site) {
        self.effects += 1;
        if self.spend(1 + guards.definitions.len() / 8) {
            let (run, is_unlikely) = (self.speculation.current, self.is_unlikely());
            self.routers[router.0].entries.push(Entry { action, path, guards, site, run, is_unlikely });
        }
    }
}

//! Finds the routes of Express applications.

use crate::engine::routes::routers::{ANY, PathPart, Reach, Route, VERBS};
use crate::engine::routes::value::{Kind, last_name};
use crate::engine::routes::{Call, Framework, Machine, RouterId, Site, Value, paths};

pub(super) struct Express;

const ROUTER: &str = "router";
/// The kind of router that `router.route(path)` returns. It stores its parent router and paths as members.
const ROUTE: &str = "route";
/// Express recognises error handlers by their number of parameters.
const ERROR_HANDLER_PARAMETERS: usize = 4;

impl Framework for Express {
    fn packages(&self) -> &'static [&'static str] {
        &["express", "express-promise-router", "express-async-router", "express-serve-static-core"]
    }

    fn keywords(&self) -> &'static [&'static str] {
        &["Router", "IRouter", "AsyncRouter", "Express", "Application"]
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, machine: &mut Machine, name: &str, call: &Call) -> Option<Value> {
        let router = match name {
            "express" | "express.Router" | "express-promise-router" | "express-async-router.AsyncRouter" => {
                new_router(machine, call.site)
            }
            // These return the router that they are given.
            "@awaitjs/express.addAsync" | "@awaitjs/express.decorateApp" | "express-asyncify" => {
                machine.router(&call.at(0))?
            }
            // If `use` is called with a router on an unknown object, treat that object as a router too.
            _ if name.ends_with(".use")
                && call.positional.len() > 1
                && machine.router(call.positional.last()?).is_some() =>
            {
                let parent = new_router(machine, call.site);
                mount(machine, parent, call);
                parent
            }
            _ => return None,
        };
        machine.router_mut(router).is_application |= name == "express";
        Some(machine.router_value(router))
    }

    fn declared(&self, machine: &mut Machine, name: &str, site: Site) -> Option<RouterId> {
        let is_router = matches!(last_name(name), "Express" | "Application" | "Router" | "IRouter");
        (is_router && self.packages().contains(&name.split('.').next()?)).then(|| new_router(machine, site))
    }

    fn method(&self, machine: &mut Machine, router: RouterId, name: &str, call: &Call) -> Option<Value> {
        let this = machine.router_value(router);
        let method = match name.trim_end_matches("Async") {
            "all" => Some(ANY),
            "del" => Some("delete"),
            verb => VERBS.contains(&verb).then_some(verb),
        };
        match (name, method) {
            (_, Some(method)) if machine.router_mut(router).kind == ROUTE => {
                let (parent, paths) = (machine.option(&this, "#router")?, machine.option(&this, "#paths")?);
                let parent = machine.router(&parent)?;
                // On a route, `all` adds middleware for the methods that follow it.
                let mut shared = machine.option(&this, "#shared").map_or(Vec::new(), |shared| machine.items(&shared));
                shared.extend(call.positional.iter().cloned());
                add(machine, parent, method, &paths, &shared, call.site);
                if method == ANY {
                    let shared = machine.new_list(shared);
                    machine.set_router_member(router, "#shared", shared);
                }
            }
            ("get", _) if call.positional.len() == 1 && call.named.is_empty() => {
                let (settings, key) = (machine.option(&this, "settings")?, machine.text(&call.at(0))?);
                return machine.option(&settings, &key);
            }
            (_, Some(method)) => add(machine, router, method, &call.at(0), call.after(1), call.site),
            ("set", _) => {
                let (settings, key) = (machine.option(&this, "settings"), machine.text(&call.at(0)));
                settings
                    .zip(key)
                    .into_iter()
                    .for_each(|(settings, key)| machine.set_member(&settings, &key, call.at(1)));
            }
            ("route", _) => {
                let route = machine.new_router(&Self, ROUTE, call.site);
                machine.set_router_member(route, "#router", this);
                machine.set_router_member(route, "#paths", call.at(0));
                return Some(machine.router_value(route));
            }
            ("use" | "useAsync", _) => mount(machine, router, call),
            ("param", _) => {
                for parameter in path_parts(machine, &call.at(0)) {
                    machine.guard(router, Reach::Parameter, parameter, call.after(1), call.site);
                }
            }
            ("enable" | "disable" | "engine", _) => {}
            _ => return None,
        }
        Some(this)
    }

    fn spell(&self, path: &str) -> String {
        path.strip_prefix(PATTERN_MARK).map_or_else(|| paths::from_colons(path), paths::from_pattern)
    }

    fn join(&self, prefix: &str, path: &str) -> String {
        paths::join_without_root(prefix, path)
    }
}

/// The prefix that marks a path as a regular expression.
const PATTERN_MARK: char = '^';

fn new_router(machine: &mut Machine, site: Site) -> RouterId {
    let router = machine.new_router(&Express, ROUTER, site);
    for name in ["locals", "settings"] {
        let members = machine.new_settings(Vec::new());
        machine.set_router_member(router, name, members);
    }
    router
}

fn path_parts(machine: &mut Machine, paths: &Value) -> Vec<PathPart> {
    let paths = machine.flattened(std::slice::from_ref(paths));
    let path_part = |path: Value| match machine.pattern(&path) {
        Some(pattern) => PathPart::new(format!("{PATTERN_MARK}{pattern}")),
        None => machine.path_part(Some(if path.is_null() { Value::UNKNOWN } else { path })),
    };
    paths.into_iter().map(path_part).collect()
}

fn add(machine: &mut Machine, router: RouterId, method: &str, paths: &Value, callbacks: &[Value], site: Site) {
    let handlers = Vec::from_iter(machine.flattened(callbacks).pop());
    for path in path_parts(machine, paths) {
        let under = path.text.strip_suffix('*').filter(|_| method == ANY).map(PathPart::new);
        machine.add_route(router, Route { method, path, handlers: &handlers, guards: callbacks, site });
        if let Some(under) = under {
            machine.guard(router, Reach::Onwards, under, callbacks, site);
        }
    }
}

fn mount(machine: &mut Machine, router: RouterId, call: &Call) {
    let first = machine.flattened(&[call.at(0)]).into_iter().next().unwrap_or_default();
    let is_path = match first.kind {
        Kind::Text(_) => true,
        // An unknown first argument is a path if it looks like a setting, and middleware if it is the result of a call.
        Kind::Term(_) | Kind::Unknown | Kind::Null => {
            let is_made = machine.term(&first).is_some_and(|term| term.call.is_some() && term.last() != "get");
            machine.pattern(&first).is_some() || (call.positional.len() > 1 && !is_made)
        }
        _ => false,
    };
    let prefixes = if is_path { path_parts(machine, &call.at(0)) } else { vec![PathPart::default()] };
    let layers = call.after(usize::from(is_path));
    let flat = machine.flattened(layers);
    for prefix in prefixes {
        for layer in &flat {
            let child = machine.wrapped_router(layer).filter(|child| *child != router);
            let is_router = machine.router(layer).is_some();
            if !is_router {
                let handles_errors = machine.parameter_names(layer).len() == ERROR_HANDLER_PARAMETERS;
                let reach = if handles_errors { Reach::Earlier } else { Reach::Onwards };
                machine.guard(router, reach, prefix.clone(), std::slice::from_ref(layer), call.site);
            }
            // Middleware often receives the application as an argument. That does not mount the application.
            if child.is_some_and(|child| {
                is_router || (machine.term(layer).is_some() && !machine.router_mut(child).is_application)
            }) {
                machine.mount(router, prefix.clone(), child, &[], call.site);
            }
        }
    }
}

//! Finds the routes of the chi router.

use super::{name_in, net_http};
use crate::engine::routes::routers::{ANY, PathPart, Reach, Route, VERBS};
use crate::engine::routes::value::Kind;
use crate::engine::routes::{Call, Framework, Machine, RouterId, Site, Value, paths};

pub(super) struct Chi;

const PACKAGE: &str = "github.com/go-chi/chi";

impl Framework for Chi {
    fn packages(&self) -> &'static [&'static str] {
        &[PACKAGE]
    }

    fn keywords(&self) -> &'static [&'static str] {
        &["NewRouter", "NewMux", "Router", "Mux"]
    }

    fn call(&self, machine: &mut Machine, name: &str, call: &Call) -> Option<Value> {
        let router = matches!(name_in(PACKAGE, name)?, "NewRouter" | "NewMux")
            .then(|| machine.new_router(&Self, "mux", call.site))?;
        Some(machine.router_value(router))
    }

    fn declared(&self, machine: &mut Machine, name: &str, site: Site) -> Option<RouterId> {
        matches!(name_in(PACKAGE, name)?, "Router" | "Mux").then(|| machine.new_router(&Self, "mux", site))
    }

    fn method(&self, machine: &mut Machine, router: RouterId, name: &str, call: &Call) -> Option<Value> {
        match name {
            _ if VERBS.contains(&name.to_lowercase().as_str()) => add(machine, router, &Value::text(name), 0, call),
            "Method" | "MethodFunc" => add(machine, router, &call.at(0), 1, call),
            "Handle" | "HandleFunc" => net_http::handle(machine, router, call),
            "Use" => machine.guard_with(router, Reach::Router, call),
            "Mount" => mount(machine, router, call),
            "With" | "Group" | "Route" => {
                let prefix = if name == "Route" { machine.path_part(Some(call.at(0))) } else { PathPart::default() };
                let guards = if name == "With" { call.after(0) } else { &[] };
                let branch = machine.new_branch(router, "mux", prefix, guards, call.site);
                let branch = machine.router_value(branch);
                if let Some(fill) = call.positional.last().filter(|_| name != "With") {
                    machine.call_with(fill, vec![branch.clone()], call);
                }
                return Some(branch);
            }
            _ => return None,
        }
        Some(Value::UNKNOWN)
    }

    fn join(&self, prefix: &str, path: &str) -> String {
        paths::join_without_root(prefix, path)
    }
}

/// Adds a route for each method. `first` is the index of the path among the arguments.
fn add(machine: &mut Machine, router: RouterId, methods: &Value, first: usize, call: &Call) {
    let (path, handlers) = (machine.path_part(Some(call.at(first))), net_http::handlers(machine, call.at(first + 1)));
    for method in &machine.http_methods(methods) {
        machine
            .add_route(router, Route { method, path: path.clone(), handlers: &handlers, guards: &[], site: call.site });
    }
}

fn mount(machine: &mut Machine, router: RouterId, call: &Call) {
    let (prefix, handler) = (machine.path_part(Some(call.at(0))), call.at(1));
    match machine.wrapped_router(&handler).filter(|child| *child != router) {
        Some(child) => machine.mount(router, prefix, Some(child), &[handler], call.site),
        None if machine.force(&handler).kind == Kind::Unknown => machine.mount(router, prefix, None, &[], call.site),
        None => {
            let (path, handlers) =
                (prefix.map(|prefix| paths::join(prefix, "*")), net_http::handlers(machine, handler));
            machine.add_route(router, Route { method: ANY, path, handlers: &handlers, guards: &[], site: call.site });
        }
    }
}

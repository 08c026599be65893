//! Finds the routes of gorilla/mux.
//!
//! A route is built by a chain of calls in any order, so it is modelled as a router of its own, which each call updates.

use super::{name_in, net_http};
use crate::engine::routes::routers::{ANY, PathPart, Reach, Route};
use crate::engine::routes::{Call, Framework, Machine, RouterId, Site, Value, paths};

pub(super) struct Gorilla;

const PACKAGE: &str = "github.com/gorilla/mux";
const ROUTER: &str = "gorilla router";
const ROUTE: &str = "gorilla route";
/// The member that holds the outermost router.
const ROOT: &str = "#root";
const METHODS: &str = "#methods";
const HANDLER: &str = "#handler";
/// The member that holds what follows a route's path: a wildcard for a prefix, and otherwise nothing.
const TAIL: &str = "#tail";

impl Framework for Gorilla {
    fn packages(&self) -> &'static [&'static str] {
        &[PACKAGE]
    }

    fn keywords(&self) -> &'static [&'static str] {
        &["NewRouter", "Router"]
    }

    fn call(&self, machine: &mut Machine, name: &str, call: &Call) -> Option<Value> {
        match name_in(PACKAGE, name)? {
            "NewRouter" | "Router" => {
                let router = machine.new_router(&Self, ROUTER, call.site);
                Some(machine.router_value(router))
            }
            "MiddlewareFunc" => Some(call.at(0)),
            _ => None,
        }
    }

    fn declared(&self, machine: &mut Machine, name: &str, site: Site) -> Option<RouterId> {
        (name_in(PACKAGE, name)? == "Router").then(|| machine.new_router(&Self, ROUTER, site))
    }

    fn method(&self, machine: &mut Machine, router: RouterId, name: &str, call: &Call) -> Option<Value> {
        if machine.router_mut(router).kind == ROUTE {
            return build(machine, router, name, call);
        }
        match name {
            "Use" => machine.guard_with(router, Reach::Router, call),
            "StrictSlash" | "SkipClean" | "UseEncodedPath" | "OmitRouteFromContext" | "OmitRouterFromContext" => {}
            "NewRoute" | "Handle" | "HandleFunc" | "Path" | "PathPrefix" | "Methods" | "Host" | "Schemes"
            | "Headers" | "Queries" | "MatcherFunc" | "Name" | "BuildVarsFunc" => {
                let route = branch(machine, router, ROUTE, call.site);
                return build(machine, route, name, call);
            }
            _ => return None,
        }
        Some(machine.router_value(router))
    }
}

/// Creates a route under a router, or a subrouter under a route. The child inherits its parent's HTTP methods.
fn branch(machine: &mut Machine, parent: RouterId, kind: &'static str, site: Site) -> RouterId {
    let branch = machine.new_branch(parent, kind, PathPart::default(), &[], site);
    let parent = machine.router_value(parent);
    if let Some(methods) = machine.option(&parent, METHODS) {
        machine.set_router_member(branch, METHODS, methods);
    }
    let root = machine.option(&parent, ROOT).unwrap_or(parent);
    machine.set_router_member(branch, ROOT, root);
    branch
}

fn build(machine: &mut Machine, route: RouterId, name: &str, call: &Call) -> Option<Value> {
    if matches!(name, "Path" | "PathPrefix" | "Handle" | "HandleFunc") {
        let before = machine.router_mut(route).prefix.text.clone();
        machine.router_mut(route).prefix = machine.path_part(Some(call.at(0))).map(|path| paths::join(&before, path));
        machine.set_router_member(route, TAIL, Value::text(if name == "PathPrefix" { "*" } else { "" }));
    }
    match name {
        "Subrouter" => {
            let subrouter = branch(machine, route, ROUTER, call.site);
            return Some(machine.router_value(subrouter));
        }
        "Handle" | "HandleFunc" | "Handler" | "HandlerFunc" => {
            let handler = call.positional.last()?;
            // A router that is used as a handler matches the full request path, so mount it on the root router.
            let root = machine.option(&machine.router_value(route), ROOT).and_then(|root| machine.router(&root))?;
            if !net_http::delegate(machine, root, handler, call.site) {
                let held = machine.new_list(vec![handler.clone()]);
                machine.set_router_member(route, HANDLER, held);
            }
        }
        "Methods" => {
            let methods = machine.new_list(call.values().cloned().collect());
            machine.set_router_member(route, METHODS, methods);
        }
        _ => {}
    }
    update(machine, route, call.site);
    Some(machine.router_value(route))
}

fn update(machine: &mut Machine, route: RouterId, site: Site) {
    let this = machine.router_value(route);
    let Some(handler) = machine.option(&this, HANDLER).and_then(|held| machine.items(&held).pop()) else { return };
    let handlers = net_http::handlers(machine, handler);
    let methods = machine.option(&this, METHODS).map_or(vec![ANY.to_owned()], |listed| machine.http_methods(&listed));
    let tail = machine.option(&this, TAIL);
    let own = machine.router_mut(route).prefix.clone();
    // If a route's whole path is unknown, keep it unknown so that the route is omitted. Otherwise it would be listed at
    // its router's prefix.
    let path = if own.is_unknown() { own } else { machine.path_part(tail) };
    let site = Site { line: machine.router_mut(route).site.line, ..site };
    machine.remove_routes(route);
    for method in &methods {
        machine.add_route(route, Route { method, path: path.clone(), handlers: &handlers, guards: &[], site });
    }
}

//! Finds the routes of the Fiber framework, in versions 2 and 3.

use super::name_in;
use crate::engine::routes::routers::{ANY, PathPart, Reach, Route, VERBS};
use crate::engine::routes::value::Kind;
use crate::engine::routes::{Call, Framework, Machine, RouterId, Site, Value, paths};

pub(super) struct Fiber;

const PACKAGE: &str = "github.com/gofiber/fiber";
const GROUP: &str = "fiber group";
/// The kind of router that `RouteChain(path)` returns. Its methods take no path.
const CHAIN: &str = "fiber chain";

impl Framework for Fiber {
    fn packages(&self) -> &'static [&'static str] {
        &[PACKAGE]
    }

    fn keywords(&self) -> &'static [&'static str] {
        &["New", "App", "Router", "Group"]
    }

    fn call(&self, machine: &mut Machine, name: &str, call: &Call) -> Option<Value> {
        match name_in(PACKAGE, name)? {
            "New" => {
                let application = machine.new_router(&Self, GROUP, call.site);
                machine.router_mut(application).is_application = true;
                Some(machine.router_value(application))
            }
            "Handler" => Some(call.at(0)),
            _ => None,
        }
    }

    fn declared(&self, machine: &mut Machine, name: &str, site: Site) -> Option<RouterId> {
        matches!(name_in(PACKAGE, name)?, "App" | "Router" | "Group").then(|| machine.new_router(&Self, GROUP, site))
    }

    fn method(&self, machine: &mut Machine, router: RouterId, name: &str, call: &Call) -> Option<Value> {
        match name {
            "Group" | "Route" | "RouteChain" => return Some(group(machine, router, name, call)),
            "Use" => use_middleware(machine, router, call),
            "Mount" => {
                let prefix = machine.path_part(Some(call.at(0)));
                let child = machine.router(&call.at(1));
                machine.mount(router, prefix, child, &[], call.site);
            }
            "Static" => {
                let path = machine.path_part(Some(call.at(0))).map(|prefix| paths::join(prefix, "*"));
                machine.add_route(router, Route { method: "GET", path, handlers: &[], guards: &[], site: call.site });
            }
            "All" => add(machine, router, &[ANY.to_owned()], call.after(0), call.site),
            "Add" => {
                let methods = machine.http_methods(&call.at(0));
                add(machine, router, &methods, call.after(1), call.site);
            }
            "Name" => {}
            _ if VERBS.contains(&name.to_lowercase().as_str()) => {
                add(machine, router, &[name.to_owned()], call.after(0), call.site)
            }
            _ => return None,
        }
        Some(machine.router_value(router))
    }

    fn spell(&self, path: &str) -> String {
        paths::from_constrained_colons(&path.replace("/+", "/*"), '<', '>')
    }

    fn join(&self, prefix: &str, path: &str) -> String {
        paths::join_without_root(prefix, path)
    }
}

fn group(machine: &mut Machine, router: RouterId, name: &str, call: &Call) -> Value {
    let prefix = machine.path_part(Some(call.at(0)));
    if name == "Group" {
        // These handlers are middleware for the prefix, so they also run for the later routes of other groups.
        machine.guard(router, Reach::Onwards, prefix.clone(), call.after(1), call.site);
    }
    let fill = call.positional.get(1).filter(|_| name == "Route");
    let kind = if name == "Group" || fill.is_some() { GROUP } else { CHAIN };
    let group = machine.new_branch(router, kind, prefix, &[], call.site);
    let group = machine.router_value(group);
    if let Some(fill) = fill {
        machine.call_with(fill, vec![group.clone()], call);
    }
    group
}

fn add(machine: &mut Machine, router: RouterId, methods: &[String], arguments: &[Value], site: Site) {
    let (path, chain) = match arguments.split_first() {
        Some((path, chain)) if machine.router_mut(router).kind != CHAIN => {
            (machine.path_part(Some(path.clone())), chain)
        }
        _ => (PathPart::default(), arguments),
    };
    let handlers = Vec::from_iter(machine.flattened(chain).pop());
    for method in methods {
        machine.add_route(router, Route { method, path: path.clone(), handlers: &handlers, guards: chain, site });
    }
}

/// `Use` takes prefixes, middleware and, since version 3, an application to mount.
fn use_middleware(machine: &mut Machine, router: RouterId, call: &Call) {
    let arguments = machine.flattened(&call.positional);
    let (texts, layers): (Vec<Value>, Vec<Value>) =
        arguments.into_iter().partition(|argument| matches!(argument.kind, Kind::Text(_)));
    let mut prefixes: Vec<PathPart> = texts.into_iter().map(|text| machine.path_part(Some(text))).collect();
    if prefixes.is_empty() {
        prefixes.push(PathPart::default());
    }
    for prefix in &prefixes {
        for layer in &layers {
            match machine.router(layer) {
                Some(child) => machine.mount(router, prefix.clone(), Some(child), &[], call.site),
                None => machine.guard(router, Reach::Onwards, prefix.clone(), std::slice::from_ref(layer), call.site),
            }
        }
    }
}

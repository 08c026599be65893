//! Finds the routes of Hono applications, including those of @hono/zod-openapi.

use super::layers::{add, http_method, is_path, path_parts};
use crate::engine::routes::routers::{ANY, PathPart, Reach, Route};
use crate::engine::routes::value::last_name;
use crate::engine::routes::{Call, Framework, Machine, RouterId, Site, Value, paths};

pub(super) struct Hono;

const ROUTER: &str = "hono";
/// The member that holds the latest path. A method that is given no path uses it.
const LATEST_PATH: &str = "#path";

fn is_from_hono(name: &str) -> bool {
    ["hono.", "hono/", "@hono/"].iter().any(|start| name.starts_with(start))
}

impl Framework for Hono {
    fn packages(&self) -> &'static [&'static str] {
        &["hono", "@hono/zod-openapi", "@hono/node-server"]
    }

    fn keywords(&self) -> &'static [&'static str] {
        &["Hono", "OpenAPIHono", "createFactory"]
    }

    fn call(&self, machine: &mut Machine, name: &str, call: &Call) -> Option<Value> {
        match last_name(name) {
            "serve" | "handle" | "fire" if is_from_hono(name) || matches!(name, "Deno.serve" | "Bun.serve") => {
                let served = machine.option(&call.at(0), "fetch").unwrap_or(call.at(0));
                let owner = machine.term(&served).and_then(|fetch| fetch.receiver).unwrap_or(served);
                let router = machine.router(&owner)?;
                machine.router_mut(router).is_application = true;
                None
            }
            _ if !is_from_hono(name) => None,
            "Hono" | "OpenAPIHono" | "createApp" => {
                let router = machine.new_router(&Self, ROUTER, call.site);
                Some(machine.router_value(router))
            }
            "createRoute" | "createMiddleware" => Some(call.at(0)),
            "createHandlers" => Some(machine.new_list(call.positional.clone())),
            _ => None,
        }
    }

    fn declared(&self, machine: &mut Machine, name: &str, site: Site) -> Option<RouterId> {
        let is_router = is_from_hono(name) && matches!(last_name(name), "Hono" | "OpenAPIHono");
        is_router.then(|| machine.new_router(&Self, ROUTER, site))
    }

    fn method(&self, machine: &mut Machine, router: RouterId, name: &str, call: &Call) -> Option<Value> {
        let this = machine.router_value(router);
        match (name, http_method(name)) {
            (_, Some(method)) => {
                let first = machine.force(&call.at(0));
                let is_setting = first.is_opaque() && machine.term(&first).is_none_or(|term| term.call.is_none());
                let has_path = is_path(machine, &first) || is_setting && call.positional.len() > 1;
                if has_path {
                    machine.set_router_member(router, LATEST_PATH, first.clone());
                }
                let latest = machine.option(&this, LATEST_PATH).unwrap_or(Value::text("/"));
                add(machine, router, method, &latest, call.after(usize::from(has_path)), call.site);
            }
            ("on", _) => {
                for method in machine.http_methods(&call.at(0)) {
                    add(machine, router, &method, &call.at(1), call.after(2), call.site);
                }
            }
            ("openapi", _) => add_described(machine, router, call),
            ("use", _) => {
                let has_path = is_path(machine, &call.at(0));
                let prefixes = if has_path { path_parts(machine, &call.at(0)) } else { vec![PathPart::default()] };
                for prefix in prefixes {
                    let prefix = prefix.map(|prefix| prefix.trim_end_matches('*').to_owned());
                    machine.guard(router, Reach::Onwards, prefix, call.after(usize::from(has_path)), call.site);
                }
            }
            ("route", _) => {
                let prefix = machine.path_part(Some(call.at(0)));
                let child = machine.router(&call.at(1));
                if child.is_some() || !machine.is_foreign(&call.at(1)) {
                    machine.mount(router, prefix, child, &[], call.site);
                }
            }
            // The result shares its routes with the original, and keeps its base path wherever it is mounted.
            ("basePath", _) => {
                let based = machine.new_branch(router, ROUTER, PathPart::default(), &[], call.site);
                machine.router_mut(based).prefix = machine.path_part(Some(call.at(0)));
                return Some(machine.router_value(based));
            }
            ("mount", _) => {
                let path = machine.path_part(Some(call.at(0))).map(|prefix| paths::join(prefix, "*"));
                let handlers = [call.at(1)];
                machine
                    .add_route(router, Route { method: ANY, path, handlers: &handlers, guards: &[], site: call.site });
            }
            ("onError", _) => machine.guard_with(router, Reach::Router, call),
            ("notFound" | "doc" | "doc31", _) => {}
            _ => return None,
        }
        Some(this)
    }

    fn spell(&self, path: &str) -> String {
        paths::from_constrained_colons(path, '{', '}')
    }

    fn join(&self, prefix: &str, path: &str) -> String {
        paths::join_without_root(prefix, path)
    }
}

/// Adds the route of `openapi({ method, path }, handler)`, whose path has its parameters in braces.
fn add_described(machine: &mut Machine, router: RouterId, call: &Call) {
    let [method, path] = ["method", "path"].map(|name| machine.option(&call.at(0), name).unwrap_or_default());
    let path = machine.path_part(Some(path)).map(|path| path.replace('{', ":").replace('}', ""));
    let handlers = [call.at(1)];
    for method in &machine.http_methods(&method) {
        let route =
            Route { method, path: path.clone(), handlers: &handlers, guards: &call.positional, site: call.site };
        machine.add_route(router, route);
    }
}

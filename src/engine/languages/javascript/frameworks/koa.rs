//! Finds the routes of Koa applications, with @koa/router, koa-router, koa-route and koa-mount.

use super::layers::{add, http_method, is_path, mount, path_parts, spell};
use crate::engine::routes::routers::{ANY, PathPart, Reach};
use crate::engine::routes::value::last_name;
use crate::engine::routes::{Call, Framework, Machine, RouterId, Site, Value, paths};

pub(super) struct Koa;

const APPLICATION: &str = "koa";
const ROUTER: &str = "koa router";

impl Framework for Koa {
    fn packages(&self) -> &'static [&'static str] {
        &["koa", "@koa/router", "koa-router", "koa-route", "koa-mount"]
    }

    fn keywords(&self) -> &'static [&'static str] {
        &["Router"]
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, machine: &mut Machine, name: &str, call: &Call) -> Option<Value> {
        let router = match name {
            "koa" => {
                let application = machine.new_router(&Self, APPLICATION, call.site);
                machine.router_mut(application).is_application = true;
                application
            }
            "@koa/router" | "@koa/router.Router" | "koa-router" => {
                let router = machine.new_router(&Self, ROUTER, call.site);
                let prefix = machine.option(&call.at(0), "prefix");
                machine.router_mut(router).prefix = machine.path_part(prefix);
                router
            }
            // These packages combine routers and other middleware into a single middleware.
            "koa-mount" | "koa-compose" | "koa-combine-routers" => {
                let layers = machine.flattened(&call.positional);
                layers.iter().find_map(|layer| machine.router(layer))?;
                let group = machine.new_router(&Self, APPLICATION, call.site);
                mount(machine, group, Reach::Onwards, call);
                group
            }
            _ => {
                let method = http_method(name.strip_prefix("koa-route.")?)?;
                let route = machine.new_router(&Self, ROUTER, call.site);
                add(machine, route, method, &call.at(0), call.after(1), call.site);
                route
            }
        };
        Some(machine.router_value(router))
    }

    fn declared(&self, machine: &mut Machine, name: &str, site: Site) -> Option<RouterId> {
        match name {
            "koa" => Some(machine.new_router(&Self, APPLICATION, site)),
            "@koa/router" | "@koa/router.Router" | "koa-router" => Some(machine.new_router(&Self, ROUTER, site)),
            _ => None,
        }
    }

    fn method(&self, machine: &mut Machine, router: RouterId, name: &str, call: &Call) -> Option<Value> {
        let is_router = machine.router_mut(router).kind == ROUTER;
        match (name, http_method(name)) {
            ("use", _) => {
                // A router runs its middleware only for its own routes.
                mount(machine, router, if is_router { Reach::Later } else { Reach::Onwards }, call);
                note_unknown_routers(machine, router, call);
            }
            ("routes" | "middleware" | "__call__", _) => {}
            ("allowedMethods", _) => return Some(Value::UNKNOWN),
            _ if !is_router => return None,
            (_, Some(method)) => {
                let is_named = call.positional.len() > 2 && is_path(machine, &call.at(1));
                let first = usize::from(is_named);
                add(machine, router, method, &call.at(first), call.after(first + 1), call.site);
            }
            ("register", _) => {
                for method in machine.http_methods(&call.at(1)) {
                    add(machine, router, &method, &call.at(0), &[call.at(2)], call.site);
                }
            }
            ("redirect", _) => add(machine, router, ANY, &call.at(0), &[], call.site),
            ("prefix", _) => machine.router_mut(router).prefix = machine.path_part(Some(call.at(0))),
            ("param", _) => {
                for parameter in path_parts(machine, &call.at(0)) {
                    machine.guard(router, Reach::Parameter, parameter, call.after(1), call.site);
                }
            }
            _ => return None,
        }
        Some(machine.router_value(router))
    }

    fn spell(&self, path: &str) -> String {
        spell(path)
    }

    fn join(&self, prefix: &str, path: &str) -> String {
        paths::join_without_root(prefix, path)
    }
}

/// `use(other.routes())` mounts a router, even if the value of `other` is not known.
fn note_unknown_routers(machine: &mut Machine, router: RouterId, call: &Call) {
    for layer in &call.positional {
        if machine.term(layer).is_some_and(|term| term.call.is_some() && last_name(&term.name) == "routes") {
            let has_path = is_path(machine, &call.at(0));
            let prefix = if has_path { machine.path_part(Some(call.at(0))) } else { PathPart::default() };
            machine.mount(router, prefix, None, &[], call.site);
        }
    }
}

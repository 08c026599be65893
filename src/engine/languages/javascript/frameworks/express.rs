//! Finds the routes of Express applications.

use super::layers::{add, http_method, mount, path_parts, spell};
use crate::engine::routes::routers::{ANY, Reach};
use crate::engine::routes::value::last_name;
use crate::engine::routes::{Call, Framework, Machine, RouterId, Site, Value, paths};

pub(super) struct Express;

const ROUTER: &str = "router";
/// The kind of router that `router.route(path)` returns. It stores its parent router and paths as members.
const ROUTE: &str = "route";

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
                mount(machine, parent, Reach::Onwards, call);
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
        let method = http_method(name.trim_end_matches("Async"));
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
            ("use" | "useAsync", _) => mount(machine, router, Reach::Onwards, call),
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
        spell(path)
    }

    fn join(&self, prefix: &str, path: &str) -> String {
        paths::join_without_root(prefix, path)
    }
}

fn new_router(machine: &mut Machine, site: Site) -> RouterId {
    let router = machine.new_router(&Express, ROUTER, site);
    for name in ["locals", "settings"] {
        let members = machine.new_settings(Vec::new());
        machine.set_router_member(router, name, members);
    }
    router
}

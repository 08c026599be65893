//! Finds the routes of axum, and of aide's `ApiRouter`, which has the same interface.

use crate::engine::routes::routers::{ANY, PathPart, Reach, Route, VERBS};
use crate::engine::routes::{Call, Framework, Machine, RouterId, Site, Value, mentions, paths};
use crate::engine::syntax::facts::Facts;

pub(super) struct Axum;

fn is_router_type(name: &str) -> bool {
    matches!(name, "axum.Router" | "axum.routing.Router" | "aide.axum.ApiRouter")
}

impl Framework for Axum {
    fn packages(&self) -> &'static [&'static str] {
        &["axum", "aide"]
    }

    fn keywords(&self) -> &'static [&'static str] {
        &["Router", "ApiRouter", "serve", "get", "post", "put", "patch", "delete", "any"]
    }

    fn is_entry(&self, facts: &Facts) -> bool {
        mentions(facts, &["axum"]) && mentions(facts, &["Router", "ApiRouter"])
    }

    fn call(&self, machine: &mut Machine, name: &str, call: &Call) -> Option<Value> {
        if matches!(name, "axum.serve" | "tower.make.Shared.new") {
            let served = machine.wrapped_router(call.positional.last()?)?;
            machine.router_mut(served).is_application = true;
            return None;
        }
        let router = self.declared(machine, name.strip_suffix(".new").or(name.strip_suffix(".default"))?, call.site)?;
        Some(machine.router_value(router))
    }

    fn declared(&self, machine: &mut Machine, name: &str, site: Site) -> Option<RouterId> {
        is_router_type(name).then(|| machine.new_router(&Self, "router", site))
    }

    /// Each method consumes the router and returns it, so one router is updated in place until it is cloned.
    fn method(&self, machine: &mut Machine, router: RouterId, name: &str, call: &Call) -> Option<Value> {
        match name {
            "route" | "api_route" | "api_route_with" | "route_with_tsr" => add(machine, router, call),
            "merge" | "nest" | "nest_service" | "nest_api_service" | "route_service" | "fallback_service" => {
                mount(machine, router, name, call)
            }
            "layer" | "route_layer" => machine.guard_with(router, Reach::Earlier, call),
            "into_make_service" | "into_make_service_with_connect_info" => {
                machine.router_mut(router).is_application = true
            }
            "clone" => {
                let copy = machine.copy_router(router, call.site);
                return Some(machine.router_value(copy));
            }
            _ => {}
        }
        Some(machine.router_value(router))
    }

    fn spell(&self, path: &str) -> String {
        if path.contains('{') { paths::from_braces(path) } else { paths::from_colons(path) }
    }

    fn join(&self, prefix: &str, path: &str) -> String {
        paths::join_without_root(prefix, path)
    }
}

fn mount(machine: &mut Machine, router: RouterId, name: &str, call: &Call) {
    let service = call.positional.last().cloned().unwrap_or_default();
    let prefix = if call.positional.len() > 1 { machine.path_part(Some(call.at(0))) } else { PathPart::default() };
    let child = machine.wrapped_router(&service).filter(|child| *child != router);
    match name {
        _ if child.is_some() => {
            let wrappers = Vec::from_iter(machine.router(&service).is_none().then_some(service));
            machine.mount(router, prefix, child, &wrappers, call.site);
        }
        "merge" | "nest" if !machine.is_foreign(&service) => machine.mount(router, prefix, None, &[], call.site),
        "nest_service" | "route_service" => {
            let path = prefix.map(|prefix| paths::join(prefix, if name == "nest_service" { "*" } else { "" }));
            machine.add_route(router, Route { method: ANY, path, handlers: &[service], guards: &[], site: call.site });
        }
        _ => {}
    }
}

/// Adds the routes of a method router such as `get(list).post(create).layer(limit)`, reading it from the end.
fn add(machine: &mut Machine, router: RouterId, call: &Call) {
    let path = machine.path_part(Some(call.at(0)));
    let (mut pending, mut routes) = (vec![(call.at(1), Vec::new())], Vec::new());
    while let Some((link, mut layers)) = pending.pop().filter(|_| machine.spend(1)) {
        let Some((term, made)) = machine.term(&link).and_then(|term| Some((term.clone(), term.call?))) else {
            continue;
        };
        match term.last().trim_end_matches("_service").trim_end_matches("_with") {
            "any" => routes.push((ANY.to_owned(), made.at(0), layers.clone())),
            verb if VERBS.contains(&verb) => routes.push((verb.to_owned(), made.at(0), layers.clone())),
            "on" => routes
                .extend(machine.http_methods(&made.at(0)).into_iter().map(|verb| (verb, made.at(1), layers.clone()))),
            "merge" => pending.push((made.at(0), layers.clone())),
            _ => layers.extend(made.positional.iter().cloned()),
        }
        pending.extend(term.receiver.map(|earlier| (earlier, layers)));
    }
    if routes.is_empty() {
        routes.push((ANY.to_owned(), call.at(1), Vec::new()));
    }
    for (method, handler, guards) in routes {
        machine.add_route(
            router,
            Route { method: &method, path: path.clone(), handlers: &[handler], guards: &guards, site: call.site },
        );
    }
}

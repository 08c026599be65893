//! Finds the routes of actix-web.

use super::items::ROUTE_ATTRIBUTE;
use crate::engine::routes::routers::{ANY, PathPart, Reach, Route, VERBS};
use crate::engine::routes::value::last_name;
use crate::engine::routes::{Call, Framework, Machine, RouterId, Site, Value, mentions, paths};
use crate::engine::syntax::facts::Facts;

pub(super) struct Actix;

const SCOPE: &str = "actix scope";
/// A resource's routes have no paths of their own. It keeps its paths and its guard as members.
const RESOURCE: &str = "actix resource";
const PATHS: &str = "#paths";
const GUARD: &str = "#guard";

impl Framework for Actix {
    fn packages(&self) -> &'static [&'static str] {
        &["actix_web"]
    }

    fn keywords(&self) -> &'static [&'static str] {
        &[
            "App",
            "HttpServer",
            "ServiceConfig",
            "Scope",
            "Resource",
            "scope",
            "resource",
            "route",
            "get",
            "post",
            "put",
            "patch",
            "delete",
            "head",
        ]
    }

    fn is_entry(&self, facts: &Facts) -> bool {
        mentions(facts, &["ServiceConfig"]) || mentions(facts, &["actix_web"]) && mentions(facts, &["App", "scope"])
    }

    fn call(&self, machine: &mut Machine, name: &str, call: &Call) -> Option<Value> {
        let router = match name.strip_prefix("actix_web.")? {
            "HttpServer.new" => {
                machine.call_with(&call.at(0), Vec::new(), call);
                return Some(Value::UNKNOWN);
            }
            "App.new" => {
                let application = machine.new_router(&Self, SCOPE, call.site);
                machine.router_mut(application).is_application = true;
                application
            }
            "web.scope" | "Scope.new" => {
                let scope = machine.new_router(&Self, SCOPE, call.site);
                machine.router_mut(scope).prefix = machine.path_part(Some(call.at(0)));
                scope
            }
            "web.resource" | "Resource.new" => {
                let resource = machine.new_router(&Self, RESOURCE, call.site);
                machine.set_router_member(resource, PATHS, call.at(0));
                resource
            }
            _ => return None,
        };
        Some(machine.router_value(router))
    }

    fn declared(&self, machine: &mut Machine, name: &str, site: Site) -> Option<RouterId> {
        let is_router = matches!(name.strip_prefix("actix_web.")?, "web.ServiceConfig" | "Scope" | "App");
        is_router.then(|| machine.new_router(&Self, SCOPE, site))
    }

    fn method(&self, machine: &mut Machine, router: RouterId, name: &str, call: &Call) -> Option<Value> {
        let this = machine.router_value(router);
        let own_paths = machine.option(&this, PATHS);
        match (name, own_paths) {
            ("route", Some(paths)) => {
                let route = Target::of_route(machine, &call.at(0));
                route.add(machine, router, &paths, call.site);
            }
            (_, Some(paths)) if name == "to" || VERBS.contains(&name) => {
                let methods = Vec::from_iter(VERBS.contains(&name).then(|| name.to_owned()));
                Target { methods, handler: call.at(0), guards: Vec::new() }.add(machine, router, &paths, call.site);
            }
            ("route", None) => {
                let route = Target::of_route(machine, &call.at(1));
                route.add(machine, router, &call.at(0), call.site);
            }
            ("service", _) => {
                for service in machine.flattened(&[call.at(0)]) {
                    add_service(machine, router, &service, call.site);
                }
            }
            ("configure", _) if machine.function(&call.at(0)).is_some() => {
                machine.call_with(&call.at(0), vec![this.clone()], call);
            }
            ("configure", _) => machine.mount(router, PathPart::default(), None, &[], call.site),
            ("wrap" | "wrap_fn", _) => machine.guard_with(router, Reach::Router, call),
            ("guard", _) => {
                machine.set_router_member(router, GUARD, call.at(0));
                machine.guard_with(router, Reach::Router, call);
            }
            _ => {}
        }
        Some(this)
    }

    /// Converts an actix path to Sprag's common form, in which a parameter is `{name}`.
    fn spell(&self, path: &str) -> String {
        paths::from_braces(&path.replace("}*", "}"))
    }
}

/// Adds a scope, a resource, or a function with a route attribute.
fn add_service(machine: &mut Machine, router: RouterId, service: &Value, site: Site) {
    if let Some(child) = machine.router(service) {
        return machine.mount(router, PathPart::default(), Some(child), &[], site);
    }
    let marks = machine.marks(service).into_iter().filter(|mark| &*mark.name == ROUTE_ATTRIBUTE);
    let attributes: Vec<_> = marks.filter_map(|mark| mark.call).collect();
    if attributes.is_empty() && !machine.is_foreign(service) {
        machine.mount(router, PathPart::default(), None, &[], site);
    }
    for attribute in attributes {
        let methods = attribute.after(1).iter().flat_map(|method| machine.http_methods(method)).collect();
        let target = Target { methods, handler: service.clone(), guards: Vec::new() };
        target.add(machine, router, &attribute.at(0), attribute.site);
    }
}

/// What a route does with a request.
struct Target {
    /// Empty if the route itself accepts every method.
    methods: Vec<String>,
    handler: Value,
    guards: Vec<Value>,
}

impl Target {
    /// Reads a chain such as `web::get().guard(admin).to(list)` from its end.
    fn of_route(machine: &mut Machine, route: &Value) -> Self {
        let mut target = Self { methods: Vec::new(), handler: route.clone(), guards: Vec::new() };
        let mut next = Some(route.clone());
        while let Some(term) = next.and_then(|link| machine.term(&link)).filter(|_| machine.spend(1)) {
            let Some(call) = &term.call else { break };
            match term.last() {
                "to" | "service" => target.handler = call.at(0),
                "method" => target.methods.extend(machine.http_methods(&call.at(0))),
                verb if VERBS.contains(&verb) => target.methods.push(verb.to_owned()),
                _ => {
                    target.methods.extend(guarded_methods(machine, &call.at(0)));
                    target.guards.extend(call.positional.iter().cloned());
                }
            }
            next = term.receiver;
        }
        target
    }

    fn add(mut self, machine: &mut Machine, router: RouterId, paths: &Value, site: Site) {
        if self.methods.is_empty() {
            let guard = machine.option(&machine.router_value(router), GUARD).unwrap_or_default();
            self.methods = guarded_methods(machine, &guard);
        }
        if self.methods.is_empty() {
            self.methods.push(ANY.to_owned());
        }
        let handlers = [self.handler];
        for path in machine.items(paths) {
            let path = machine.path_part(Some(path));
            for method in &self.methods {
                let route = Route { method, path: path.clone(), handlers: &handlers, guards: &self.guards, site };
                machine.add_route(router, route);
            }
        }
    }
}

/// The methods that a guard such as `guard::Post()` or `guard::Any(guard::Get()).or(guard::Head())` lets through.
fn guarded_methods(machine: &mut Machine, guard: &Value) -> Vec<String> {
    let mut methods = Vec::new();
    let mut pending = vec![guard.clone()];
    while let Some(next) = pending.pop().filter(|_| machine.spend(1)) {
        let Some(term) = machine.term(&next).filter(|term| term.name.starts_with("actix_web.guard.")) else { continue };
        let name = last_name(&term.name).to_lowercase();
        match term.call {
            Some(_) if VERBS.contains(&name.as_str()) => methods.push(name),
            Some(call) if name != "not" => pending.extend(term.receiver.into_iter().chain(call.positional.clone())),
            _ => {}
        }
    }
    methods
}

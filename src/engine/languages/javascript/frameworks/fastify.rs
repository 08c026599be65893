//! Finds the routes of Fastify applications.

use super::fastify_autoload;
use super::layers::{http_method, spell};
use crate::engine::routes::program::Operator;
use crate::engine::routes::routers::{PathPart, Reach, Route};
use crate::engine::routes::value::Kind;
use crate::engine::routes::{Call, Framework, Machine, RouterId, Site, Value, paths};

pub(super) struct Fastify;

const SCOPE: &str = "fastify";
/// The member of `fastify-plugin`'s result that holds the plug-in, which then shares its parent's scope.
const UNSCOPED: &str = "#unscoped";
/// The hooks that do not run for a request.
const APPLICATION_HOOKS: [&str; 6] = ["onReady", "onListen", "onClose", "preClose", "onRoute", "onRegister"];

impl Framework for Fastify {
    fn packages(&self) -> &'static [&'static str] {
        &["fastify", "fastify-plugin", "@fastify/autoload", "fastify-autoload"]
    }

    fn keywords(&self) -> &'static [&'static str] {
        &["fastify", "FastifyInstance"]
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, machine: &mut Machine, name: &str, call: &Call) -> Option<Value> {
        match name {
            "fastify" | "fastify.fastify" => {
                let server = machine.new_router(&Self, SCOPE, call.site);
                machine.router_mut(server).is_application = true;
                Some(machine.router_value(server))
            }
            "fastify-plugin" | "fastify-plugin.fastifyPlugin" => {
                if machine.option(&call.at(1), "encapsulate").is_some_and(|it| it.kind == Kind::Bool(true)) {
                    return Some(call.at(0));
                }
                Some(machine.new_record(vec![(UNSCOPED.into(), call.at(0))]))
            }
            _ => None,
        }
    }

    fn declared(&self, machine: &mut Machine, name: &str, site: Site) -> Option<RouterId> {
        (name == "fastify.FastifyInstance").then(|| machine.new_router(&Self, SCOPE, site))
    }

    fn method(&self, machine: &mut Machine, router: RouterId, name: &str, call: &Call) -> Option<Value> {
        let this = machine.router_value(router);
        match (name, http_method(name)) {
            (_, Some(method)) => {
                let last = call.after(1).last().cloned().unwrap_or_default();
                let is_options = call.positional.len() == 2 && machine.function(&last).is_none();
                let handler = machine.option(&last, "handler").filter(|_| is_options).unwrap_or(last);
                add(machine, router, &Value::text(method), call.at(0), handler, call.after(1), call.site);
            }
            ("route", _) => add_declared(machine, router, &call.at(0), call.site),
            ("register", _) => {
                let options = options(machine, &this, call);
                let prefix = machine.option(&options, "prefix");
                let prefix = machine.path_part(prefix);
                register(machine, router, &call.at(0), prefix, &options, call.site);
            }
            ("addHook", _) if machine.text(&call.at(0)).is_some_and(|hook| APPLICATION_HOOKS.contains(&&*hook)) => {}
            ("addHook" | "setErrorHandler" | "addContentTypeParser", _) => {
                machine.guard_with(router, Reach::Router, call)
            }
            ("decorate", _) => {
                if let Some(member) = machine.text(&call.at(0)) {
                    machine.set_router_member(router, &member, call.at(1));
                }
            }
            ("after" | "ready", _) => _ = machine.call_with(&call.at(0), Vec::new(), call),
            ("withTypeProvider" | "decorateRequest" | "decorateReply" | "addSchema" | "setNotFoundHandler", _) => {}
            ("setValidatorCompiler" | "setSerializerCompiler", _) => {}
            _ => return None,
        }
        Some(this)
    }

    fn spell(&self, path: &str) -> String {
        // In Fastify, `::` is an escaped literal colon.
        spell(&path.replace("::", "\\:"))
    }

    fn join(&self, prefix: &str, path: &str) -> String {
        paths::join_without_root(prefix, path)
    }
}

/// Returns the options passed to `register`. They may be given as a function that takes the server and returns the
/// options.
fn options(machine: &mut Machine, server: &Value, call: &Call) -> Value {
    match call.positional.get(1) {
        Some(given) if machine.function(given).is_some() => machine.call_with(given, vec![server.clone()], call),
        Some(given) => given.clone(),
        None => machine.new_record(Vec::new()),
    }
}

fn add(
    machine: &mut Machine,
    router: RouterId,
    methods: &Value,
    path: Value,
    handler: Value,
    guards: &[Value],
    site: Site,
) {
    let path = machine.path_part(Some(if path.is_null() { Value::UNKNOWN } else { path }));
    let handlers = [handler];
    for method in &machine.http_methods(methods) {
        machine.add_route(router, Route { method, path: path.clone(), handlers: &handlers, guards, site });
    }
}

/// Adds a route that is given as `{ method, url, handler }`.
pub(super) fn add_declared(machine: &mut Machine, router: RouterId, route: &Value, site: Site) {
    let [methods, handler] = ["method", "handler"].map(|name| machine.option(route, name).unwrap_or_default());
    let path = ["url", "path"].iter().find_map(|name| machine.option(route, name)).unwrap_or_default();
    add(machine, router, &methods, path, handler, std::slice::from_ref(route), site);
}

/// Runs a plug-in, which may be the default export of a module.
pub(super) fn register(
    machine: &mut Machine,
    router: RouterId,
    plug_in: &Value,
    prefix: PathPart,
    options: &Value,
    site: Site,
) {
    let plug_in = machine.option(plug_in, "default").unwrap_or(plug_in.clone());
    let call = Call::new(site, Vec::new());
    let this = machine.router_value(router);
    if let Some(unscoped) = machine.option(&plug_in, UNSCOPED) {
        machine.call_with(&unscoped, vec![this, options.clone()], &call);
    } else if machine.function(&plug_in).is_some() {
        let scope = new_scope(machine, router, prefix, site);
        machine.call_with(&plug_in, vec![machine.router_value(scope), options.clone()], &call);
    } else {
        let package = machine.term(&plug_in).map(|term| term.name).unwrap_or_default();
        if package.starts_with("@fastify/autoload") || package.starts_with("fastify-autoload") {
            fastify_autoload::load(machine, router, options, site);
        } else if package.starts_with(|first: char| first.is_alphabetic() || first == '@') && !package.starts_with("@/")
        {
            machine.guard(router, Reach::Router, PathPart::default(), &[plug_in, options.clone()], site);
        } else {
            machine.mount(router, prefix, None, &[], site);
        }
    }
}

pub(super) fn is_unscoped(machine: &mut Machine, plug_in: &Value) -> bool {
    machine.option(plug_in, UNSCOPED).is_some()
}

/// Creates a plug-in scope. It inherits the members that were added to its parent with `decorate`.
pub(super) fn new_scope(machine: &mut Machine, parent: RouterId, prefix: PathPart, site: Site) -> RouterId {
    let scope = machine.new_branch(parent, SCOPE, prefix, &[], site);
    machine.operate(Operator::Extend, vec![machine.router_value(scope), machine.router_value(parent)]);
    scope
}

//! Finds the routes registered with Go's `net/http`.

use crate::engine::routes::routers::{ANY, PathPart, Reach, Route};
use crate::engine::routes::{Call, Framework, Machine, Position, RouterId, Site, Value};

pub(super) struct NetHttp;

impl Framework for NetHttp {
    fn packages(&self) -> &'static [&'static str] {
        &["net/http"]
    }

    fn keywords(&self) -> &'static [&'static str] {
        &["NewServeMux", "ServeMux", "Handle", "HandleFunc", "ListenAndServe", "ListenAndServeTLS", "Server"]
    }

    fn call(&self, machine: &mut Machine, name: &str, call: &Call) -> Option<Value> {
        let name = name.strip_prefix("net/http.")?;
        match name.trim_start_matches("DefaultServeMux.") {
            "NewServeMux" | "ServeMux" => {
                let router = machine.new_router(&Self, "mux", call.site);
                return Some(machine.router_value(router));
            }
            "HandlerFunc" | "Handler" => return Some(call.at(0)),
            "Handle" | "HandleFunc" => {
                let router = default_mux(machine);
                handle(machine, router, call);
            }
            "ListenAndServe" | "Serve" | "ServeTLS" => serve(machine, Some(call.at(1)), call.site),
            "ListenAndServeTLS" => serve(machine, Some(call.at(3)), call.site),
            "Server" => serve(machine, call.keyword("Handler"), call.site),
            _ => {}
        }
        None
    }

    fn declared(&self, machine: &mut Machine, name: &str, site: Site) -> Option<RouterId> {
        (name == "net/http.ServeMux").then(|| machine.new_router(&Self, "mux", site))
    }

    fn method(&self, machine: &mut Machine, router: RouterId, name: &str, call: &Call) -> Option<Value> {
        matches!(name, "Handle" | "HandleFunc").then(|| handle(machine, router, call)).map(|()| Value::UNKNOWN)
    }
}

/// Returns the default `ServeMux`. Each program has its own, and programs are identified by their folder.
fn default_mux(machine: &mut Machine) -> RouterId {
    let site = Site { position: Position { file: machine.entry_file(), byte: 0 }, line: 0 };
    machine.shared_router(&NetHttp, "default mux", site)
}

fn serve(machine: &mut Machine, handler: Option<Value>, site: Site) {
    let router = match handler.filter(|handler| !handler.is_null()) {
        None => Some(default_mux(machine)),
        Some(handler) => machine.wrapped_router(&handler).inspect(|&router| {
            if machine.router(&handler).is_none() {
                machine.guard(router, Reach::Router, PathPart::default(), &[handler], Site { line: 0, ..site });
            }
        }),
    };
    if let Some(router) = router {
        machine.router_mut(router).is_application = true;
    }
}

/// Splits a pattern such as `GET example.com/books/{id}` into its method and path.
fn split_pattern(pattern: &PathPart) -> (String, PathPart) {
    let (method, path) = pattern.text.split_once([' ', '\t']).unwrap_or((ANY, &pattern.text));
    let method = if method.bytes().all(|letter| letter.is_ascii_uppercase()) { method } else { ANY };
    let has_host = path.split('/').next().is_some_and(|host| host.contains('.'));
    (method.to_owned(), pattern.map(|_| path[path.find('/').filter(|_| has_host).unwrap_or(0)..].trim().to_owned()))
}

/// Returns the handler, and its `ServeHTTP` method if it is a struct.
pub(super) fn handlers(machine: &mut Machine, handler: Value) -> Vec<Value> {
    let method = machine.option(&handler, "ServeHTTP");
    std::iter::once(handler).chain(method).collect()
}

/// If the handler is a router, mounts it and returns true. The mounted router matches the full request path, minus any
/// prefix that `http.StripPrefix` removes.
pub(super) fn delegate(machine: &mut Machine, router: RouterId, handler: &Value, site: Site) -> bool {
    let Some(child) = machine.wrapped_router(handler).filter(|child| *child != router) else { return false };
    let stripped = machine.wrapped_call(handler, "StripPrefix").and_then(|strip| Some(strip.call?.at(0)));
    let prefix = machine.path_part(stripped);
    machine.mount(router, prefix, Some(child), std::slice::from_ref(handler), site);
    true
}

pub(super) fn handle(machine: &mut Machine, router: RouterId, call: &Call) {
    if !delegate(machine, router, &call.at(1), call.site) {
        let (method, path) = split_pattern(&machine.path_part(Some(call.at(0))));
        let handlers = handlers(machine, call.at(1));
        machine.add_route(router, Route { method: &method, path, handlers: &handlers, guards: &[], site: call.site });
    }
}

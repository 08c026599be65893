//! Finds the routes of FastAPI and Starlette applications.

use crate::engine::routes::routers::{ANY, PathPart, Reach, Route, VERBS};
use crate::engine::routes::value::last_name;
use crate::engine::routes::{Call, Framework, Machine, RouterId, Site, Value};

pub(super) struct FastApi;

const WEBSOCKET: &str = "WS";
/// The arguments of an application, a router or a mount that change how requests are answered.
const OPTIONS: [&str; 8] = [
    "dependencies",
    "middleware",
    "exception_handlers",
    "lifespan",
    "on_startup",
    "route_class",
    "default_response_class",
    "responses",
];

impl Framework for FastApi {
    fn packages(&self) -> &'static [&'static str] {
        &["fastapi", "starlette", "fastapi_utils", "fastapi_restful", "fastapi_offline"]
    }

    fn keywords(&self) -> &'static [&'static str] {
        &["FastAPI", "APIRouter", "Starlette", "Router", "Route", "Mount", "InferringRouter", "FastAPIOffline"]
    }

    fn call(&self, machine: &mut Machine, name: &str, call: &Call) -> Option<Value> {
        // If `include_router` is called with a router on an unknown object, treat that object as a router too.
        if name.ends_with(".include_router") && machine.router(&call.at(0)).is_some() {
            let parent = machine.new_router(&Self, "router", call.site);
            return self.method(machine, parent, "include_router", call);
        }
        let router = self.declared(machine, name, call.site)?;
        machine.router_mut(router).is_application = !name.ends_with("Router");
        machine.router_mut(router).prefix = machine.path_part(call.keyword("prefix"));
        machine.set_router_member(router, "prefix", call.keyword("prefix").unwrap_or(Value::text("")));
        machine.guard(
            router,
            Reach::Router,
            PathPart::default(),
            &call.keywords(&OPTIONS),
            Site { line: 0, ..call.site },
        );
        let listed =
            call.keyword("routes").or_else(|| call.positional.first().filter(|_| name.ends_with(".Router")).cloned());
        add_listed(machine, router, &listed.unwrap_or_default(), call.site);
        if machine.router_mut(router).is_application {
            for (member, default) in [
                ("swagger_ui_oauth2_redirect_url", "/docs/oauth2-redirect"),
                ("openapi_url", "/openapi.json"),
                ("docs_url", "/docs"),
                ("redoc_url", "/redoc"),
            ] {
                machine.set_router_member(router, member, call.keyword(member).unwrap_or(Value::text(default)));
            }
        }
        Some(machine.router_value(router))
    }

    fn declared(&self, machine: &mut Machine, name: &str, site: Site) -> Option<RouterId> {
        let is_router = matches!(
            last_name(name),
            "FastAPI" | "APIRouter" | "Starlette" | "Router" | "InferringRouter" | "FastAPIOffline"
        );
        if !is_router || !self.packages().contains(&name.split('.').next()?) {
            return None;
        }
        let (router, state) = (machine.new_router(&Self, "router", site), machine.new_record(Vec::new()));
        machine.set_router_member(router, "router", machine.router_value(router));
        machine.set_router_member(router, "routes", machine.router_value(router));
        machine.set_router_member(router, "state", state);
        Some(router)
    }

    fn method(&self, machine: &mut Machine, router: RouterId, name: &str, call: &Call) -> Option<Value> {
        match name {
            _ if VERBS.contains(&name) => add(machine, router, call, call.decorated.clone()?, Some(name)),
            "api_route" | "route" => add(machine, router, call, call.decorated.clone()?, None),
            "websocket" | "websocket_route" => add(machine, router, call, call.decorated.clone()?, Some(WEBSOCKET)),
            "add_api_route" | "add_route" => add(machine, router, call, endpoint(call)?, None),
            "add_api_websocket_route" | "add_websocket_route" => {
                add(machine, router, call, endpoint(call)?, Some(WEBSOCKET))
            }
            "include_router" if machine.is_foreign(&call.at(0)) => {}
            "include_router" => {
                let child = call.argument(0, "router").and_then(|child| machine.router(&child));
                let prefix = machine.path_part(call.keyword("prefix"));
                machine.mount(router, prefix, child, &call.keywords(&OPTIONS), call.site);
            }
            // These are list methods called on `router.routes`.
            "append" | "extend" | "insert" => add_listed(machine, router, call.positional.last()?, call.site),
            // Middleware that forwards requests to a router gives the mount path as `root_path` in the ASGI scope.
            "__call__" => {
                let root = machine.option(&call.at(0), "root_path")?;
                machine.router_mut(router).forwarded_prefix = Some(machine.path_part(Some(root)));
            }
            "mount" | "host" => mount(machine, router, call, name == "mount"),
            "middleware" | "exception_handler" | "on_event" if call.decorated.is_none() => return None,
            "middleware"
            | "exception_handler"
            | "on_event"
            | "add_middleware"
            | "add_exception_handler"
            | "add_event_handler" => {
                machine.guard_with(router, Reach::Router, call);
            }
            _ => return None,
        }
        Some(call.decorated.clone().unwrap_or_default())
    }

    fn join(&self, prefix: &str, path: &str) -> String {
        format!("{}{path}", if path.starts_with('/') { prefix.trim_end_matches('/') } else { prefix })
    }
}

fn endpoint(call: &Call) -> Option<Value> {
    call.argument(1, "endpoint").or_else(|| call.keyword("route"))
}

fn add(machine: &mut Machine, router: RouterId, call: &Call, endpoint: Value, method: Option<&str>) {
    let path = machine.path_part(Some(call.argument(0, "path").unwrap_or_default()));
    let guards: Vec<Value> = call.named.iter().map(|(_, value)| value.clone()).collect();
    let by_place = call.positional.get(if call.decorated.is_some() { 1 } else { 2 }).cloned();
    let listed = call.keyword("methods").or(by_place).map(|methods| machine.http_methods(&methods));
    let listed = method.map(|method| vec![method.to_owned()]).or(listed.filter(|methods| !methods.is_empty()));
    let mut routes: Vec<(String, Vec<Value>)> = Vec::new();
    if let Some(class) = machine.class(&endpoint).filter(|_| listed.is_none()) {
        let defined = VERBS.iter().filter_map(|verb| Some((verb.to_string(), machine.class_member(class, verb)?)));
        routes.extend(defined.map(|(verb, method)| (verb, vec![endpoint.clone(), method])));
    }
    if routes.is_empty() {
        // An endpoint that is not a function is a separate ASGI application, so it accepts every method.
        let default = if machine.class_of(&endpoint).is_some() { ANY } else { "GET" };
        routes.extend(
            listed.unwrap_or(vec![default.to_owned()]).into_iter().map(|method| (method, vec![endpoint.clone()])),
        );
    }
    let name = machine.route_name(call.keyword("name"), &endpoint);
    machine.add_named(router, name.as_deref(), |machine| {
        for (method, handlers) in &routes {
            machine.add_route(router, Route { method, path: path.clone(), handlers, guards: &guards, site: call.site });
        }
    });
}

fn mount(machine: &mut Machine, router: RouterId, call: &Call, has_path: bool) {
    let prefix = if has_path { machine.path_part(call.argument(0, "path")) } else { PathPart::default() };
    let mut guards = call.keywords(&OPTIONS);
    if let Some(routes) = call.argument(2, "routes").filter(|routes| machine.text(routes).is_none()) {
        let branch = machine.new_branch(router, "router", prefix, &guards, call.site);
        return add_listed(machine, branch, &routes, call.site);
    }
    guards.extend(call.argument(1, "app"));
    if let Some(child) = call.argument(1, "app").and_then(|child| machine.wrapped_router(&child)) {
        machine.mount(router, prefix, Some(child), &guards, call.site);
    }
}

/// Adds the routes of Starlette's `routes=[Route(...), Mount(...)]`.
fn add_listed(machine: &mut Machine, router: RouterId, routes: &Value, site: Site) {
    machine.descend(|machine| {
        for route in machine.items(routes) {
            if let Some(other) = machine.router(&route) {
                machine.mount(router, PathPart::default(), Some(other), &[], site);
            }
            let Some(term) = machine.term(&route) else { continue };
            match (term.last(), &term.call) {
                ("Route" | "APIRoute", Some(call)) => {
                    add(machine, router, call, endpoint(call).unwrap_or_default(), None)
                }
                ("WebSocketRoute" | "APIWebSocketRoute", Some(call)) => {
                    add(machine, router, call, endpoint(call).unwrap_or_default(), Some(WEBSOCKET));
                }
                ("+", Some(call)) => {
                    call.positional.iter().for_each(|routes| add_listed(machine, router, routes, site))
                }
                (kind @ ("Mount" | "Host"), Some(call)) => mount(machine, router, call, kind == "Mount"),
                _ => {}
            }
        }
    });
}

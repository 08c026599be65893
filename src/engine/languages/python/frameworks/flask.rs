//! Finds the routes of Flask, and of frameworks with the same interface: Quart, APIFlask, flask-smorest and
//! flask-openapi3.

use crate::engine::routes::routers::{PathPart, Reach, Route, VERBS};
use crate::engine::routes::value::{ObjectId, last_name};
use crate::engine::routes::{Call, Framework, Machine, RouterId, Site, Value, paths};

pub(super) struct Flask;

pub(super) const PACKAGES: [&str; 13] = [
    "flask",
    "quart",
    "apiflask",
    "flask_api",
    "flask_openapi3",
    "flask_smorest",
    "flask_restful",
    "flask_restful_swagger_2",
    "flask_restx",
    "flask_restplus",
    "flask_classful",
    "flask_classy",
    "flasgger",
];
const APPLICATIONS: [&str; 5] = ["Flask", "Quart", "APIFlask", "FlaskAPI", "OpenAPI"];
const BLUEPRINTS: [&str; 2] = ["Blueprint", "APIBlueprint"];

impl Framework for Flask {
    fn packages(&self) -> &'static [&'static str] {
        &PACKAGES
    }

    fn keywords(&self) -> &'static [&'static str] {
        &[
            "Flask",
            "Quart",
            "APIFlask",
            "FlaskAPI",
            "OpenAPI",
            "Blueprint",
            "APIBlueprint",
            "Api",
            "Namespace",
            "add_url_rule",
            "register_blueprint",
        ]
    }

    fn call(&self, machine: &mut Machine, name: &str, call: &Call) -> Option<Value> {
        if name.ends_with(".DispatcherMiddleware") {
            return Some(dispatch(machine, call));
        }
        // If `register_blueprint` is called with a blueprint on an unknown object, treat that object as a router too.
        if name.ends_with(".register_blueprint") && machine.router(&call.at(0)).is_some() {
            let parent = machine.new_router(&Self, "blueprint", call.site);
            return self.method(machine, parent, "register_blueprint", call);
        }
        let router = self.declared(machine, name, call.site)?;
        if APPLICATIONS.contains(&last_name(name)) {
            machine.router_mut(router).is_application = true;
        } else {
            machine.router_mut(router).prefix = machine.path_part(call.argument(5, "url_prefix"));
            let blueprint_name = call.argument(0, "name").unwrap_or_default();
            if let Some(text) = machine.text(&blueprint_name) {
                machine.router_mut(router).name_prefixes.push(format!("{text}."));
            }
            machine.set_router_member(router, "name", blueprint_name);
        }
        Some(machine.router_value(router))
    }

    fn declared(&self, machine: &mut Machine, name: &str, site: Site) -> Option<RouterId> {
        let is_router = APPLICATIONS.contains(&last_name(name)) || BLUEPRINTS.contains(&last_name(name));
        if !is_router || !PACKAGES.contains(&name.split('.').next()?) {
            return None;
        }
        let router = machine.new_router(&Self, "blueprint", site);
        let config = machine.new_settings(vec![("APPLICATION_ROOT".into(), Value::text("/").guessed())]);
        machine.set_router_member(router, "config", config);
        machine.set_router_member(router, "wsgi_app", machine.router_value(router));
        Some(router)
    }

    fn method(&self, machine: &mut Machine, router: RouterId, name: &str, call: &Call) -> Option<Value> {
        match name {
            "route" => add(machine, router, call, call.decorated.clone()?, call.keyword("methods")),
            "websocket" => add(machine, router, call, call.decorated.clone()?, Some(Value::text("WS"))),
            _ if VERBS.contains(&name) => add(machine, router, call, call.decorated.clone()?, Some(Value::text(name))),
            "add_url_rule" => {
                add(machine, router, call, call.argument(2, "view_func").unwrap_or_default(), call.keyword("methods"))
            }
            "register_blueprint" | "register_api" => register_blueprint(machine, router, call),
            "errorhandler" | "app_errorhandler" if call.decorated.is_none() => return None,
            "before_request"
            | "after_request"
            | "teardown_request"
            | "teardown_appcontext"
            | "before_first_request"
            | "url_value_preprocessor"
            | "url_defaults"
            | "context_processor"
            | "errorhandler"
            | "register_error_handler" => {
                machine.guard_with(router, Reach::Router, call);
            }
            "before_app_request"
            | "after_app_request"
            | "teardown_app_request"
            | "before_app_first_request"
            | "app_url_value_preprocessor"
            | "app_context_processor"
            | "app_errorhandler" => {
                machine.guard_with(router, Reach::Application, call);
            }
            _ => return None,
        }
        Some(call.decorated.clone().unwrap_or_default())
    }

    fn spell(&self, path: &str) -> String {
        paths::from_angles(path)
    }
}

pub(super) fn register_blueprint(machine: &mut Machine, router: RouterId, call: &Call) {
    let given = call.argument(0, "blueprint").unwrap_or_default();
    if machine.is_foreign(&given) {
        return;
    }
    let blueprint = machine.router(&given);
    // A blueprint subclass may override `register` to add routes, so run that method.
    if let Some(register) = machine.option(&given, "register") {
        let (application, options) = (machine.router_value(router), machine.new_record(call.named.clone()));
        machine.call_with(&register, vec![application, options], call);
    }
    match call.keyword("url_prefix").filter(|prefix| !machine.force(prefix).is_null()) {
        Some(prefix) => {
            let prefix = machine.path_part(Some(prefix));
            machine.mount_instead(router, prefix, blueprint, call.site);
        }
        None => machine.mount(router, PathPart::default(), blueprint, &[], call.site),
    }
}

/// Models Werkzeug's `DispatcherMiddleware(app, {"/prefix": other})`.
fn dispatch(machine: &mut Machine, call: &Call) -> Value {
    let mounts = machine.entries(&call.argument(1, "mounts").unwrap_or_default());
    let mounts = mounts
        .into_iter()
        .filter(|(prefix, _)| !prefix.is_empty())
        .map(|(prefix, application)| (PathPart::new(&*prefix), application));
    let mounts: Vec<_> =
        mounts.filter_map(|(prefix, application)| Some((prefix, machine.wrapped_router(&application)?))).collect();
    let default = machine.wrapped_router(&call.at(0));
    // If the default application is also mounted under a configurable prefix, list it only once.
    let others: Vec<_> = mounts.into_iter().filter(|(_, application)| Some(*application) != default).collect();
    if others.is_empty() {
        return call.at(0);
    }
    let dispatcher = machine.new_router(&Flask, "blueprint", call.site);
    machine.router_mut(dispatcher).is_application = true;
    for (prefix, application) in others.into_iter().chain(default.map(|default| (PathPart::default(), default))) {
        machine.mount(dispatcher, prefix, Some(application), &[], call.site);
    }
    machine.router_value(dispatcher)
}

/// The class behind `View.as_view(...)`, which decorators may wrap.
fn view_class(machine: &mut Machine, view: &Value) -> Option<ObjectId> {
    let made_from = machine.wrapped_call(view, "as_view").and_then(|call| call.receiver);
    machine.class(made_from.as_ref().unwrap_or(view))
}

fn add(machine: &mut Machine, router: RouterId, call: &Call, view: Value, methods: Option<Value>) {
    let given = call.argument(1, "endpoint").filter(|given| !machine.force(given).is_null());
    let given = given.or_else(|| machine.wrapped_call(&view, "as_view")?.call?.argument(0, "name"));
    let name = machine.route_name(given, &view);
    machine.add_named(router, name.as_deref(), |machine| add_view(machine, router, call, view, methods));
}

fn add_view(machine: &mut Machine, router: RouterId, call: &Call, view: Value, methods: Option<Value>) {
    let path = machine.path_part(Some(call.argument(0, "rule").unwrap_or_default()));
    let guards: Vec<Value> = call.named.iter().map(|(_, value)| value.clone()).collect();
    let methods = methods.map(|methods| machine.http_methods(&methods)).filter(|methods| !methods.is_empty());
    if let Some(class) = view_class(machine, &view) {
        return add_class(
            machine,
            router,
            class,
            methods,
            Route { method: "", path, handlers: &[view], guards: &guards, site: call.site },
        );
    }
    let declared = || machine.option(&view, "methods").map(|methods| machine.http_methods(&methods));
    for method in &methods.or_else(declared).unwrap_or(vec!["GET".to_owned()]) {
        let handlers = std::slice::from_ref(&view);
        machine.add_route(router, Route { method, path: path.clone(), handlers, guards: &guards, site: call.site });
    }
}

/// Adds a route for each method of a view class. `route.handlers` holds the values that represent the class.
pub(super) fn add_class(
    machine: &mut Machine,
    router: RouterId,
    class: ObjectId,
    listed: Option<Vec<String>>,
    route: Route,
) {
    let declared = machine.class_member(class, "methods").map(|methods| machine.http_methods(&methods));
    let defined = VERBS.iter().filter(|verb| machine.class_member(class, verb).is_some_and(|it| !it.is_null()));
    let defined: Vec<String> = defined.map(|verb| verb.to_string()).collect();
    let methods = [listed, declared, Some(defined)].into_iter().flatten().find(|methods| !methods.is_empty());
    let shared = ["decorators", "method_decorators", "dispatch_request", "__init__"];
    let mut guards: Vec<Value> = shared.iter().filter_map(|name| machine.class_member(class, name)).collect();
    guards.extend(route.guards.iter().chain(route.handlers).cloned());
    for method in &methods.unwrap_or(vec!["GET".to_owned()]) {
        let answer = machine
            .class_member(class, &method.to_lowercase())
            .or_else(|| machine.class_member(class, "dispatch_request"));
        let handlers: Vec<Value> = std::iter::once(class.into()).chain(answer).collect();
        machine.add_route(
            router,
            Route { method, path: route.path.clone(), handlers: &handlers, guards: &guards, site: route.site },
        );
    }
}

//! Finds the routes of resource classes in Flask-RESTful, Flask-RESTX, Flask-Classful and flask-smorest's `Api`.

use super::flask::{self, PACKAGES};
use crate::engine::routes::routers::{PathPart, Reach, Route};
use crate::engine::routes::value::{ObjectId, last_name};
use crate::engine::routes::{Call, Framework, Machine, RouterId, Site, Value, paths};

pub(super) struct FlaskApi;

impl Framework for FlaskApi {
    fn packages(&self) -> &'static [&'static str] {
        &PACKAGES
    }

    fn keywords(&self) -> &'static [&'static str] {
        &["Api", "Namespace"]
    }

    fn call(&self, machine: &mut Machine, name: &str, call: &Call) -> Option<Value> {
        let router = self.declared(machine, name, call.site)?;
        if last_name(name) == "Namespace" {
            configure_namespace(machine, router, call);
        } else {
            let by_place = call.positional.get(1).filter(|_| name.starts_with("flask_restful")).cloned();
            machine.router_mut(router).prefix = machine.path_part(call.keyword("prefix").or(by_place));
            machine.guard(
                router,
                Reach::Router,
                PathPart::default(),
                &call.keywords(&["decorators"]),
                Site { line: 0, ..call.site },
            );
            attach(machine, router, call);
        }
        Some(machine.router_value(router))
    }

    fn declared(&self, machine: &mut Machine, name: &str, site: Site) -> Option<RouterId> {
        let is_its = matches!(last_name(name), "Api" | "Namespace") && PACKAGES.contains(&name.split('.').next()?);
        is_its.then(|| machine.new_router(&Self, "api", site))
    }

    fn method(&self, machine: &mut Machine, router: RouterId, name: &str, call: &Call) -> Option<Value> {
        match name {
            "init_app" => attach(machine, router, call),
            "add_resource" => add(machine, router, call.argument(0, "resource")?, call.after(1), call),
            "route" | "resource" => add(machine, router, call.decorated.clone()?, &call.positional, call),
            "register_blueprint" => flask::register_blueprint(machine, router, call),
            "namespace" => {
                let namespace =
                    machine.new_branch(router, "api", PathPart::default(), &[], Site { line: 0, ..call.site });
                configure_namespace(machine, namespace, call);
                return Some(machine.router_value(namespace));
            }
            "add_namespace" => {
                let namespace = call.argument(0, "ns").and_then(|namespace| machine.router(&namespace));
                match call.argument(1, "path").filter(|path| !path.is_null()) {
                    Some(path) => {
                        let prefix = machine.path_part(Some(path));
                        machine.mount_instead(router, prefix, namespace, call.site);
                    }
                    None => machine.mount(router, PathPart::default(), namespace, &[], call.site),
                }
            }
            "errorhandler" | "representation" if call.decorated.is_some() => {
                machine.guard_with(router, Reach::Router, call)
            }
            _ => return None,
        }
        Some(call.decorated.clone().unwrap_or_default())
    }

    fn finish(&self, machine: &mut Machine) {
        for (view, call) in machine.foreign_calls(".register") {
            if let Some(class) = machine.class(&view)
                && machine.foreign_bases(class).iter().any(|base| base.ends_with(".FlaskView"))
            {
                register_view(machine, class, &call);
            }
        }
    }

    fn spell(&self, path: &str) -> String {
        paths::from_angles(path)
    }
}

fn attach(machine: &mut Machine, api: RouterId, call: &Call) {
    if let Some(parent) = call.argument(0, "app").and_then(|parent| machine.router(&parent)) {
        machine.mount(parent, PathPart::default(), Some(api), &[], Site { line: 0, ..call.site });
    }
}

fn configure_namespace(machine: &mut Machine, namespace: RouterId, call: &Call) {
    let path = machine.path_part(call.argument(2, "path"));
    let path = if path.text.is_empty() { machine.path_part(call.argument(0, "name")) } else { path };
    machine.router_mut(namespace).prefix = path.map(|path| format!("/{}", path.trim_matches('/')));
    machine.guard(
        namespace,
        Reach::Router,
        PathPart::default(),
        &call.keywords(&["decorators"]),
        Site { line: 0, ..call.site },
    );
}

fn add(machine: &mut Machine, router: RouterId, resource: Value, paths: &[Value], call: &Call) {
    let guards: Vec<Value> = call.named.iter().map(|(_, value)| value.clone()).collect();
    let listed = call.keyword("methods").map(|methods| machine.http_methods(&methods));
    let Some(class) =
        machine.class(&resource).or_else(|| machine.unwrapped(&resource).and_then(|it| machine.class(&it)))
    else {
        return machine.mount(router, PathPart::default(), None, &[], call.site);
    };
    for path in paths {
        let route = Route {
            method: "",
            path: machine.path_part(Some(path.clone())),
            handlers: &[],
            guards: &guards,
            site: call.site,
        };
        flask::add_class(machine, router, class, listed.clone(), route);
    }
}

/// Models Flask-Classful's `View.register(app)`, which makes a route of every public method.
fn register_view(machine: &mut Machine, class: ObjectId, call: &Call) {
    let Some(router) = call.argument(0, "app").and_then(|router| machine.router(&router)) else { return };
    let view = Value::from(class);
    let mut setting = |name: &str| call.keyword(name).or_else(|| machine.option(&view, name));
    let (prefix, base, guards) =
        (setting("route_prefix"), setting("route_base"), Vec::from_iter(setting("decorators")));
    let own_name = machine.option(&view, "__name__");
    let own_name = machine.path_part(own_name).map(|name| dashed(name.trim_end_matches("View")));
    let base = if base.is_some() { machine.path_part(base) } else { own_name };
    let base = machine.path_part(prefix).map(|prefix| paths::join(prefix, &base.text));
    for (name, method) in machine.methods(class) {
        if name.starts_with('_') || name.starts_with("before_") || name.starts_with("after_") {
            continue;
        }
        let mut rules: Vec<(String, Vec<String>, Site)> = Vec::new();
        for call in
            machine.marks(&method).into_iter().filter(|mark| mark.last() == "route").filter_map(|mark| mark.call)
        {
            let methods =
                call.keyword("methods").map_or(vec!["GET".to_owned()], |methods| machine.http_methods(&methods));
            rules.push((machine.path_part(call.argument(0, "rule")).text, methods, call.site));
        }
        if rules.is_empty() {
            let parameters = machine.parameter_names(&method).into_iter().skip(1).map(|name| format!("/<{name}>"));
            let (stem, verb) = match &*name {
                "index" => ("", "get"),
                verb @ ("get" | "post" | "put" | "patch" | "delete") => ("", verb),
                other => (other, "get"),
            };
            rules.push((format!("/{stem}{}", parameters.collect::<String>()), vec![verb.to_owned()], call.site));
        }
        for (rule, methods, site) in rules {
            for verb in &methods {
                let (path, handlers) = (base.map(|base| paths::join(base, &rule)), [view.clone(), method.clone()]);
                machine.add_route(router, Route { method: verb, path, handlers: &handlers, guards: &guards, site });
            }
        }
    }
}

fn dashed(name: &str) -> String {
    let words = name
        .char_indices()
        .map(|(at, letter)| if at > 0 && letter.is_uppercase() { format!("-{letter}") } else { letter.into() });
    words.collect::<String>().to_lowercase()
}

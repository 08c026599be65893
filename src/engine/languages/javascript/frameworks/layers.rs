//! Shared handling of routes and middleware for Express and the frameworks with an Express-style API.

use crate::engine::routes::routers::{ANY, PathPart, Reach, Route, VERBS};
use crate::engine::routes::value::Kind;
use crate::engine::routes::{Call, Machine, RouterId, Site, Value, paths};

/// The prefix that marks a path as a regular expression.
const PATTERN_MARK: char = '^';
/// Express recognises error handlers by their number of parameters.
const ERROR_HANDLER_PARAMETERS: usize = 4;

/// The HTTP method that a router's method of this name adds a route for.
pub fn http_method(name: &str) -> Option<&str> {
    match name {
        "all" => Some(ANY),
        "del" => Some("delete"),
        verb => VERBS.contains(&verb).then_some(verb),
    }
}

pub fn spell(path: &str) -> String {
    path.strip_prefix(PATTERN_MARK).map_or_else(|| paths::from_colons(path), paths::from_pattern)
}

/// Whether a value is a path, a regular expression, or a list that starts with one.
pub fn is_path(machine: &mut Machine, value: &Value) -> bool {
    let first = machine.flattened(std::slice::from_ref(value)).into_iter().next().unwrap_or_default();
    matches!(first.kind, Kind::Text(_)) || machine.pattern(&first).is_some()
}

pub fn path_parts(machine: &mut Machine, paths: &Value) -> Vec<PathPart> {
    let paths = machine.flattened(std::slice::from_ref(paths));
    let path_part = |path: Value| match machine.pattern(&path) {
        Some(pattern) => PathPart::new(format!("{PATTERN_MARK}{pattern}")),
        None => machine.path_part(Some(if path.is_null() { Value::UNKNOWN } else { path })),
    };
    paths.into_iter().map(path_part).collect()
}

/// Adds a route for each path. The last callback is its handler.
pub fn add(machine: &mut Machine, router: RouterId, method: &str, paths: &Value, callbacks: &[Value], site: Site) {
    let handlers = Vec::from_iter(machine.flattened(callbacks).pop());
    for path in path_parts(machine, paths) {
        let under = path.text.strip_suffix('*').filter(|_| method == ANY).map(PathPart::new);
        machine.add_route(router, Route { method, path, handlers: &handlers, guards: callbacks, site });
        if let Some(under) = under {
            machine.guard(router, Reach::Onwards, under, callbacks, site);
        }
    }
}

/// Handles `use([path], ...layers)`, where each layer is a router, or middleware with the given reach.
pub fn mount(machine: &mut Machine, router: RouterId, reach: Reach, call: &Call) {
    let first = machine.flattened(&[call.at(0)]).into_iter().next().unwrap_or_default();
    let has_path = match first.kind {
        Kind::Text(_) => true,
        // An unknown first argument is a path if it looks like a setting, and middleware if it is the result of a call.
        Kind::Term(_) | Kind::Unknown | Kind::Null => {
            let is_made = machine.term(&first).is_some_and(|term| term.call.is_some() && term.last() != "get");
            machine.pattern(&first).is_some() || (call.positional.len() > 1 && !is_made)
        }
        _ => false,
    };
    let prefixes = if has_path { path_parts(machine, &call.at(0)) } else { vec![PathPart::default()] };
    let layers = call.after(usize::from(has_path));
    let flat = machine.flattened(layers);
    for prefix in prefixes {
        for layer in &flat {
            let child = machine.wrapped_router(layer).filter(|child| *child != router);
            let is_router = machine.router(layer).is_some();
            if !is_router {
                let handles_errors = machine.parameter_names(layer).len() == ERROR_HANDLER_PARAMETERS;
                let reach = if handles_errors { Reach::Earlier } else { reach };
                machine.guard(router, reach, prefix.clone(), std::slice::from_ref(layer), call.site);
            }
            // Middleware often receives the application as an argument. That does not mount the application.
            if child.is_some_and(|child| {
                is_router || (machine.term(layer).is_some() && !machine.router_mut(child).is_application)
            }) {
                machine.mount(router, prefix.clone(), child, &[], call.site);
            }
        }
    }
}

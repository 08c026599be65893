//! Finds the routes of the Echo framework.

use super::name_in;
use crate::engine::routes::routers::{ANY, PathPart, Reach, Route, VERBS};
use crate::engine::routes::{Call, Framework, Machine, RouterId, Site, Value, paths};

pub(super) struct Echo;

const PACKAGE: &str = "github.com/labstack/echo";
const SERVER: &str = "echo";
const GROUP: &str = "echo group";

impl Framework for Echo {
    fn packages(&self) -> &'static [&'static str] {
        &[PACKAGE]
    }

    fn keywords(&self) -> &'static [&'static str] {
        &["New", "NewWithConfig", "Echo", "Group"]
    }

    fn call(&self, machine: &mut Machine, name: &str, call: &Call) -> Option<Value> {
        match name_in(PACKAGE, name)? {
            "New" | "NewWithConfig" => {
                let server = machine.new_router(&Self, SERVER, call.site);
                machine.router_mut(server).is_application = true;
                Some(machine.router_value(server))
            }
            "HandlerFunc" | "MiddlewareFunc" => Some(call.at(0)),
            _ => None,
        }
    }

    fn declared(&self, machine: &mut Machine, name: &str, site: Site) -> Option<RouterId> {
        match name_in(PACKAGE, name)? {
            "Echo" => Some(machine.new_router(&Self, SERVER, site)),
            "Group" => Some(machine.new_router(&Self, GROUP, site)),
            _ => None,
        }
    }

    fn method(&self, machine: &mut Machine, router: RouterId, name: &str, call: &Call) -> Option<Value> {
        // The methods, and the index of the path among the arguments.
        let (methods, first) = match name {
            "Group" | "Host" => {
                let prefix = if name == "Group" { machine.path_part(Some(call.at(0))) } else { PathPart::default() };
                let group = machine.new_branch(router, GROUP, prefix, call.after(1), call.site);
                return Some(machine.router_value(group));
            }
            // A group's middleware applies only to the routes that are added after it. The server's middleware runs for
            // every request.
            "Use" | "Pre" => {
                let reach = if machine.router_mut(router).kind == GROUP { Reach::Later } else { Reach::Router };
                machine.guard_with(router, reach, call);
                return Some(Value::UNKNOWN);
            }
            "Any" => (vec![ANY.to_owned()], 0),
            "Add" | "Match" => (machine.http_methods(&call.at(0)), 1),
            "Static" | "StaticFS" | "File" | "FileFS" => (vec!["GET".to_owned()], 0),
            _ if VERBS.contains(&name.to_lowercase().as_str()) => (vec![name.to_owned()], 0),
            _ => return None,
        };
        let files = if name.starts_with("Static") { "*" } else { "" };
        let path = machine.path_part(Some(call.at(first))).map(|path| paths::join(path, files));
        let handlers = [call.at(first + 1)];
        let guards = call.after(first + 2);
        for method in &methods {
            machine
                .add_route(router, Route { method, path: path.clone(), handlers: &handlers, guards, site: call.site });
        }
        Some(Value::UNKNOWN)
    }

    fn spell(&self, path: &str) -> String {
        paths::from_colons(path)
    }

    fn join(&self, prefix: &str, path: &str) -> String {
        if path.starts_with('/') { paths::join(prefix, path) } else { format!("{prefix}{path}") }
    }
}

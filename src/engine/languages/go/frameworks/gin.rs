//! Finds the routes of the Gin framework.

use super::name_in;
use crate::engine::routes::routers::{ANY, Reach, Route, VERBS};
use crate::engine::routes::{Call, Framework, Machine, RouterId, Site, Value, paths};

pub(super) struct Gin;

const PACKAGE: &str = "github.com/gin-gonic/gin";

impl Framework for Gin {
    fn packages(&self) -> &'static [&'static str] {
        &[PACKAGE]
    }

    fn keywords(&self) -> &'static [&'static str] {
        &["New", "Default", "Engine", "RouterGroup", "IRouter", "IRoutes"]
    }

    fn call(&self, machine: &mut Machine, name: &str, call: &Call) -> Option<Value> {
        match name_in(PACKAGE, name)? {
            "New" | "Default" => {
                let engine = machine.new_router(&Self, "group", call.site);
                machine.router_mut(engine).is_application = true;
                machine.set_router_member(engine, "RouterGroup", machine.router_value(engine));
                Some(machine.router_value(engine))
            }
            "HandlerFunc" => Some(call.at(0)),
            "HandlersChain" => Some(machine.new_list(call.positional.clone())),
            _ => None,
        }
    }

    fn declared(&self, machine: &mut Machine, name: &str, site: Site) -> Option<RouterId> {
        matches!(name_in(PACKAGE, name)?, "Engine" | "RouterGroup" | "IRouter" | "IRoutes")
            .then(|| machine.new_router(&Self, "group", site))
    }

    fn method(&self, machine: &mut Machine, router: RouterId, name: &str, call: &Call) -> Option<Value> {
        let (methods, first) = match name {
            "Group" => {
                let prefix = machine.path_part(Some(call.at(0)));
                let group = machine.new_branch(router, "group", prefix, call.after(1), call.site);
                return Some(machine.router_value(group));
            }
            "Use" => {
                machine.guard_with(router, Reach::Later, call);
                (Vec::new(), 0)
            }
            "Handler" | "With" => (Vec::new(), 0),
            "Any" => (vec![ANY.to_owned()], 0),
            "Handle" | "Match" => (machine.http_methods(&call.at(0)), 1),
            "Static" | "StaticFS" | "StaticFile" | "StaticFileFS" => (vec!["GET".to_owned()], 0),
            _ if VERBS.contains(&name.to_lowercase().as_str()) => (vec![name.to_owned()], 0),
            _ => return None,
        };
        let chain = call.after(first + 1);
        let handlers = Vec::from_iter(machine.flattened(chain).pop());
        for method in &methods {
            let files = if matches!(name, "Static" | "StaticFS") { "*filepath" } else { "" };
            let path = machine.path_part(Some(call.at(first))).map(|path| paths::join(path, files));
            machine.add_route(router, Route { method, path, handlers: &handlers, guards: chain, site: call.site });
        }
        Some(machine.router_value(router))
    }

    fn spell(&self, path: &str) -> String {
        paths::from_colons(path)
    }
}

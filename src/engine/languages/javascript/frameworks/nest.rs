//! Finds the routes of NestJS applications.

use super::nest_controllers::{Controller, first_argument, mark};
use crate::engine::routes::routers::{PathPart, Reach};
use crate::engine::routes::value::ObjectId;
use crate::engine::routes::{Call, Framework, Machine, RouterId, Site, Value, paths};

pub(super) struct Nest;

const APPLICATION: &str = "nest application";
/// The kind of router that models the consumer passed to a module's `configure`, which `apply` also returns.
const CONSUMER: &str = "nest consumer";
const GLOBAL_PROVIDERS: [&str; 4] = ["APP_GUARD", "APP_INTERCEPTOR", "APP_PIPE", "APP_FILTER"];

impl Framework for Nest {
    fn packages(&self) -> &'static [&'static str] {
        &["@nestjs/common", "@nestjs/core", "@nestjs/config"]
    }

    fn keywords(&self) -> &'static [&'static str] {
        &["NestFactory", "Controller", "Module", "registerAs"]
    }

    fn call(&self, machine: &mut Machine, name: &str, call: &Call) -> Option<Value> {
        if name != "@nestjs/core.NestFactory.create" {
            return None;
        }
        let application = machine.new_router(&Self, APPLICATION, call.site);
        machine.router_mut(application).is_application = true;
        machine.set_router_member(application, "#module", call.at(0));
        Some(machine.router_value(application))
    }

    fn method(&self, machine: &mut Machine, router: RouterId, name: &str, call: &Call) -> Option<Value> {
        let this = machine.router_value(router);
        match name {
            "setGlobalPrefix" => {
                machine.set_router_member(router, "#prefix", call.at(0));
                machine.set_router_member(router, "#prefix options", call.at(1));
            }
            "enableVersioning" => machine.set_router_member(router, "#versioning", call.at(0)),
            "use" | "useGlobalGuards" | "useGlobalInterceptors" | "useGlobalPipes" | "useGlobalFilters" => {
                let has_path = machine.text(&call.at(0)).is_some();
                let under = machine.path_part(has_path.then(|| call.at(0)));
                machine.guard(router, Reach::Router, under, &call.positional, call.site);
            }
            "apply" => {
                let middleware = machine.new_list(call.positional.clone());
                machine.set_router_member(router, "#middleware", middleware);
            }
            "exclude" => {}
            "forRoutes" if machine.router_mut(router).kind == CONSUMER => {
                let middleware = machine.option(&this, "#middleware")?;
                let mut applied =
                    machine.option(&this, "#applied").map_or(Vec::new(), |applied| machine.items(&applied));
                applied.extend(
                    call.positional.iter().map(|target| machine.new_list(vec![target.clone(), middleware.clone()])),
                );
                let applied = machine.new_list(applied);
                machine.set_router_member(router, "#applied", applied);
            }
            _ => return None,
        }
        Some(this)
    }

    fn finish(&self, machine: &mut Machine) {
        let applications = machine.routers_of(APPLICATION);
        let mut served = Vec::new();
        for &application in &applications {
            let prefix = machine.option(&machine.router_value(application), "#prefix");
            if let Some(prefix) = prefix.and_then(|prefix| configured(machine, &prefix)) {
                machine.set_router_member(application, "#prefix", prefix);
            }
            let mut modules = Modules::default();
            let root = machine.member(&machine.router_value(application), &"#module".into());
            modules.visit(machine, &root, application);
            // The root module has no readable `@Module`, as in compiled code where decorators have become helper calls.
            // Record an unresolved mount.
            if modules.controllers.is_empty() && mark(machine, &root, "Module").is_none() {
                let site = machine.router_mut(application).site;
                machine.mount(application, PathPart::default(), None, &[], site);
            }
            served.extend(&modules.controllers.iter().map(|(controller, _)| *controller).collect::<Vec<_>>());
            modules.serve(machine, application);
        }
        for class in machine.classes().into_iter().filter(|class| !served.contains(class)) {
            if let Some(call) = mark(machine, &class.into(), "Controller").and_then(|mark| mark.call) {
                let stray = machine.new_router(&Self, "controller", call.site);
                let settings = applications.first().map(|application| machine.router_value(*application));
                Controller {
                    class,
                    module_path: PathPart::default(),
                    settings: settings.unwrap_or_default(),
                    guards: Vec::new(),
                }
                .add(machine, stray);
            }
        }
    }

    fn spell(&self, path: &str) -> String {
        paths::from_colons(path.trim_end_matches('/'))
    }
}

/// Finds the default value of `config.get("app.prefix")` in `registerAs("app", factory)` or
/// `ConfigModule.forRoot({ load })`.
fn configured(machine: &mut Machine, setting: &Value) -> Option<Value> {
    let read = machine.term(setting).filter(|term| matches!(term.last(), "get" | "getOrThrow"))?.call?;
    let key = machine.text(&read.at(0))?;
    let mut factories: Vec<(String, Value)> = Vec::new();
    for (_, call) in machine.foreign_calls("@nestjs/config.registerAs") {
        factories.extend(machine.text(&call.at(0)).map(|name| (format!("{name}."), call.at(1))));
    }
    for (_, call) in machine.foreign_calls("@nestjs/config.ConfigModule.forRoot") {
        let loaded = machine.option(&call.at(0), "load").map_or(Vec::new(), |loaded| machine.items(&loaded));
        factories.extend(loaded.into_iter().map(|factory| (String::new(), factory)));
    }
    factories.iter().find_map(|(namespace, factory)| {
        let mut names = key.strip_prefix(namespace)?.split('.');
        let settings = machine.call_with(factory, Vec::new(), &read);
        Some(names.try_fold(settings, |owner, name| machine.option(&owner, name))?.guessed())
    })
}

/// What an application's modules declare.
#[derive(Default)]
struct Modules {
    seen: Vec<ObjectId>,
    /// Each controller, with its module.
    controllers: Vec<(ObjectId, Option<ObjectId>)>,
    /// The paths that `RouterModule` gives to modules.
    paths: Vec<(ObjectId, PathPart)>,
    /// Pairs of a controller or path, and the middleware that applies to it.
    middleware: Vec<(Value, Value)>,
}

impl Modules {
    fn visit(&mut self, machine: &mut Machine, module: &Value, application: RouterId) {
        let module = machine.force(module);
        if let Some((term, call)) = machine.term(&module).and_then(|term| Some((term.clone(), term.call?))) {
            if term.last() == "forwardRef" {
                let module = machine.call_with(&call.at(0), Vec::new(), &call);
                machine.descend(|machine| self.visit(machine, &module, application));
            } else if term.name.contains("RouterModule.") {
                self.route(machine, &call.at(0), &PathPart::default());
            }
        }
        let Some(object) = module.object().filter(|object| !self.seen.contains(object)) else { return };
        self.seen.push(object);
        // A dynamic module is an object that holds its own metadata, with its class under `module`.
        let dynamic = machine.option(&module, "module").filter(|_| machine.class(&module).is_none());
        let class = machine.class(dynamic.as_ref().unwrap_or(&module));
        let metadata = first_argument(mark(machine, &module, "Module")).unwrap_or(module.clone());
        let mut listed =
            |name: &str| machine.option(&metadata, name).map_or(Vec::new(), |list| machine.flattened(&[list]));
        let (controllers, providers, imports) = (listed("controllers"), listed("providers"), listed("imports"));
        self.controllers.extend(controllers.iter().filter_map(|controller| Some((machine.class(controller)?, class))));
        let site = Site { position: machine.position(class.unwrap_or(object)), line: 0 };
        for provider in providers {
            let token = machine.option(&provider, "provide").and_then(|token| machine.term(&token));
            if token.is_some_and(|token| GLOBAL_PROVIDERS.contains(&token.last())) {
                machine.guard(application, Reach::Router, PathPart::default(), &[provider], site);
            }
        }
        if let Some(configure) = machine.class(&module).and_then(|class| machine.class_member(class, "configure")) {
            let consumer = machine.new_router(&Nest, CONSUMER, site);
            let consumer = machine.router_value(consumer);
            machine.call_with(&configure, vec![consumer.clone()], &Call::new(site, Vec::new()));
            for pair in machine.option(&consumer, "#applied").map_or(Vec::new(), |applied| machine.items(&applied)) {
                self.middleware.push((machine.member(&pair, &"0".into()), machine.member(&pair, &"1".into())));
            }
        }
        for import in dynamic.iter().chain(&imports) {
            machine.descend(|machine| self.visit(machine, import, application));
        }
    }

    fn route(&mut self, machine: &mut Machine, routes: &Value, prefix: &PathPart) {
        for route in machine.items(routes) {
            let own = machine.option(&route, "path");
            let path = machine.path_part(own).map(|path| paths::join(&prefix.text, path));
            let module = machine.option(&route, "module").unwrap_or(route.clone());
            self.paths.extend(machine.class(&module).map(|module| (module, path.clone())));
            if let Some(children) = machine.option(&route, "children") {
                machine.descend(|machine| self.route(machine, &children, &path));
            }
        }
    }

    fn serve(self, machine: &mut Machine, application: RouterId) {
        let settings = machine.router_value(application);
        for &(class, module) in &self.controllers {
            let module_path =
                self.paths.iter().find(|(routed, _)| Some(*routed) == module).map(|(_, path)| path.clone());
            let is_for_it = |(target, _): &&(Value, Value)| machine.class(target) == Some(class);
            let guards = self.middleware.iter().filter(is_for_it).map(|(_, middleware)| middleware.clone()).collect();
            Controller { class, module_path: module_path.unwrap_or_default(), settings: settings.clone(), guards }
                .add(machine, application);
        }
        let prefix = machine.option(&settings, "#prefix");
        let (prefix, is_versioned) = (machine.path_part(prefix), machine.option(&settings, "#versioning").is_some());
        for (target, middleware) in self.middleware.into_iter() {
            if machine.class(&target).is_none() {
                let path = machine.option(&target, "path").unwrap_or(target);
                let path = machine.path_part(Some(path));
                let under = if is_versioned || path.text.contains('*') && path.text.len() < 10 {
                    PathPart::default()
                } else {
                    prefix.map(|prefix| paths::join(prefix, &path.text))
                };
                let site = Site { line: 0, ..machine.router_mut(application).site };
                machine.guard(application, Reach::Router, under, &[middleware], site);
            }
        }
    }
}

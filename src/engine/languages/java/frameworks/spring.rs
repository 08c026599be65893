//! Finds the routes of annotated controllers in Spring MVC and WebFlux.

use super::annotations::{add_generated, annotation, intercept, is_concrete, mapped_methods, nearest};
use super::properties::Properties;
use crate::engine::routes::program::Word;
use crate::engine::routes::routers::{ANY, PathPart, Route, VERBS};
use crate::engine::routes::value::{ObjectId, last_name};
use crate::engine::routes::{Framework, Machine, RouterId, Site, Value, paths};

pub(super) struct Spring;

/// Annotations and supertypes of classes that take part in every request.
const INTERCEPTING: [&str; 11] = [
    "ControllerAdvice",
    "RestControllerAdvice",
    "EnableWebSecurity",
    "EnableWebFluxSecurity",
    "Filter",
    "WebFilter",
    "GenericFilterBean",
    "OncePerRequestFilter",
    "HandlerInterceptor",
    "WebMvcConfigurer",
    "WebSecurityConfigurerAdapter",
];
/// Annotations of a controller's methods that run beside each of its handlers.
const HOOKS: [&str; 3] = ["ModelAttribute", "InitBinder", "ExceptionHandler"];

impl Framework for Spring {
    fn packages(&self) -> &'static [&'static str] {
        &["org.springframework", "jakarta.servlet", "javax.servlet"]
    }

    fn keywords(&self) -> &'static [&'static str] {
        &[
            "SpringBootApplication",
            "RestController",
            "Controller",
            "RequestMapping",
            "GetMapping",
            "PostMapping",
            "PutMapping",
            "PatchMapping",
            "DeleteMapping",
            "ControllerAdvice",
            "RestControllerAdvice",
            "EnableWebSecurity",
            "EnableWebFluxSecurity",
            "SecurityFilterChain",
            "FilterChain",
            "WebFilter",
            "HandlerInterceptor",
            "WebMvcConfigurer",
        ]
    }

    fn follows_importers(&self) -> bool {
        false
    }

    fn finish(&self, machine: &mut Machine) {
        let classes = machine.classes();
        let is = |machine: &mut Machine, class: &ObjectId, names: &[&str]| {
            annotation(machine, &(*class).into(), names, 0).is_some()
        };
        let mut mains: Vec<ObjectId> =
            classes.iter().copied().filter(|class| is(machine, class, &["SpringBootApplication"])).collect();
        let is_controller = |class: &&ObjectId| {
            let is_concrete = is_concrete(machine, **class);
            let mut lineage = machine.lineage(**class).into_iter().filter_map(|base| base.object());
            is_concrete && lineage.any(|base| is(machine, &base, &["RestController", "Controller"]))
        };
        let controllers: Vec<ObjectId> = classes.iter().filter(is_controller).copied().collect();
        if mains.is_empty() {
            mains.extend(controllers.first());
        }
        let applications: Vec<Application> = mains.into_iter().map(|main| Application::new(machine, main)).collect();
        for class in classes {
            let Some(application) = nearest(machine, &applications, |it| it.main, class) else { return };
            let bases = machine.foreign_bases(class);
            if controllers.contains(&class) {
                application.add_controller(machine, class);
            } else if is(machine, &class, &INTERCEPTING)
                || bases.iter().any(|base| INTERCEPTING.contains(&last_name(base)))
            {
                intercept(machine, application.router, class);
            }
        }
    }
}

struct Mapping {
    paths: Vec<PathPart>,
    methods: Vec<String>,
    site: Site,
}

fn mapping(machine: &mut Machine, definition: &Value) -> Option<Mapping> {
    let names = ["RequestMapping", "GetMapping", "PostMapping", "PutMapping", "PatchMapping", "DeleteMapping"];
    let (name, call) = annotation(machine, definition, &names, 0)?;
    let listed = machine.flattened(&call.keywords(&["value", "path"]));
    let mut paths: Vec<PathPart> = listed.into_iter().map(|path| machine.path_part(Some(path))).collect();
    paths.extend(paths.is_empty().then(PathPart::default));
    let verb = Some(name.trim_end_matches("Mapping").to_lowercase()).filter(|verb| VERBS.contains(&verb.as_str()));
    let methods = verb.map(|verb| Value::text(&verb)).or(call.keyword("method"));
    Some(Mapping {
        paths,
        methods: methods.map_or(Vec::new(), |methods| machine.http_methods(&methods)),
        site: call.site,
    })
}

struct Application {
    main: ObjectId,
    router: RouterId,
    properties: Properties,
}

impl Application {
    fn new(machine: &mut Machine, main: ObjectId) -> Self {
        let position = machine.position(main);
        let properties = Properties::of(machine.snapshot(), machine.path(position.file));
        let router = machine.new_router(&Spring, "application", Site { position, line: 0 });
        machine.router_mut(router).is_application = true;
        machine.router_mut(router).prefix = properties.context_path();
        Self { main, router, properties }
    }

    fn add_controller(&self, machine: &mut Machine, class: ObjectId) {
        let lineage = machine.lineage(class);
        let outer = lineage.iter().find_map(|base| mapping(machine, base));
        let methods = machine.methods(class);
        let is_hook = |(_, method): &&(Word, Value)| {
            annotation(machine, method, &HOOKS, 0).is_some() && mapping(machine, method).is_none()
        };
        let guards: Vec<Value> = methods.iter().filter(is_hook).map(|(_, method)| method.clone()).collect();
        for prefix in outer.as_ref().map_or(&[PathPart::default()][..], |outer| &outer.paths) {
            add_generated(machine, self.router, class, self.properties.resolve(prefix));
        }
        for (own, declaration, answer) in mapped_methods(machine, class, mapping) {
            let mut verbs = [outer.as_ref().map_or(&[][..], |outer| &outer.methods), &own.methods].concat();
            verbs.extend(verbs.is_empty().then(|| ANY.to_owned()));
            let (handlers, guards) = ([class.into(), answer], [&guards[..], &[declaration]].concat());
            for prefix in outer.as_ref().map_or(&[PathPart::default()][..], |outer| &outer.paths) {
                for (tail, method) in own.paths.iter().flat_map(|tail| verbs.iter().map(move |verb| (tail, verb))) {
                    let path = PathPart { text: paths::join(&prefix.text, &tail.text), guessed: false };
                    let path = self.properties.resolve(&path);
                    machine.add_route(
                        self.router,
                        Route { method, path, handlers: &handlers, guards: &guards, site: own.site },
                    );
                }
            }
        }
    }
}

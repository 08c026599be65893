//! Finds the routes of annotated controllers in Spring MVC and WebFlux.

use std::rc::Rc;

use super::lower::ABSTRACT;
use super::properties::Properties;
use crate::engine::routes::program::Word;
use crate::engine::routes::routers::{ANY, PathPart, Reach, Route, VERBS};
use crate::engine::routes::value::{Kind, ObjectId, last_name};
use crate::engine::routes::{Call, Framework, Machine, RouterId, Site, Value, paths};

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
/// How many levels of the repository's own meta-annotations are followed to find one of Spring's.
const MAX_META_DEPTH: u32 = 3;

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
            let is_concrete = machine.class_member(**class, ABSTRACT).is_some_and(|it| it.kind == Kind::Bool(false));
            let mut lineage = machine.lineage(**class).into_iter().filter_map(|base| base.object());
            is_concrete && lineage.any(|base| is(machine, &base, &["RestController", "Controller"]))
        };
        let controllers: Vec<ObjectId> = classes.iter().filter(is_controller).copied().collect();
        if mains.is_empty() {
            mains.extend(controllers.first());
        }
        let applications: Vec<Application> = mains.into_iter().map(|main| Application::new(machine, main)).collect();
        for class in classes {
            let Some(application) = Application::nearest(machine, &applications, class) else { return };
            let bases = machine.foreign_bases(class);
            if controllers.contains(&class) {
                application.add_controller(machine, class);
            } else if is(machine, &class, &INTERCEPTING)
                || bases.iter().any(|base| INTERCEPTING.contains(&last_name(base)))
            {
                let guards: Vec<Value> =
                    machine.methods(class).into_iter().map(|(_, method)| method).chain([class.into()]).collect();
                let site = Site { position: machine.position(class), line: 0 };
                machine.guard(application.router, Reach::Router, PathPart::default(), &guards, site);
            }
        }
    }
}

/// The first of the named annotations on a definition, directly or through an annotation of the repository's own.
fn annotation(machine: &mut Machine, definition: &Value, names: &[&str], depth: u32) -> Option<(String, Rc<Call>)> {
    if let Some(mark) = machine.marks(definition).into_iter().find(|mark| names.contains(&mark.last())) {
        return Some((mark.last().to_owned(), mark.call?));
    }
    machine.own_marks(definition).iter().filter(|_| depth < MAX_META_DEPTH).find_map(|own| {
        let class = machine.class_of(own)?;
        let (name, call) = annotation(machine, &class.into(), names, depth + 1)?;
        let mut call = Call::clone(&call);
        call.named.extend(machine.entries(own));
        call.site = Site { position: machine.position(definition.object()?), line: 0 };
        Some((name, Rc::new(call)))
    })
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

/// A signature's name and number of parameters. An override of a generic method may differ in everything else.
fn outline(signature: &str) -> (Option<&str>, usize) {
    (signature.split('(').next(), signature.matches(',').count())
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

    fn nearest<'a>(machine: &Machine, applications: &'a [Self], class: ObjectId) -> Option<&'a Self> {
        let folders = |class: ObjectId| machine.path(machine.position(class).file).folder_names();
        let shared =
            |application: &&Self| folders(application.main).zip(folders(class)).take_while(|(a, b)| a == b).count();
        applications.iter().rev().max_by_key(shared)
    }

    fn add_controller(&self, machine: &mut Machine, class: ObjectId) {
        let lineage = machine.lineage(class);
        let outer = lineage.iter().find_map(|base| mapping(machine, base));
        let methods = machine.methods(class);
        let is_hook = |(_, method): &&(Word, Value)| {
            annotation(machine, method, &HOOKS, 0).is_some() && mapping(machine, method).is_none()
        };
        let guards: Vec<Value> = methods.iter().filter(is_hook).map(|(_, method)| method.clone()).collect();
        let mut mapped: Vec<Word> = Vec::new();
        for (signature, declaration) in lineage.iter().flat_map(|base| machine.entries(base)).collect::<Vec<_>>() {
            let own = machine
                .function(&declaration)
                .filter(|_| !mapped.contains(&signature))
                .and_then(|_| mapping(machine, &declaration));
            let Some(own) = own else { continue };
            let is_like =
                |(other, _): &&(Word, Value)| outline(other) == outline(&signature) && !mapped.contains(other);
            let overriding = machine.entries(&class.into());
            let answer = overriding
                .iter()
                .find(|(other, _)| *other == signature)
                .or(overriding.iter().chain(&methods).find(is_like));
            let (overridden, answer) = answer.cloned().unwrap_or((signature.clone(), declaration.clone()));
            mapped.extend([signature, overridden]);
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

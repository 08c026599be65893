//! Finds the routes of JAX-RS (Jakarta REST) resources, as Jersey, RESTEasy, Quarkus and Dropwizard serve them.

use std::sync::LazyLock;

use regex::Regex;

use super::annotations::{add_generated, annotation, intercept, is_concrete, mapped_methods, nearest};
use super::properties::Properties;
use crate::engine::routes::routers::{PathPart, Route};
use crate::engine::routes::value::{ObjectId, last_name};
use crate::engine::routes::{Framework, Machine, RouterId, Site, Value, paths};

pub(super) struct JaxRs;

const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
/// Supertypes of classes that take part in every request.
const INTERCEPTING: [&str; 5] =
    ["ContainerRequestFilter", "ContainerResponseFilter", "ExceptionMapper", "ReaderInterceptor", "WriterInterceptor"];
const PATH_PROPERTIES: [&str; 4] =
    ["quarkus.rest.path", "quarkus.resteasy-reactive.path", "quarkus.resteasy.path", "spring.jersey.application-path"];
/// The names that code uses to serve the resources under a servlet's URL pattern.
const SERVLETS: [&str; 3] = ["ServletContainer", "HttpServletDispatcher", "setUrlPattern"];

impl Framework for JaxRs {
    fn packages(&self) -> &'static [&'static str] {
        &["jakarta.ws.rs", "javax.ws.rs"]
    }

    fn keywords(&self) -> &'static [&'static str] {
        &[
            "ApplicationPath",
            "Path",
            "GET",
            "POST",
            "PUT",
            "PATCH",
            "DELETE",
            "ContainerRequestFilter",
            "ContainerResponseFilter",
            "ExceptionMapper",
            "ReaderInterceptor",
            "WriterInterceptor",
        ]
    }

    fn follows_importers(&self) -> bool {
        false
    }

    fn follows_subtypes(&self) -> bool {
        true
    }

    fn finish(&self, machine: &mut Machine) {
        let mut classes = machine.classes();
        classes.retain(|&class| is_concrete(machine, class));
        let resources: Vec<(ObjectId, PathPart)> =
            classes.iter().filter_map(|&class| Some((class, root_path(machine, class)?))).collect();
        let Some(&(first, _)) = resources.first() else { return };
        let mut mains = classes.clone();
        mains.retain(|&class| path_of(machine, &class.into(), "ApplicationPath").is_some());
        if mains.is_empty() {
            mains.push(first);
        }
        let applications: Vec<(ObjectId, RouterId)> =
            mains.into_iter().map(|main| (main, new_application(machine, main))).collect();
        for class in classes {
            let Some(&(_, router)) = nearest(machine, &applications, |it| it.0, class) else { return };
            if let Some((_, path)) = resources.iter().find(|(resource, _)| *resource == class) {
                add_generated(machine, router, class, PathPart::default());
                add_resource(machine, router, class, path, &mut Vec::new(), &[]);
            } else if machine.foreign_bases(class).iter().any(|base| INTERCEPTING.contains(&last_name(base))) {
                intercept(machine, router, class);
            }
        }
    }
}

fn path_of(machine: &mut Machine, definition: &Value, name: &str) -> Option<PathPart> {
    let (_, call) = annotation(machine, definition, &[name], 0)?;
    Some(machine.path_part(call.keyword("value")))
}

/// The `@Path` of a class or of one of its supertypes.
fn root_path(machine: &mut Machine, class: ObjectId) -> Option<PathPart> {
    machine.lineage(class).iter().find_map(|base| path_of(machine, base, "Path"))
}

fn new_application(machine: &mut Machine, main: ObjectId) -> RouterId {
    let position = machine.position(main);
    let properties = Properties::of(machine.snapshot(), machine.path(position.file));
    let declared = path_of(machine, &main.into(), "ApplicationPath").or_else(|| servlet_path(machine));
    let own = declared.unwrap_or_else(|| properties.path(&PATH_PROPERTIES));
    let root = properties.path(&["quarkus.http.root-path", "server.servlet.context-path"]);
    let router = machine.new_router(&JaxRs, "jax-rs", Site { position, line: 0 });
    machine.router_mut(router).is_application = true;
    machine.router_mut(router).prefix = own.map(|own| paths::join(&root.text, own.trim_end_matches('*')));
    router
}

/// The URL pattern of the servlet that serves the resources, from `web.xml` or from the code that creates it.
fn servlet_path(machine: &Machine) -> Option<PathPart> {
    let snapshot = machine.snapshot();
    let descriptors = snapshot.files().filter(|entry| entry.path.as_str().ends_with("main/webapp/WEB-INF/web.xml"));
    let declared =
        descriptors.filter_map(|entry| snapshot.text(entry.path.as_str())).find_map(|it| mapped_pattern(&it));
    declared.map(PathPart::new).or_else(|| {
        let patterns = machine.urls_beside(&SERVLETS).into_iter().filter(|url| url.ends_with("/*") && *url != "/*");
        Some(PathPart { text: patterns.min_by_key(|url| url.len())?.to_owned(), guessed: true })
    })
}

fn mapped_pattern(descriptor: &str) -> Option<String> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let name = r"\s*<servlet-name>\s*([^<]*?)\s*</servlet-name>\s*";
        [format!(r"{name}<servlet-class>([^<]*)"), format!(r"{name}<url-pattern>\s*([^<\s]*)")]
            .map(|pattern| Regex::new(&pattern).expect("a valid pattern"))
    });
    let is_rest = |text: &str| ["jersey", "resteasy", "cxf", "ws.rs"].iter().any(|word| text.contains(word));
    let [servlet, mapping] = &*PATTERNS;
    let servlets: Vec<_> = servlet.captures_iter(descriptor).filter(|servlet| is_rest(&servlet[2])).collect();
    let serves = |name: &str| is_rest(name) || servlets.iter().any(|servlet| &servlet[1] == name);
    mapping.captures_iter(descriptor).find(|mapping| serves(&mapping[1])).map(|mapping| mapping[2].to_owned())
}

struct Mapping {
    path: PathPart,
    /// `None` for a sub-resource locator, which returns the object that has the routes.
    method: Option<String>,
    site: Site,
}

fn mapping(machine: &mut Machine, definition: &Value) -> Option<Mapping> {
    let method = annotation(machine, definition, &METHODS, 0);
    let path = annotation(machine, definition, &["Path"], 0).map(|(_, call)| call);
    let site = method.as_ref().map(|(_, call)| call.site).or(path.as_ref().map(|call| call.site))?;
    let path = machine.path_part(path.and_then(|call| call.keyword("value")));
    Some(Mapping { path, method: method.map(|(name, _)| name), site })
}

/// Adds the routes of a resource class. `outer` holds the parent resources that led to this one, and `locators` holds
/// the sub-resource locator methods that were followed.
fn add_resource(
    machine: &mut Machine,
    router: RouterId,
    class: ObjectId,
    prefix: &PathPart,
    outer: &mut Vec<ObjectId>,
    locators: &[Value],
) {
    outer.push(class);
    for (Mapping { path, method, site }, declaration, answer) in mapped_methods(machine, class, mapping) {
        let path = path.map(|path| paths::join_without_root(&prefix.text, path));
        let guards = [locators, &[declaration, answer.clone()]].concat();
        if let Some(method) = &method {
            let handlers = [class.into(), answer];
            machine.add_route(router, Route { method, path, handlers: &handlers, guards: &guards, site });
            continue;
        }
        match machine.returned_class(&answer).map(|declared| implementation(machine, declared)) {
            Some(inner) if !outer.contains(&inner) && !mapped_methods(machine, inner, mapping).is_empty() => {
                machine.descend(|machine| add_resource(machine, router, inner, &path, outer, &guards));
            }
            _ => machine.mount(router, path, None, &[], site),
        }
    }
    outer.pop();
}

/// The only concrete class that implements an abstract one, or else the class itself.
fn implementation(machine: &mut Machine, declared: ObjectId) -> ObjectId {
    if is_concrete(machine, declared) {
        return declared;
    }
    let mut classes = machine.classes();
    classes.retain(|&class| {
        is_concrete(machine, class) && machine.lineage(class).iter().any(|base| base.object() == Some(declared))
    });
    if let [only] = classes[..] { only } else { declared }
}

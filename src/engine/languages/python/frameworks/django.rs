//! Finds the routes in Django's URLconfs.

use super::django_views;
use crate::engine::routes::machine::FILE;
use crate::engine::routes::routers::{PathPart, Reach};
use crate::engine::routes::value::{Kind, Term};
use crate::engine::routes::{Call, Framework, Machine, Position, RouterId, Site, Value, paths};
use crate::engine::syntax::facts::{Facts, Name};

pub(super) struct Django;

const URLCONF: &str = "urlconf";
const ROOT: &str = "ROOT_URLCONF";
const FOR_ANY_REQUEST: [&str; 3] = ["MIDDLEWARE", "AUTHENTICATION_BACKENDS", "CSRF_FAILURE_VIEW"];
const ERROR_VIEWS: [&str; 4] = ["handler400", "handler403", "handler404", "handler500"];

impl Framework for Django {
    fn packages(&self) -> &'static [&'static str] {
        &["django.urls", "django.conf.urls"]
    }

    fn keywords(&self) -> &'static [&'static str] {
        &["urlpatterns"]
    }

    fn is_entry(&self, facts: &Facts) -> bool {
        facts.symbols.iter().any(|symbol| symbol.name == const { Name::of(ROOT) })
    }

    fn follows_importers(&self) -> bool {
        false
    }

    fn finish(&self, machine: &mut Machine) {
        let mut reader = Reader::default();
        for (file, settings) in machine.roots() {
            machine.stand_in(file);
            let Some(name) = machine.option(&settings, ROOT).and_then(|name| machine.text(&name)) else { continue };
            let urlconf = machine.import_dotted(&name);
            if let Some(router) = reader.urlconf(machine, &urlconf) {
                machine.router_mut(router).is_application = true;
                add_middleware(machine, router, &settings, &urlconf);
            }
        }
        // A URLconf that is never included is normally not served. But if no URLconf was found, or an include could not
        // be resolved, any of them may be.
        if reader.urlconfs.is_empty() || reader.has_lost_includes {
            for (_, module) in machine.roots() {
                reader.urlconf(machine, &module);
            }
        }
    }

    fn spell(&self, path: &str) -> String {
        path.to_owned()
    }

    fn join(&self, prefix: &str, path: &str) -> String {
        format!("{prefix}{path}")
    }
}

/// Adds the middleware and handlers from the settings and the root URLconf that may run for any request.
fn add_middleware(machine: &mut Machine, application: RouterId, settings: &Value, urlconf: &Value) {
    let mut names: Vec<Value> = FOR_ANY_REQUEST.iter().filter_map(|name| machine.option(settings, name)).collect();
    names.extend(ERROR_VIEWS.iter().filter_map(|name| machine.option(urlconf, name)));
    let engines = Vec::from_iter(machine.option(settings, "TEMPLATES"));
    for engine in machine.flattened(&engines) {
        let options = machine.option(&engine, "OPTIONS");
        names.extend(options.and_then(|options| machine.option(&options, "context_processors")));
    }
    let rest_framework = machine.option(settings, "REST_FRAMEWORK").unwrap_or_default();
    names.extend(machine.entries(&rest_framework).into_iter().map(|(_, names)| names));
    let mut guards = Vec::new();
    for name in machine.flattened(&names) {
        guards.extend(machine.function(&name).map(|_| name.clone()));
        let Some(name) = machine.text(&name).filter(|name| name.contains('.')) else { continue };
        let middleware = machine.import_dotted(&name);
        let methods = machine.class(&middleware).map_or(Vec::new(), |class| machine.methods(class));
        guards.extend(methods.into_iter().map(|(_, method)| method).chain([middleware]));
    }
    let site = machine.router_mut(application).site;
    machine.guard(application, Reach::Router, PathPart::default(), &guards, site);
}

/// `reverse` accepts both the application namespace of included patterns and their instance namespace.
fn add_namespaces(machine: &mut Machine, router: RouterId, namespaces: &[Value]) {
    for namespace in namespaces {
        if let Some(namespace) = machine.text(namespace) {
            machine.router_mut(router).name_prefixes.push(format!("{namespace}:"));
        }
    }
}

/// Whether a term is the `urls` of an unrecognised router, which may route to this repository's views.
fn is_unknown_router(machine: &mut Machine, term: &Term) -> bool {
    let Some(owner) = term.receiver.as_ref().filter(|_| term.last() == "urls") else { return false };
    let owner = machine.force(owner);
    // Django's admin adds only its own views.
    let is_admin = |name: &str| name.contains("Admin") || name.ends_with("Site");
    if let Some(class) = machine.class_of(&owner) {
        return !machine.foreign_bases(class).iter().any(|base| is_admin(base));
    }
    match machine.term(&owner) {
        Some(made) => made.call.is_some() && !is_admin(&made.name),
        None => owner.kind == Kind::Unknown,
    }
}

#[derive(Default)]
struct Reader {
    urlconfs: Vec<(Kind, RouterId)>,
    has_lost_includes: bool,
}

impl Reader {
    fn urlconf(&mut self, machine: &mut Machine, module: &Value) -> Option<RouterId> {
        let module = machine.force(module);
        if let Some((_, router)) = self.urlconfs.iter().find(|(known, _)| *known == module.kind) {
            return Some(*router);
        }
        let patterns = machine.option(&module, "urlpatterns").filter(|_| machine.option(&module, FILE).is_some())?;
        let site = Site { position: Position { byte: 0, ..machine.position(module.object()?) }, line: 0 };
        let router = machine.new_router(&Django, URLCONF, site);
        self.urlconfs.push((module.kind, router));
        self.patterns(machine, router, &patterns);
        Some(router)
    }

    fn patterns(&mut self, machine: &mut Machine, router: RouterId, patterns: &Value) {
        machine.descend(|machine| {
            for pattern in machine.flattened(std::slice::from_ref(patterns)) {
                if let Some(term) = machine.term(&pattern) {
                    self.pattern(machine, router, &term);
                }
            }
        });
    }

    fn pattern(&mut self, machine: &mut Machine, router: RouterId, term: &Term) {
        let Some(call) = &term.call else {
            // The `urls` of a REST framework's router.
            if let Some(child) = term.receiver.as_ref().and_then(|child| machine.router(child)) {
                let site = Site { line: 0, ..machine.router_mut(child).site };
                machine.mount(router, PathPart::default(), Some(child), &[], site);
            } else if is_unknown_router(machine, term) {
                let site = machine.router_mut(router).site;
                machine.mount(router, PathPart::default(), None, &[], site);
            }
            return;
        };
        match term.last() {
            "path" => self.entry(machine, router, call, paths::from_angles),
            "re_path" | "url" => self.entry(machine, router, call, paths::from_pattern),
            "i18n_patterns" => {
                let is_bare = call.keyword("prefix_default_language").is_some_and(|it| it.kind == Kind::Bool(false));
                let prefix = PathPart::new(if is_bare { "" } else { "{language}/" });
                let branch = machine.new_branch(router, URLCONF, prefix, &[], call.site);
                call.positional.iter().for_each(|pattern| self.patterns(machine, branch, pattern));
            }
            "+" | "format_suffix_patterns" => {
                call.positional.iter().for_each(|patterns| self.patterns(machine, router, patterns))
            }
            _ => {}
        }
    }

    fn entry(&mut self, machine: &mut Machine, router: RouterId, call: &Call, spell: fn(&str) -> String) {
        let path = machine.path_part(Some(call.argument(0, "route").unwrap_or_default())).map(spell);
        let view = call.argument(1, "view").unwrap_or_default();
        let mut namespaces: Vec<Value> = Vec::new();
        let included = match machine.wrapped_call(&view, "include").and_then(|include| include.call) {
            Some(include) => {
                namespaces.extend(include.argument(1, "namespace"));
                include.at(0)
            }
            None if machine.list(&view).is_some() || machine.term(&view).is_some_and(|it| it.last() == "urls") => view,
            None => {
                let name = call.argument(3, "name").and_then(|name| machine.text(&name));
                machine.add_named(router, name.as_deref(), |machine| {
                    django_views::add(machine, router, path, &view, call)
                });
                return;
            }
        };
        // The argument may be a `(patterns, app_name)` pair.
        let pair =
            machine.list(&included).filter(|pair| pair.get(1).is_some_and(|name| machine.force(name).is_scalar()));
        namespaces.extend(pair.as_ref().map(|pair| pair[1].clone()));
        let included = pair.map_or(included, |pair| pair[0].clone());
        let included = machine.force(&included);
        let module = match &included.kind {
            Kind::Text(name) => {
                machine.stand_in(call.site.position.file);
                machine.text(&included).map(|_| machine.import_dotted(name))
            }
            Kind::Object(_) => Some(included),
            Kind::Unknown => None,
            _ => {
                let branch = machine.new_branch(router, URLCONF, path, &[], call.site);
                add_namespaces(machine, branch, &namespaces);
                return self.patterns(machine, branch, &included);
            }
        };
        // Another package's URLconf holds none of this repository's code.
        if module.as_ref().is_none_or(|module| machine.term(module).is_none()) {
            let child = module.as_ref().and_then(|module| self.urlconf(machine, module));
            if let (Some(child), Some(module)) = (child, &module) {
                namespaces.extend(machine.option(module, "app_name"));
                add_namespaces(machine, child, &namespaces);
            }
            self.has_lost_includes |= child.is_none();
            machine.mount(router, path, child, &[], call.site);
        }
    }
}

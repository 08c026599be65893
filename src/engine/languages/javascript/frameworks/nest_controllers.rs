//! The routes of one NestJS controller.

use crate::engine::routes::routers::{ANY, PathPart, Route};
use crate::engine::routes::value::{ObjectId, Term};
use crate::engine::routes::{Machine, RouterId, Value, paths};

const ENHANCERS: [&str; 4] = ["UseGuards", "UseInterceptors", "UsePipes", "UseFilters"];

/// Nest's own decorators on a definition, including those bundled by `applyDecorators`.
fn marks(machine: &mut Machine, definition: &Value) -> Vec<Term> {
    let mut marks = machine.marks(definition);
    for bundle in
        marks.clone().iter().filter(|mark| mark.last() == "applyDecorators").filter_map(|mark| mark.call.as_ref())
    {
        marks.extend(bundle.positional.iter().filter_map(|mark| machine.term(mark)));
    }
    marks.retain(|mark| mark.name.starts_with("@nestjs/common"));
    marks
}

pub(super) fn mark(machine: &mut Machine, definition: &Value, name: &str) -> Option<Term> {
    marks(machine, definition).into_iter().find(|mark| mark.last() == name)
}

pub(super) fn first_argument(mark: Option<Term>) -> Option<Value> {
    mark?.call?.positional.first().cloned()
}

pub(super) struct Controller {
    pub class: ObjectId,
    pub module_path: PathPart,
    /// The application's object, which holds the global prefix and the versioning options.
    pub settings: Value,
    pub guards: Vec<Value>,
}

impl Controller {
    pub fn add(mut self, machine: &mut Machine, router: RouterId) {
        let class = Value::from(self.class);
        let lineage = machine.lineage(self.class);
        let options = first_argument(lineage.iter().find_map(|base| mark(machine, base, "Controller")));
        let has_options = options.as_ref().is_some_and(|options| machine.force(options).object().is_some());
        let option = |machine: &mut Machine, name| machine.option(options.as_ref()?, name);
        let bases = if has_options { option(machine, "path") } else { options.clone() };
        let (bases, version) = (alternatives(machine, bases), option(machine, "version"));
        self.guards.extend(enhancers(machine, &class));
        for (_, method) in machine.methods(self.class) {
            let guards = [enhancers(machine, &method), self.guards.clone()].concat();
            let version = first_argument(mark(machine, &method, "Version")).or(version.clone());
            let versions = self.versions(machine, version);
            for (verb, call) in
                marks(machine, &method).into_iter().filter_map(|mark| Some((verb(mark.last())?, mark.call?)))
            {
                for tail in alternatives(machine, call.positional.first().cloned()) {
                    for (version, base) in
                        versions.iter().flat_map(|version| bases.iter().map(move |base| (version, base)))
                    {
                        let local = joined(&[&self.module_path, base, &tail]);
                        let path = joined(&[&self.global_prefix(machine, &local), version, &local]);
                        let handlers = [class.clone(), method.clone()];
                        machine.add_route(
                            router,
                            Route { method: verb, path, handlers: &handlers, guards: &guards, site: call.site },
                        );
                    }
                }
            }
        }
    }

    fn global_prefix(&self, machine: &mut Machine, path: &PathPart) -> PathPart {
        let excluded = machine.option(&self.settings, "#prefix options").and_then(|it| machine.option(&it, "exclude"));
        let plain = |path: &str| paths::from_colons(path.trim_matches('/'));
        let is_excluded = excluded.map_or(Vec::new(), |excluded| machine.items(&excluded)).into_iter().any(|route| {
            let route = machine.option(&route, "path").unwrap_or(route);
            machine.text(&route).is_some_and(|route| match route.split_once(['*', '(', '{']) {
                Some((stem, _)) => path.text.trim_matches('/').starts_with(stem.trim_matches('/')),
                None => plain(&route) == plain(&path.text),
            })
        });
        let prefix = machine.option(&self.settings, "#prefix").filter(|_| !is_excluded);
        machine.path_part(prefix)
    }

    /// The segments that versioning by URI puts before a route.
    fn versions(&self, machine: &mut Machine, own: Option<Value>) -> Vec<PathPart> {
        let versioning = machine.member(&self.settings, &"#versioning".into());
        let kind = machine.option(&versioning, "type").and_then(|kind| machine.term(&kind));
        if machine.term(&versioning).is_some()
            || self.settings.object().is_none()
            || kind.is_some_and(|kind| kind.last() != "URI")
        {
            return vec![PathPart::default()];
        }
        let prefix = machine.option(&versioning, "prefix").unwrap_or(Value::text("v"));
        let prefix = machine.path_part(Some(prefix)).text;
        let versions = own.or_else(|| machine.option(&versioning, "defaultVersion"));
        let segment = |version: PathPart| {
            if version.is_unknown() || version.text.is_empty() {
                PathPart::default()
            } else {
                version.map(|it| format!("{prefix}{it}"))
            }
        };
        alternatives(machine, versions).into_iter().map(segment).collect()
    }
}

fn verb(decorator: &str) -> Option<&'static str> {
    let verbs = [
        ("Get", "GET"),
        ("Sse", "GET"),
        ("Post", "POST"),
        ("Put", "PUT"),
        ("Patch", "PATCH"),
        ("Delete", "DELETE"),
        ("Head", "HEAD"),
        ("Options", "OPTIONS"),
        ("All", ANY),
    ];
    verbs.into_iter().find(|(name, _)| *name == decorator).map(|(_, verb)| verb)
}

/// The guards, interceptors, pipes and filters that a definition's decorators name.
fn enhancers(machine: &mut Machine, definition: &Value) -> Vec<Value> {
    let calls = marks(machine, definition)
        .into_iter()
        .filter(|mark| ENHANCERS.contains(&mark.last()))
        .filter_map(|mark| mark.call);
    calls.flat_map(|call| call.positional.clone()).collect()
}

/// Converts a path or a list of paths to a list. If there is none, the result is the empty path.
fn alternatives(machine: &mut Machine, paths: Option<Value>) -> Vec<PathPart> {
    let paths = paths.map_or(Vec::new(), |paths| machine.items(&paths));
    if paths.is_empty() {
        vec![PathPart::default()]
    } else {
        paths.into_iter().map(|path| machine.path_part(Some(path))).collect()
    }
}

fn joined(path_parts: &[&PathPart]) -> PathPart {
    let text = path_parts.iter().fold(String::new(), |all, path_part| paths::join(&all, &path_part.text));
    PathPart { text, guessed: path_parts.iter().any(|path_part| path_part.guessed) }
}

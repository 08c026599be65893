//! Finds the routes of Next.js, which come from the paths of files: route handlers and pages, under `app/` or `pages/`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;
use crate::engine::routes::routers::{ANY, PathPart, Reach, Route, VERBS};
use crate::engine::routes::{Framework, Machine, RouterId, Value, paths};
use crate::engine::syntax::layout::{FileId, Module};

pub(super) struct Next;

const EXTENSIONS: [&str; 4] = ["tsx", "ts", "jsx", "js"];
const SETTINGS: [&str; 4] = ["next.config.js", "next.config.mjs", "next.config.ts", "next.config.cjs"];
/// The exports of a page or layout that run when it is rendered.
const RENDERING: [&str; 5] = ["default", "generateMetadata", "metadata", "getServerSideProps", "getStaticProps"];

#[derive(Clone, Copy, PartialEq)]
enum FileKind {
    /// It exports a function for each HTTP method.
    RouteHandler,
    /// Its default export answers every method.
    ApiRoute,
    Page,
}

struct RouteFile<'a> {
    /// The folder of the application's `package.json`.
    project: &'a str,
    /// The `app` or `pages` folder.
    routes: &'a str,
    kind: FileKind,
    path: String,
}

impl<'a> RouteFile<'a> {
    fn of(snapshot: &Snapshot, file: &'a RepoPath) -> Option<Self> {
        let is_code = EXTENSIONS.contains(&file.extension()) && !file.stem().ends_with(".d");
        if !is_code && file.extension() != "mdx" {
            return None;
        }
        file.ancestors().find_map(|routes| {
            let (above, name) = routes.rsplit_once('/').unwrap_or(("", routes));
            let mut segments: Vec<&str> = file.relative_to(routes)?.split('/').collect();
            segments.pop();
            let kind = match (name, file.stem()) {
                ("app", _) if segments.iter().any(|it| it.starts_with('_') || it.starts_with("(.")) => return None,
                ("app", "route") => FileKind::RouteHandler,
                ("app", "page") => FileKind::Page,
                ("pages", "_app" | "_document" | "_error" | "_meta" | "_middleware") => return None,
                ("pages", stem) => {
                    if stem != "index" {
                        segments.push(stem);
                    }
                    if segments.first() == Some(&"api") { FileKind::ApiRoute } else { FileKind::Page }
                }
                _ => return None,
            };
            let outside_sources = above.strip_suffix("/src").or((above == "src").then_some(""));
            let project = outside_sources.into_iter().chain([above]).find(|folder| is_project(snapshot, folder))?;
            if name == "app" {
                // Route groups and parallel slots are no part of the URL.
                segments.retain(|segment| !segment.starts_with(['(', '@']));
            }
            let path = segments.iter().map(|segment| spelt(segment)).collect::<Vec<_>>().join("/");
            Some(Self { project, routes, kind, path: format!("/{path}") })
        })
    }
}

/// Converts `[id]`, `[...rest]` and `[[...rest]]`.
fn spelt(segment: &str) -> String {
    match segment.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(name) => format!("{{{}}}", name.trim_matches(['[', ']', '.'])),
        None => segment.replace("%5F", "_"),
    }
}

fn text_in(snapshot: &Snapshot, folder: &str, name: &str) -> Option<String> {
    snapshot.text(&paths::join(folder, name))
}

fn is_project(snapshot: &Snapshot, folder: &str) -> bool {
    let depends_on_next = |manifest: serde_json::Value| {
        ["dependencies", "devDependencies"].iter().any(|list| manifest[list].get("next").is_some())
    };
    SETTINGS.iter().any(|name| snapshot.contains(&paths::join(folder, name)))
        || text_in(snapshot, folder, "package.json").and_then(|text| text.parse().ok()).is_some_and(depends_on_next)
}

impl Framework for Next {
    fn is_route_file(&self, snapshot: &Snapshot, path: &RepoPath) -> bool {
        RouteFile::of(snapshot, path).is_some()
    }

    fn follows_importers(&self) -> bool {
        false
    }

    fn finish(&self, machine: &mut Machine) {
        let snapshot = machine.snapshot();
        let scripts = machine.roots().into_iter().map(|(file, _)| file);
        let documents = (0..).map(FileId).zip(snapshot.entries()).filter(|(_, entry)| entry.path.extension() == "mdx");
        let mut applications: BTreeMap<&str, RouterId> = BTreeMap::new();
        for file in scripts.chain(documents.map(|(file, _)| file)) {
            let Some(route) = RouteFile::of(snapshot, file.path(snapshot)) else { continue };
            let application =
                *applications.entry(route.project).or_insert_with(|| new_application(machine, &route, file));
            add(machine, application, &route, file);
        }
    }

    fn join(&self, prefix: &str, path: &str) -> String {
        paths::join_without_root(prefix, path)
    }
}

/// The file of this name in a folder, with any of the usual extensions.
fn script(snapshot: &Snapshot, folder: &str, stem: &str) -> Option<FileId> {
    EXTENSIONS.iter().find_map(|extension| FileId::find(snapshot, &paths::join(folder, &format!("{stem}.{extension}"))))
}

fn exports(machine: &mut Machine, file: FileId, names: &[&str]) -> Vec<Value> {
    let module = machine.open(Module::File(file));
    names.iter().filter_map(|name| machine.option(&module, name)).collect()
}

fn new_application(machine: &mut Machine, first: &RouteFile, file: FileId) -> RouterId {
    static BASE_PATH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m)^[^/\n]*\bbasePath\s*:\s*["'`](/[^"'`$]*)["'`]"#).expect("a valid pattern"));
    let snapshot = machine.snapshot();
    // Name the application after a file that does not change when routes are added or removed, such as `package.json`.
    let mut names = ["package.json"].iter().chain(&SETTINGS);
    let manifest = names.find_map(|name| FileId::find(snapshot, &paths::join(first.project, name))).unwrap_or(file);
    let application = machine.new_router(&Next, "next", machine.site_of(manifest, ""));
    machine.router_mut(application).is_application = true;
    let settings = SETTINGS.iter().find_map(|name| text_in(snapshot, first.project, name)).unwrap_or_default();
    if let Some(found) = BASE_PATH.captures(&settings) {
        machine.router_mut(application).prefix = PathPart::new(&found[1]);
    }
    let beside = first.routes.rsplit_once('/').map_or("", |(above, _)| above);
    if let Some(file) = ["middleware", "proxy"].iter().find_map(|stem| script(snapshot, beside, stem)) {
        let middleware = exports(machine, file, &["middleware", "proxy", "default", "config"]);
        for prefix in matched_prefixes(machine, file) {
            machine.guard(application, Reach::Router, prefix, &middleware, machine.site_of(file, "middleware"));
        }
    }
    application
}

/// Returns the literal prefix of each path pattern in a middleware's `config.matcher`.
fn matched_prefixes(machine: &mut Machine, file: FileId) -> Vec<PathPart> {
    let matcher = exports(machine, file, &["config"]).pop().and_then(|config| machine.option(&config, "matcher"));
    let mut prefixes = Vec::new();
    for pattern in machine.items(&matcher.unwrap_or_default()) {
        let pattern = machine.text(&pattern).unwrap_or_default();
        let fixed: Vec<&str> = pattern.split('/').take_while(|segment| !segment.contains([':', '(', '*'])).collect();
        prefixes.push(PathPart::new(fixed.join("/")));
    }
    prefixes
}

fn add(machine: &mut Machine, application: RouterId, route: &RouteFile, file: FileId) {
    let path = PathPart::new(&route.path);
    if route.kind == FileKind::RouteHandler {
        for method in VERBS.map(str::to_uppercase) {
            let handlers = exports(machine, file, &[&method]);
            if !handlers.is_empty() {
                let site = machine.site_of(file, &method);
                let route = Route { method: &method, path: path.clone(), handlers: &handlers, guards: &[], site };
                machine.add_route(application, route);
            }
        }
        return;
    }
    let snapshot = machine.snapshot();
    let handlers = exports(machine, file, &["default"]);
    let mut guards = exports(machine, file, &RENDERING);
    if route.kind == FileKind::Page {
        let stems = if route.routes.ends_with("app") { ["layout", "template"] } else { ["_app", "_document"] };
        for folder in file.path(snapshot).ancestors().take_while(|folder| folder.len() >= route.routes.len()) {
            for wrapper in stems.iter().filter_map(|stem| script(snapshot, folder, stem)) {
                guards.extend(exports(machine, wrapper, &RENDERING));
            }
        }
    }
    let method = if route.kind == FileKind::Page { "GET" } else { ANY };
    let site = machine.site_of(file, "default");
    machine.add_route(application, Route { method, path, handlers: &handlers, guards: &guards, site });
}

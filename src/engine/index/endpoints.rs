//! The HTTP endpoints of one commit.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64_with_seed};

use super::{Index, described_routes, unknown_frameworks};
use crate::engine::languages::{CONVENTIONS, LANGUAGES, UnsupportedRouteFiles};
use crate::engine::model::{Cache, CacheKey, Gap, GapKind, Location, RepoPath};
use crate::engine::repo::Snapshot;
pub use crate::engine::routes::Position;
use crate::engine::routes::program::{PROGRAM_VERSION, Program};
use crate::engine::routes::{self, BlindSpot, Codebase, ROUTES_VERSION, Served, WebStack};
use crate::engine::syntax::facts::{FACTS_VERSION, Facts};
use crate::engine::syntax::layout::{FileId, ImportResolver};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Endpoint {
    /// In upper case. `ANY` means that the route accepts every method.
    pub method: String,
    /// The full path, with parameters in braces.
    pub path: String,
    /// The names by which code can build its URL, as with `reverse` or `url_for`.
    pub route_names: Vec<String>,
    /// The application's name, set only if the repository has several. It is stable across commits.
    pub app: Option<String>,
    /// The application's name, set even if there is only one.
    pub application: String,
    /// Where the route is registered.
    pub site: Location,
    /// The definitions that answer the request: a function, a function literal, or a view class and its method.
    pub handlers: Vec<Position>,
    /// The definitions that its middleware, hooks, dependencies and registration arguments refer to.
    pub guards: Vec<Position>,
    /// A digest of the registration. It changes with the route's handlers, middleware or options, but not when code
    /// only moves.
    pub wiring: u64,
    /// No code was found that mounts the endpoint's router, so the endpoint may not be served at all.
    pub is_unmounted: bool,
    /// It comes from a table or an annotation, and not from a call on a router.
    pub is_declared: bool,
}

impl Endpoint {
    /// The method and path, such as `GET /users/{id}`.
    pub fn name(&self) -> String {
        format!("{} {}", self.method, self.path)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Routes {
    /// Sorted by application, path and method, and unique in those.
    pub endpoints: Vec<Endpoint>,
    /// The start of every call or decorator that was understood to register a route, mount or middleware.
    pub registrations: Vec<Position>,
    pub blind_spots: Vec<BlindSpot>,
    pub gaps: Vec<Gap>,
}

impl Routes {
    /// Whether the commit may serve routes that are not among `endpoints`.
    pub fn may_be_incomplete(&self) -> bool {
        !self.blind_spots.is_empty() || self.gaps.iter().any(|gap| gap.kind == GapKind::UnreadFramework)
    }
}

/// The files of one language.
struct Part<'a> {
    index: &'a Index,
    cache: &'a dyn Cache,
    stack: &'static dyn WebStack,
    layout: &'a dyn ImportResolver,
    files: Vec<(FileId, &'a Facts)>,
}

impl Codebase for Part<'_> {
    fn snapshot(&self) -> &Snapshot {
        self.index.snapshot()
    }

    fn layout(&self) -> &dyn ImportResolver {
        self.layout
    }

    fn files(&self) -> &[(FileId, &Facts)] {
        &self.files
    }

    fn is_test_code(&self, file: FileId) -> bool {
        self.index.is_test_code(file)
    }

    fn program(&self, file: FileId) -> Option<Program> {
        let grammar = self.index.grammar(file).filter(|_| self.index.unreadable(file).is_none())?;
        let blob = self.snapshot().entries()[file.0 as usize].blob;
        let key = CacheKey::new("programs", &(PROGRAM_VERSION, grammar.name, blob));
        self.cache.load(&key).or_else(|| {
            let text = self.index.source_text(file).ok()?;
            let program = self.stack.lower(&grammar.parse(&text, self.index.limits()).ok()?, &text);
            self.cache.save(&key, &program);
            Some(program)
        })
    }
}

/// Finds a commit's routes. Every push asks for the same base again, so the result is cached under a digest of all the
/// commit's files.
pub(super) fn find(index: &Index, cache: &dyn Cache) -> Routes {
    let mut files = Xxh3Default::new();
    for entry in index.snapshot().entries() {
        files.update(entry.path.as_str().as_bytes());
        files.update(&entry.blob.0);
    }
    let key =
        CacheKey::new("routes", &(ROUTES_VERSION, PROGRAM_VERSION, FACTS_VERSION, index.limits(), files.digest128()));
    cache.load(&key).unwrap_or_else(|| {
        let routes = discover(index, cache);
        cache.save(&key, &routes);
        routes
    })
}

fn discover(index: &Index, cache: &dyn Cache) -> Routes {
    let (mut routes, mut applications) = (Routes::default(), Vec::new());
    for (language, stack) in LANGUAGES.iter().filter_map(|language| Some((language.name(), language.web()?))) {
        let files = index.sources().filter(|&file| index.language(file).is_some_and(|it| it.name() == language));
        let files: Vec<(FileId, &Facts)> = files.map(|file| (file, index.facts(file))).collect();
        let Some(layout) = files.first().and_then(|&(file, _)| index.layout(file)) else { continue };
        let found = routes::find(stack, &Part { index, cache, stack, layout, files });
        applications.extend(found.applications);
        routes.registrations.extend(found.registrations);
        routes.blind_spots.extend(found.blind_spots);
        routes.gaps.extend(found.gaps);
    }
    let unread = LANGUAGES.iter().flat_map(|language| language.unread_route_files());
    routes.gaps.extend(unread.filter_map(|files| unread_route_file(index.snapshot(), files)));
    described_routes::add(index, &mut applications, &mut routes);
    applications.sort_by(|a, b| a.name.cmp(&b.name));
    let are_several = applications.len() > 1;
    for application in applications {
        let name = application.name;
        routes.endpoints.extend(application.routes.into_iter().map(|route| endpoint(route, &name, are_several)));
    }
    let unknown = unknown_frameworks::gaps(index, &routes);
    routes.gaps.extend(unknown);
    routes
}

/// Returns a gap for the first non-test file that declares routes in this unsupported format.
fn unread_route_file(snapshot: &Snapshot, files: &UnsupportedRouteFiles) -> Option<Gap> {
    let is_for_tests = |path: &RepoPath| path.folder_names().any(|name| CONVENTIONS.test_folders.contains(&name));
    let paths = snapshot.files().map(|entry| &entry.path);
    paths.filter(|path| (files.is_candidate)(path) && !is_for_tests(path)).find_map(|path| {
        let text = snapshot.text(path.as_str())?;
        let framework = files.frameworks.iter().find(|name| text.contains(*name))?;
        Some(routes::unread_framework(path, framework.trim_matches(['"', ':'])))
    })
}

fn endpoint(route: Served, application: &str, is_one_of_several: bool) -> Endpoint {
    let Served { method, path, route_names, site, handlers, mut guards, wiring, is_unmounted, is_declared } = route;
    guards.retain(|guard| !handlers.contains(guard));
    let wiring = wiring.iter().fold(0, |all, one| xxh3_64_with_seed(&one.to_le_bytes(), all));
    let application = application.to_owned();
    let app = is_one_of_several.then(|| application.clone());
    Endpoint {
        method,
        path,
        route_names: route_names.into_iter().collect(),
        app,
        application,
        site,
        handlers,
        guards: guards.into_iter().collect(),
        wiring,
        is_unmounted,
        is_declared,
    }
}

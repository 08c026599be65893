//! Adds the routes of a committed OpenAPI description, if the build or a library generates the server from it.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::endpoints::{Position, Routes};
use super::{FileRole, Index, SymbolId};
use crate::engine::contracts::openapi::{self, Description, Operation};
use crate::engine::languages::CONVENTIONS;
use crate::engine::model::words::lowercase_words;
use crate::engine::model::{Location, RepoPath};
use crate::engine::routes::paths::{join_without_root, without_names};
use crate::engine::routes::routers::GENERATED;
use crate::engine::routes::{Application, BlindSpot, Served};
use crate::engine::syntax::facts::{SymbolKind, Traits};
use crate::engine::syntax::layout::FileId;
use crate::engine::syntax::lists::contains_any;
use crate::engine::wording::RouteGap;

/// The index of an application, and a placeholder route that represents the generated routes of some of its classes.
type Placeholder = (usize, Served);

pub(super) fn add(index: &Index, applications: &mut Vec<Application>, routes: &mut Routes) {
    let mut placeholders: Vec<Placeholder> = Vec::new();
    for (at, application) in applications.iter_mut().enumerate() {
        placeholders.extend(application.routes.extract_if(.., |route| route.method == GENERATED).map(|it| (at, it)));
    }
    let library = server_library(index);
    let mut paths = index.likely_descriptions().peekable();
    let is_generated = !placeholders.is_empty() || library.is_some() || paths.peek().is_some() && has_generator(index);
    let descriptions: Vec<(&RepoPath, Description)> = paths
        .take_while(|_| is_generated)
        .filter_map(|path| Some((path, openapi::read(index.snapshot(), path)?)))
        .collect();
    let handlers = if descriptions.is_empty() { Handlers::default() } else { Handlers::new(index) };
    let mut unread: BTreeSet<String> =
        descriptions.iter().flat_map(|(_, it)| &it.errors).map(Location::to_string).collect();
    let mut is_served = false;
    for (path, description) in &descriptions {
        is_served |= add_description(index, path, description, &handlers, &placeholders, applications);
    }
    if !is_served {
        unread.extend(placeholders.iter().map(|(_, placeholder)| placeholder.site.to_string()));
        unread.extend(library.map(|file| index.path(file).to_string()).filter(|_| descriptions.is_empty()));
    }
    if !unread.is_empty() {
        routes.blind_spots.extend(unread.iter().map(|place| BlindSpot { prefix: String::new(), place: place.clone() }));
        routes.gaps.push(RouteGap::UnreadDescription { places: &unread }.into());
    }
    applications.retain(|application| !application.routes.is_empty());
}

/// A production file that imports a library which serves a description.
fn server_library(index: &Index) -> Option<FileId> {
    index.sources().filter(|&file| !index.is_test_code(file)).find(|&file| {
        let facts = index.facts(file);
        let mut modules = facts.imports.iter().map(|import| facts.text(import.module));
        modules.any(|module| CONVENTIONS.description_servers.iter().any(|library| module.starts_with(library)))
    })
}

/// Whether a manifest, a script or a generator's settings name a generator.
fn has_generator(index: &Index) -> bool {
    let snapshot = index.snapshot();
    snapshot.files().map(|entry| &entry.path).any(|path| {
        let may_name = FileRole::of(path) == FileRole::Dependencies && path.extension() != "lock"
            || CONVENTIONS.script_files.contains(&path.file_name())
            || ["gen", "generate", "tools"].contains(&path.stem());
        contains_any(path.as_str(), CONVENTIONS.description_servers)
            || may_name
                && snapshot.text(path.as_str()).is_some_and(|text| contains_any(&text, CONVENTIONS.description_servers))
    })
}

/// The functions and methods of production code, by their names without case or separators.
#[derive(Default)]
struct Handlers(FxHashMap<String, Vec<SymbolId>>);

impl Handlers {
    fn new(index: &Index) -> Self {
        let mut handlers = Self::default();
        for id in index.sources().filter(|&file| !index.is_test_code(file)).flat_map(|file| index.symbols_of(file)) {
            let symbol = index.symbol(id);
            let is_declaration = index.facts(id.file).symbol(symbol.parent).traits.contains(Traits::ABSTRACT);
            if matches!(symbol.kind, SymbolKind::Function | SymbolKind::Method) && !is_declaration {
                handlers.0.entry(plain_name(index.facts(id.file).label(id.symbol))).or_default().push(id);
            }
        }
        handlers
    }

    /// Returns the definitions that are named after an OpenAPI operation. If there are several, prefers those in a
    /// class that implements a generated interface, and those in the module that the operation's id names.
    fn of(&self, index: &Index, operation: &Operation, classes: &[SymbolId]) -> Vec<SymbolId> {
        // Generators make up an id from the method and the path, in either order.
        let made_up =
            [format!("{} {}", operation.method, operation.path), format!("{} {}", operation.path, operation.method)];
        let names = operation.id.iter().cloned().chain(made_up.map(|name| name.replace('.', "")));
        let mut found = names.filter_map(|name| self.0.get(&plain_name(&name))).next().cloned().unwrap_or_default();
        let mut prefer = |is_likelier: &dyn Fn(&SymbolId) -> bool| {
            if found.iter().any(is_likelier) {
                found.retain(is_likelier);
            }
        };
        prefer(&|id| classes.contains(&SymbolId { symbol: index.symbol(*id).parent, ..*id }));
        let module = operation.id.as_deref().and_then(|id| id.rsplit('.').nth(1)).unwrap_or_default();
        prefer(&|id| index.path(id.file).stem() == module);
        let is_web = |word: &String| ["controller", "handler", "server", "api"].iter().any(|it| word.starts_with(it));
        prefer(&|id| lowercase_words(&format!("{} {}", index.path(id.file), index.name(*id))).iter().any(is_web));
        found.retain(|id| !lowercase_words(&index.name(*id)).iter().rev().skip(1).any(|word| word == "client"));
        found
    }
}

fn plain_name(name: &str) -> String {
    lowercase_words(name.rsplit('.').next().unwrap_or(name)).concat()
}

/// Returns whether the repository serves the description.
fn add_description(
    index: &Index,
    path: &RepoPath,
    description: &Description,
    handlers: &Handlers,
    placeholders: &[Placeholder],
    applications: &mut Vec<Application>,
) -> bool {
    let classes_of = |(_, placeholder): &Placeholder| -> Vec<SymbolId> {
        placeholder.handlers.iter().map(|&class| index.symbol_of(class)).collect()
    };
    let classes: Vec<SymbolId> = placeholders.iter().flat_map(classes_of).collect();
    let shapes: Vec<(&str, String)> = applications
        .iter()
        .flat_map(|it| &it.routes)
        .map(|route| (route.method.as_str(), without_names(&route.path)))
        .collect();
    let is_listed = |operation: &&Operation| {
        let ending = without_names(&operation.path);
        shapes.iter().any(|(method, path)| *method == operation.method && path.ends_with(&ending))
    };
    let (listed, missing): (Vec<&Operation>, Vec<&Operation>) = description.operations.iter().partition(is_listed);
    // Most operations are already listed, so the generated server code is committed and its routes were read normally.
    if listed.len() > missing.len() {
        return true;
    }
    let found: Vec<Vec<SymbolId>> = missing.iter().map(|operation| handlers.of(index, operation, &classes)).collect();
    // If no operation has a handler, the file describes a service that this repository calls but does not serve.
    if found.iter().all(Vec::is_empty) {
        return false;
    }
    let placeholder_of = |handlers: &[SymbolId]| {
        let class = handlers.first().map(|&id| SymbolId { symbol: index.symbol(id).parent, ..id })?;
        placeholders.iter().find(|placeholder| classes_of(placeholder).contains(&class))
    };
    let usual = found.iter().find_map(|handlers| placeholder_of(handlers));
    for (operation, handlers) in missing.into_iter().zip(&found) {
        let placeholder = placeholder_of(handlers).or(usual);
        let prefix = placeholder.map(|(_, it)| it.path.as_str()).filter(|prefix| *prefix != "/");
        let position = |id: &SymbolId| Position { file: id.file, byte: index.symbol(*id).bytes.start };
        let route = Served {
            method: operation.method.clone(),
            path: join_without_root(prefix.unwrap_or(&description.base_path), &operation.path),
            route_names: BTreeSet::new(),
            site: operation.location.clone(),
            handlers: handlers.iter().map(position).collect(),
            guards: placeholder
                .iter()
                .flat_map(|(_, it)| it.guards.iter().filter(|at| !it.handlers.contains(at)))
                .copied()
                .collect(),
            wiring: BTreeSet::from([xxhash_rust::xxh3::xxh3_64(
                operation.id.as_deref().unwrap_or_default().as_bytes(),
            )]),
            is_unmounted: false,
            is_declared: true,
        };
        let at = placeholder.map(|(at, _)| *at).or((applications.len() == 1).then_some(0));
        let at = at.or_else(|| applications.iter().position(|it| it.name == path.as_str())).unwrap_or_else(|| {
            applications.push(Application { name: path.to_string(), routes: Vec::new() });
            applications.len() - 1
        });
        let routes = &mut applications[at].routes;
        if let Err(place) = routes.binary_search_by(|it| (&it.path, &it.method).cmp(&(&route.path, &route.method))) {
            routes.insert(place, route);
        }
    }
    true
}

//! Ranks the affected endpoints, including those that are affected by settings, dependencies or migrations.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::category::is_configuration;
use super::priority::{Tier, modifiers};
use super::{Category, ChangedFile, Risk, Settings};
use crate::engine::index::endpoints::Endpoint;
use crate::engine::index::{Cause, EndpointImpact, EndpointStatus, FileImpact, FileRole, Impact, Index, SymbolId};
use crate::engine::languages::CONVENTIONS;
use crate::engine::model::{Location, RepoPath, TestId};
use crate::engine::syntax::facts::SymbolKind;

#[derive(Clone, Debug)]
pub struct AffectedEndpoint {
    /// The method and path, such as `GET /users/{id}`.
    pub name: String,
    pub app: Option<String>,
    pub status: EndpointStatus,
    /// At most 100.
    pub priority: u8,
    /// None for a removed endpoint.
    pub tier: Option<Tier>,
    /// Where it is registered; on the base if it was removed.
    pub site: Location,
    /// From a changed symbol to the handler or middleware, by name and place.
    pub via: Vec<(String, Location)>,
    /// The changed files that reach it.
    pub files: Vec<RepoPath>,
    /// The tests that request it or call its handler.
    pub tests: Vec<TestId>,
}

/// The affected endpoints, most urgent first, and the names of the others.
pub(super) fn rank(
    impact: &Impact,
    files: &[ChangedFile],
    risks: &[Risk],
    settings: &Settings,
) -> (Vec<AffectedEndpoint>, Vec<String>) {
    let key = |endpoint: &Endpoint| (endpoint.app.clone(), endpoint.name());
    let (mut affected, by_code): (Vec<EndpointImpact>, Vec<EndpointImpact>) =
        impact.endpoints().iter().cloned().partition(|found| found.status == EndpointStatus::Removed);
    let mut by_code: FxHashMap<_, EndpointImpact> =
        by_code.into_iter().map(|found| (key(&found.endpoint), found)).collect();
    let (indirect, mut unaffected) = (IndirectChanges::new(impact, files, settings), Vec::new());
    for endpoint in impact.served_on_head() {
        let found = by_code.remove(&key(endpoint));
        let causes = indirect.reaching(endpoint);
        if found.is_none() && causes.is_empty() {
            unaffected.push(endpoint.name());
            continue;
        }
        let untouched = || EndpointImpact {
            endpoint: endpoint.clone(),
            status: EndpointStatus::Changed,
            causes: Vec::new(),
            changed: Vec::new(),
        };
        let mut found = found.unwrap_or_else(untouched);
        found.causes.extend(causes);
        affected.push(found);
    }
    let mut ranked: Vec<(u8, AffectedEndpoint)> =
        affected.into_iter().map(|found| weigh(impact, found, files, risks)).collect();
    ranked.sort_by_key(|(sum, endpoint)| (Reverse(*sum), endpoint.status != EndpointStatus::Removed));
    (ranked.into_iter().map(|(_, endpoint)| endpoint).collect(), unaffected)
}

/// Scores an endpoint. Returns the uncapped score, which is used for sorting, and the result.
fn weigh(impact: &Impact, found: EndpointImpact, files: &[ChangedFile], risks: &[Risk]) -> (u8, AffectedEndpoint) {
    let score = |cause: &Cause| match files.binary_search_by(|file| file.path.cmp(&cause.file)) {
        Ok(at) if !cause.is_own_handler => files[at].category.score(),
        _ => 100,
    };
    let (endpoint, head) = (&found.endpoint, impact.head());
    let (sum, tier) = if found.status == EndpointStatus::Removed {
        (100, None)
    } else {
        let handler = endpoint.handlers.last().map(|&position| head.symbol_of(position));
        let names = format!(
            "{} {}",
            endpoint.path,
            handler.map_or("", |handler| head.facts(handler.file).label(handler.symbol))
        );
        let start = found.causes.iter().map(score).max().unwrap_or(100);
        let sum = start + modifiers(&endpoint.method, &names, found.status == EndpointStatus::Added);
        (sum, Some(Tier::of(sum, risks.iter().any(|risk| found.changed.contains(&risk.symbol)))))
    };
    let mut tests: Vec<TestId> = impact.tests_of(&found).into_iter().map(|test| test.id.clone()).collect();
    tests.dedup();
    let mut files: Vec<RepoPath> = found.causes.iter().map(|cause| cause.file.clone()).collect();
    files.sort();
    files.dedup();
    let via = found
        .causes
        .iter()
        .min_by_key(|cause| Reverse(score(cause)))
        .map(|cause| cause.via.clone())
        .unwrap_or_default();
    let (name, app, site) = (endpoint.name(), endpoint.app.clone(), endpoint.site.clone());
    (sum, AffectedEndpoint { name, app, status: found.status, priority: sum.min(100), tier, site, via, files, tests })
}

/// Changed files that affect endpoints without being called: settings, dependencies and migrations.
struct IndirectChanges<'a> {
    head: &'a Index,
    settings: &'a Settings,
    /// Settings and dependencies that no code imports.
    global: Vec<&'a RepoPath>,
    migrations: Vec<&'a RepoPath>,
}

impl<'a> IndirectChanges<'a> {
    fn new(impact: &'a Impact, files: &[ChangedFile], settings: &'a Settings) -> Self {
        let changed = || impact.files().iter().zip(files).filter(|(_, file)| !file.is_cosmetic);
        let is_global = |(file, changed): &(&FileImpact, &ChangedFile)| {
            let is_settings = file.role == FileRole::Dependencies
                || file.role != FileRole::Tooling
                    && (changed.category == Category::Config || is_configuration(file.path()));
            let is_for_editors =
                [".vscode", ".idea", ".devcontainer"].iter().any(|folder| file.path().is_under(folder));
            is_settings && !is_for_editors && file.unknown_users.is_some() && changed.category.score() > 0
        };
        Self {
            head: impact.head(),
            settings,
            global: changed().filter(is_global).map(|(file, _)| file.path()).collect(),
            migrations: changed()
                .filter(|(_, file)| file.category.score() > 0 && Category::is_migration(&file.path, settings))
                .map(|(file, _)| file.path())
                .collect(),
        }
    }

    fn reaching(&self, endpoint: &Endpoint) -> Vec<Cause> {
        let cause = |file: &RepoPath, chain: &[SymbolId]| {
            let steps = chain.iter().map(|&step| (self.head.name(step), self.head.location(step)));
            let via =
                [(file.file_name().to_owned(), Location::new(file.clone(), 1))].into_iter().chain(steps).collect();
            Cause { file: file.clone(), is_own_handler: false, via }
        };
        let mut causes: Vec<Cause> = self.global.iter().map(|file| cause(file, &[])).collect();
        if !self.migrations.is_empty() {
            let reached = self.head.reached_from_endpoint(endpoint);
            if let Some(&data) = reached.symbols().iter().find(|&&symbol| self.is_model_or_database(symbol)) {
                causes.extend(self.migrations.iter().map(|file| cause(file, &reached.chain(data))));
            }
        }
        causes
    }

    fn is_model_or_database(&self, id: SymbolId) -> bool {
        let facts = self.head.facts(id.file);
        match facts.symbol(id.symbol).kind {
            SymbolKind::Import => facts.imports.iter().filter(|import| import.symbol == id.symbol).any(|import| {
                CONVENTIONS.database_modules.iter().any(|module| facts.text(import.module).starts_with(module))
            }),
            _ => Category::is_model(self.head.path(id.file), self.settings),
        }
    }
}

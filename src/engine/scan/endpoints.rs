//! Ranks the affected endpoints, including those that are affected by settings, dependencies or migrations.

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::category::is_configuration;
use super::priority::{Tier, modifiers};
use super::{Category, ChangedFile, Risk, Settings, observed, shared};
use crate::engine::index::endpoints::Endpoint;
use crate::engine::index::{
    Cause, Confidence, EndpointImpact, EndpointStatus, FileImpact, FileRole, Impact, Index, SymbolId, Via,
};
use crate::engine::languages::CONVENTIONS;
use crate::engine::model::coverage::CoverageMap;
use crate::engine::model::{Location, RepoPath, TestId};
use crate::engine::syntax::facts::SymbolKind;

#[derive(Clone, Debug)]
pub struct AffectedEndpoint {
    /// The method and path, such as `GET /users/{id}`.
    pub name: String,
    pub app: Option<String>,
    pub status: EndpointStatus,
    pub confidence: Confidence,
    /// At most 100.
    pub priority: u8,
    /// None for a removed endpoint.
    pub tier: Option<Tier>,
    /// Where it is registered; on the base if it was removed.
    pub site: Location,
    /// The path from a changed symbol to the handler or middleware, as the name and location of each step.
    pub via: Vec<(String, Location)>,
    /// A test's coverage shows that the handler ran the change, though the calls in between are not known.
    pub is_only_observed: bool,
    /// The middleware or base through which the change affects this endpoint and many others.
    pub through: Option<(String, Location)>,
    /// The changed files that reach it, sorted.
    pub files: Vec<RepoPath>,
    /// The tests that request it or call its handler.
    pub tests: Vec<TestId>,
}

/// An endpoint, with all the ways in which the change affects it.
struct Candidate<'a> {
    endpoint: &'a Endpoint,
    by_code: Option<&'a EndpointImpact>,
    /// The changed settings, dependencies and migrations that affect it.
    indirect: Vec<Cause>,
    /// The changed functions that coverage shows it to run.
    observed: &'a [SymbolId],
}

/// The affected endpoints, most urgent first, and the names of the others.
pub(super) fn rank(
    impact: &Impact,
    files: &[ChangedFile],
    risks: &[Risk],
    settings: &Settings,
    map: Option<&CoverageMap>,
) -> (Vec<AffectedEndpoint>, Vec<String>) {
    let key = |endpoint: &Endpoint| (endpoint.app.clone(), endpoint.name());
    let mut candidates = Vec::new();
    let mut by_code = FxHashMap::default();
    for found in impact.endpoints() {
        if found.status == EndpointStatus::Removed {
            candidates.push(Candidate {
                endpoint: &found.endpoint,
                by_code: Some(found),
                indirect: Vec::new(),
                observed: &[],
            });
        } else {
            by_code.insert(key(&found.endpoint), found);
        }
    }
    let served = impact.served_on_head();
    let indirect = IndirectChanges::new(impact, files, settings).causes(&served);
    let observed = map.map(|map| observed::functions_run(impact, map)).unwrap_or_default();
    let mut unaffected = Vec::new();
    for (endpoint, indirect) in served.into_iter().zip(indirect) {
        let key = key(endpoint);
        let by_code = by_code.get(&key).copied();
        let observed = observed.get(&key).map_or(&[][..], Vec::as_slice);
        if by_code.is_none() && indirect.is_empty() && observed.is_empty() {
            unaffected.push(key.1);
        } else {
            candidates.push(Candidate { endpoint, by_code, indirect, observed });
        }
    }
    let tests = impact.tests_of_each(&Vec::from_iter(candidates.iter().map(|it| (it.endpoint, it.status()))));
    let weighed = candidates.par_iter().zip(tests).map(|(candidate, tests)| {
        let mut tests: Vec<TestId> = tests.into_iter().map(|test| test.id.clone()).collect();
        tests.dedup();
        candidate.weigh(impact, files, risks, tests)
    });
    let mut ranked: Vec<(u8, AffectedEndpoint)> = weighed.collect();
    ranked.sort_by_key(|(sum, it)| (it.confidence, Reverse(*sum), it.status != EndpointStatus::Removed));
    let mut affected: Vec<AffectedEndpoint> = ranked.into_iter().map(|(_, endpoint)| endpoint).collect();
    shared::keep_widely_shared(&mut affected, unaffected.len());
    (affected, unaffected)
}

impl Candidate<'_> {
    fn status(&self) -> EndpointStatus {
        self.by_code.map_or(EndpointStatus::Changed, |found| found.status)
    }

    /// Scores the endpoint. Returns the uncapped score, which is used for sorting, and the result.
    fn weigh(
        &self,
        impact: &Impact,
        files: &[ChangedFile],
        risks: &[Risk],
        tests: Vec<TestId>,
    ) -> (u8, AffectedEndpoint) {
        let (endpoint, head) = (self.endpoint, impact.head());
        let status = self.status();
        let observed_cause = |&function: &SymbolId| Cause {
            file: head.path(function.file).clone(),
            is_own_handler: false,
            confidence: Confidence::Direct,
            via: Via::only(Some(function), false),
        };
        let observed: Vec<Cause> = self.observed.iter().map(observed_cause).collect();
        let by_code = self.by_code.map_or(&[][..], |found| &found.causes);
        let causes = || by_code.iter().chain(&self.indirect).chain(&observed);
        let score = |cause: &Cause| match files.binary_search_by(|file| file.path.cmp(&cause.file)) {
            Ok(at) if !cause.is_own_handler => files[at].category.score(),
            _ => 100,
        };
        let surest = causes().map(|cause| cause.confidence).min().filter(|_| status == EndpointStatus::Changed);
        let confidence = surest.unwrap_or(Confidence::Direct);
        let best =
            causes().enumerate().filter(|(_, it)| it.confidence == confidence).min_by_key(|(_, it)| Reverse(score(it)));
        let handler =
            endpoint.handlers.last().filter(|_| status != EndpointStatus::Removed).map(|&at| head.symbol_of(at));
        let (sum, tier) = if status == EndpointStatus::Removed {
            (100, None)
        } else {
            let handler_name = handler.map_or("", |handler| head.facts(handler.file).label(handler.symbol));
            let names = format!("{} {handler_name}", endpoint.path);
            let start = best.map_or(100, |(_, cause)| score(cause));
            let sum = start + modifiers(&endpoint.method, &names, status == EndpointStatus::Added);
            let reached = self.by_code.map_or(&[][..], |found| &found.changed);
            let is_at_risk =
                |risk: &Risk| reached.binary_search(&risk.symbol).is_ok() || self.observed.contains(&risk.symbol);
            (sum, Some(Tier::of(sum, confidence, risks.iter().any(is_at_risk))))
        };
        let mut via = Vec::new();
        let mut through = None;
        let is_only_observed = best.is_some_and(|(at, _)| at >= by_code.len() + self.indirect.len());
        if let Some((at, cause)) = best {
            via = cause.via.steps(impact);
            if is_only_observed {
                via.extend(Via::only(handler, false).steps(impact));
            } else if at >= by_code.len() {
                via.insert(0, (cause.file.file_name().to_owned(), Location::new(cause.file.clone(), 1)));
                through = via.first().cloned();
            } else if status == EndpointStatus::Changed {
                through = cause.via.shared_step(impact, endpoint);
            }
        }
        let mut files: Vec<RepoPath> = causes().map(|cause| cause.file.clone()).collect();
        files.sort_unstable();
        files.dedup();
        let affected = AffectedEndpoint {
            name: endpoint.name(),
            app: endpoint.app.clone(),
            status,
            confidence,
            priority: sum.min(100),
            tier,
            site: endpoint.site.clone(),
            via,
            is_only_observed,
            through,
            files,
            tests,
        };
        (sum, affected)
    }
}

/// Changed files that affect endpoints without being called: settings, dependencies and migrations.
struct IndirectChanges<'a> {
    impact: &'a Impact,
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
            is_settings && file.unknown_users.is_some() && changed.category.score() > 0
        };
        Self {
            impact,
            settings,
            global: changed().filter(is_global).map(|(file, _)| file.path()).collect(),
            migrations: changed()
                .filter(|(_, file)| file.category.score() > 0 && Category::is_migration(&file.path, settings))
                .map(|(file, _)| file.path())
                .collect(),
        }
    }

    /// The causes of each endpoint.
    fn causes(&self, endpoints: &[&Endpoint]) -> Vec<Vec<Cause>> {
        let cause =
            |file: &RepoPath, confidence, via| Cause { file: file.clone(), is_own_handler: false, confidence, via };
        let global = self.global.iter().map(|file| cause(file, Confidence::Possible, Via::only(None, false)));
        let mut causes = vec![global.collect::<Vec<Cause>>(); endpoints.len()];
        if !self.migrations.is_empty() && !endpoints.is_empty() {
            let head = self.impact.head();
            let nearest = self.impact.nearest_reached(endpoints, |id| is_model_or_database(head, id, self.settings));
            for (causes, (confidence, via)) in causes.iter_mut().zip(nearest).filter_map(|(it, way)| Some((it, way?))) {
                causes.extend(self.migrations.iter().map(|file| cause(file, confidence, via.clone())));
            }
        }
        causes
    }
}

fn is_model_or_database(index: &Index, id: SymbolId, settings: &Settings) -> bool {
    let facts = index.facts(id.file);
    match facts.symbol(id.symbol).kind {
        SymbolKind::Import => facts.imports.iter().filter(|import| import.symbol == id.symbol).any(|import| {
            CONVENTIONS.database_modules.iter().any(|module| facts.text(import.module).starts_with(module))
        }),
        _ => Category::is_model(index.path(id.file), settings),
    }
}

//! Finds API changes that can break the clients of an endpoint that still exists. Contracts are read from OpenAPI
//! descriptions and from declared models.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::endpoints::Endpoint;
use super::role::is_test_path;
use super::{EndpointStatus, FileImpact, FileRole, Impact, Index};
use crate::engine::contracts::openapi::{self, Description, Operation};
use crate::engine::contracts::{Break, ChangeKind, Contract, Schemas, Served, compare};
use crate::engine::languages::{CONVENTIONS, LANGUAGES};
use crate::engine::model::{Gap, Location, RepoPath};
use crate::engine::routes::paths::{join_without_root, without_names};
use crate::engine::wording::{ContractMessage, SourceGap};

#[derive(Clone, Debug)]
pub struct ContractChange {
    /// The method and path, such as `GET /users/{id}`.
    pub endpoint: String,
    pub app: Option<String>,
    pub kind: ChangeKind,
    /// The field's dotted path, including the enclosing objects, such as `author.name`.
    pub field: String,
    /// On the head.
    pub location: Location,
    source: ContractSource,
    before: (Arc<Schemas>, Arc<Contract>),
}

#[derive(Clone, Debug)]
enum ContractSource {
    Models,
    /// The file of a description, and the method and path of its operation.
    Description(RepoPath, (String, String)),
}

fn shape_of(operation: &Operation) -> (String, String) {
    (operation.method.clone(), without_names(&operation.path))
}

impl ContractChange {
    /// The field's own name.
    pub fn name(&self) -> &str {
        self.field.rsplit('.').next().unwrap_or_default()
    }

    pub fn message(&self) -> ContractMessage<'_> {
        let field = &self.field;
        match self.kind {
            ChangeKind::ResponseFieldRemoved => ContractMessage::ResponseFieldRemoved { field },
            ChangeKind::RequestFieldRequired => ContractMessage::RequestFieldRequired { field },
            ChangeKind::TypeChanged => ContractMessage::TypeChanged { field },
            ChangeKind::ValueRemoved => ContractMessage::ValueRemoved { field },
        }
    }

    /// Compares the base's contract with the one in another commit, and returns the same breaking change if that commit
    /// has it too.
    pub fn find_in(&self, index: &Index) -> Option<Break> {
        let (schemas, contract) = match &self.source {
            ContractSource::Models => {
                let mut endpoints = index.routes().endpoints.iter();
                let is_it = |it: &&Endpoint| {
                    it.name() == self.endpoint && self.app.as_ref().is_none_or(|app| *app == it.application)
                };
                index.declared_contracts(&[endpoints.find(is_it)?]).pop()??
            }
            ContractSource::Description(path, shape) => {
                let Description { operations, schemas, .. } = openapi::read(index.snapshot(), path)?;
                (Arc::new(schemas), operations.into_iter().find(|operation| shape_of(operation) == *shape)?.contract)
            }
        };
        let breaks = compare((&self.before.0, &self.before.1), (&schemas, &contract));
        breaks.into_iter().find(|found| found.kind == self.kind && found.field == self.field)
    }
}

impl Index {
    /// The contract of each endpoint, where its language's models can be read.
    fn declared_contracts(&self, endpoints: &[&Endpoint]) -> Vec<Option<(Arc<Schemas>, Contract)>> {
        let mut found = vec![None; endpoints.len()];
        for (language, read) in LANGUAGES.iter().enumerate().filter_map(|(at, it)| Some((at, it.model_reader()?))) {
            let is_in_language = |at: &usize| {
                let mut sources = endpoints[*at].handlers.iter().map(|handler| self.source(handler.file));
                sources.all(|source| source.is_some_and(|source| source.language == language))
            };
            let places: Vec<usize> = (0..endpoints.len()).filter(is_in_language).collect();
            if places.is_empty() {
                continue;
            }
            let served = places.iter().map(|&at| endpoints[at]).map(|endpoint| Served {
                method: &endpoint.method,
                path: &endpoint.path,
                site: &endpoint.site,
                handlers: endpoint.handlers.iter().map(|handler| (handler.file, handler.byte)).collect(),
            });
            let (schemas, contracts) =
                read(&self.snapshot, self.layout_of(language), self.limits, &Vec::from_iter(served));
            let schemas = Arc::new(schemas);
            for (at, contract) in places.into_iter().zip(contracts) {
                found[at] = contract.map(|contract| (schemas.clone(), contract));
            }
        }
        found
    }

    /// The files whose names suggest an OpenAPI description, outside the tests.
    pub(super) fn likely_descriptions(&self) -> impl Iterator<Item = &RepoPath> {
        self.snapshot
            .files()
            .map(|entry| &entry.path)
            .filter(|path| openapi::is_likely(path) && may_describe_own_api(path))
    }
}

/// An OpenAPI description in test data or in another project's code does not describe this repository's API. One in a
/// `spec` folder may or may not.
fn may_describe_own_api(path: &RepoPath) -> bool {
    let outside_specs = RepoPath::new(path.as_str().replace("spec", "api"));
    let is_foreign = path.folder_names().any(|name| CONVENTIONS.vendor_folders.contains(&name));
    !is_test_path(&outside_specs) && !is_foreign && !path.folder_names().any(|name| name == "fixtures")
}

impl Impact {
    /// The changes in order of endpoint, and a gap for each changed description that does not parse.
    pub fn contract_changes(&self) -> (Vec<ContractChange>, Vec<Gap>) {
        let mut gaps = Vec::new();
        let mut changes = self.model_changes();
        changes.extend(self.description_changes(&mut gaps));
        // An OpenAPI description that is generated from the models repeats their changes, so drop the duplicates.
        let mut seen = BTreeSet::new();
        changes.retain(|it| seen.insert((without_names(&it.endpoint), it.app.clone(), it.kind, it.field.clone())));
        changes.sort_by(|a, b| (&a.app, &a.endpoint).cmp(&(&b.app, &b.endpoint)));
        (changes, gaps)
    }

    fn changes_between(
        &self,
        (endpoint, app): (String, Option<String>),
        source: &ContractSource,
        before: (&Arc<Schemas>, &Contract),
        after: (&Schemas, &Contract),
    ) -> Vec<ContractChange> {
        let breaks = compare((before.0, before.1), after);
        if breaks.is_empty() {
            return Vec::new();
        }
        let before = (before.0.clone(), Arc::new(before.1.clone()));
        let change = |found: Break| ContractChange {
            endpoint: endpoint.clone(),
            app: app.clone(),
            kind: found.kind,
            field: found.field,
            location: found.removed_from.and_then(|old| self.place_of_removal(&old)).unwrap_or(found.location),
            source: source.clone(),
            before: before.clone(),
        };
        breaks.into_iter().map(change).collect()
    }

    /// Maps a removed line of the base to the head: to the line that replaced it, or to the preceding line if nothing
    /// replaced it.
    fn place_of_removal(&self, old: &Location) -> Option<Location> {
        let change = &self.files().iter().find(|file| file.change.old_path() == Some(&old.file))?.change;
        let hunk = change.hunks.iter().find(|hunk| hunk.old.contains(&old.line))?;
        let line = (hunk.new.start + old.line - hunk.old.start).min(hunk.new.end - 1).max(1);
        Some(Location::new(change.new_path()?.clone(), line))
    }

    fn model_changes(&self) -> Vec<ContractChange> {
        let (base, head) = (self.base(), self.head());
        let may_declare = |file: &&FileImpact| {
            let has_reader = |index: &Index| {
                index.file(file.path().as_str()).and_then(|it| index.language(it)?.model_reader()).is_some()
            };
            file.role == FileRole::Source && (has_reader(head) || has_reader(base)) && !file.is_cosmetic()
        };
        if !self.files().iter().any(|file| may_declare(&file)) {
            return Vec::new();
        }
        let staying = self.endpoints().iter().filter(|found| found.status == EndpointStatus::Changed);
        let (before, after): (Vec<&Endpoint>, Vec<&Endpoint>) =
            staying.filter_map(|found| Some((&base.routes().endpoints[found.predecessor?], &found.endpoint))).unzip();
        let (old, new) = rayon::join(|| base.declared_contracts(&before), || head.declared_contracts(&after));
        let mut changes = Vec::new();
        for (endpoint, contracts) in after.into_iter().zip(old.into_iter().zip(new)) {
            if let (Some(old), Some(new)) = contracts {
                let name = (endpoint.name(), endpoint.app.clone());
                changes.extend(self.changes_between(name, &ContractSource::Models, (&old.0, &old.1), (&new.0, &new.1)));
            }
        }
        changes
    }

    fn description_changes(&self, gaps: &mut Vec<Gap>) -> Vec<ContractChange> {
        let (base, head) = (self.base(), self.head());
        let is_candidate = |file: &&FileImpact| {
            let is_edited = file.change.old.is_some() && file.change.new.is_some();
            is_edited
                && file.role != FileRole::Dependencies
                && openapi::has_extension(file.path())
                && may_describe_own_api(file.path())
        };
        let changed: Vec<&RepoPath> = self.files().iter().filter(is_candidate).map(FileImpact::path).collect();
        if changed.is_empty() {
            return Vec::new();
        }
        // A changed file may be a part of a description in its own folder or one above it.
        let may_include = |root: &&RepoPath| changed.iter().any(|part| part.is_under(root.parent().folder()));
        let roots: BTreeSet<&RepoPath> =
            changed.iter().copied().chain(head.likely_descriptions().filter(may_include)).collect();
        let mut changes = Vec::new();
        for path in roots {
            let old_path = self.file(path).and_then(|file| file.change.old_path()).unwrap_or(path);
            let Some(new) = openapi::read(head.snapshot(), path) else {
                if changed.contains(&path) && openapi::read(base.snapshot(), old_path).is_some() {
                    gaps.push(SourceGap::LostDescription { path }.into());
                }
                continue;
            };
            if !new.files.iter().any(|file| changed.contains(&file)) {
                continue;
            }
            let Some(Description { operations, schemas, errors, .. }) = openapi::read(base.snapshot(), old_path) else {
                continue;
            };
            gaps.extend(
                new.errors
                    .iter()
                    .chain(&errors)
                    .take(1)
                    .map(|place| Gap::from(SourceGap::UnparsedDescription { place })),
            );
            let schemas = Arc::new(schemas);
            for operation in &new.operations {
                let shape = shape_of(operation);
                let Some(old) = operations.iter().find(|old| old.method == operation.method && shape_of(old) == shape)
                else {
                    continue;
                };
                let source = ContractSource::Description(path.clone(), shape);
                let name =
                    (format!("{} {}", operation.method, join_without_root(&new.base_path, &operation.path)), None);
                let mut found =
                    self.changes_between(name, &source, (&schemas, &old.contract), (&new.schemas, &operation.contract));
                if let Some(endpoint) = found.first().and_then(|_| served_as(head, &new.base_path, operation)) {
                    found
                        .iter_mut()
                        .for_each(|change| (change.endpoint, change.app) = (endpoint.name(), endpoint.app.clone()));
                }
                changes.extend(found);
            }
        }
        changes
    }
}

/// Finds the endpoint that an OpenAPI operation describes. This is the endpoint with the operation's full path, or
/// otherwise the only endpoint whose path ends with the operation's path.
fn served_as<'a>(index: &'a Index, base_path: &str, operation: &Operation) -> Option<&'a Endpoint> {
    let plain = |path: &str| without_names(path).trim_end_matches('/').to_owned();
    let ending = plain(&operation.path);
    let endpoints = index
        .routes()
        .endpoints
        .iter()
        .filter(|it| it.method == operation.method && plain(&it.path).ends_with(&ending));
    let alike: Vec<&Endpoint> = endpoints.collect();
    let at = |path: &str| alike.iter().find(|endpoint| plain(&endpoint.path) == path);
    at(&format!("{base_path}{ending}")).or(at(&ending)).or(alike.first().filter(|_| alike.len() == 1)).copied()
}

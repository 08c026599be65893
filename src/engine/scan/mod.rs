//! Finds the endpoints and tests that a change can break. It reads both commits and runs nothing.

mod category;
mod endpoints;
mod observed;
mod priority;
mod risk;
mod settings;
mod shared;
mod words;

use std::sync::Arc;

pub use category::Category;
pub use endpoints::AffectedEndpoint;
pub use priority::Tier;
pub use risk::{Risk, RiskKind};
pub use settings::Settings;

pub use crate::engine::index::{Confidence, ContractChange, EndpointStatus};
use crate::engine::index::{FileRole, Impact};
use crate::engine::model::coverage::CoverageMap;
use crate::engine::model::{CommitId, Gap, RepoPath};
use crate::engine::repo::RepoError;
use crate::engine::selection::Selection;
use crate::engine::wording::{RouteGap, SourceGap};

#[derive(Clone, Debug)]
pub struct ScanReport {
    pub git: GitInfo,
    pub files: Vec<ChangedFile>,
    /// The most urgent first.
    pub endpoints: Vec<AffectedEndpoint>,
    /// The names of the head's other endpoints.
    pub unaffected: Vec<String>,
    /// The change may affect endpoints that are not listed. A gap says why.
    pub may_miss_endpoints: bool,
    /// What can break a client of an endpoint that stays.
    pub contract_changes: Vec<ContractChange>,
    pub risks: Vec<Risk>,
    pub selection: Arc<Selection>,
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug)]
pub struct GitInfo {
    pub base_name: String,
    pub merge_base: CommitId,
    pub head: CommitId,
    pub is_dirty: bool,
    pub is_shallow: bool,
}

#[derive(Clone, Debug)]
pub struct ChangedFile {
    pub path: RepoPath,
    pub category: Category,
    pub lines_changed: usize,
    /// Only comments or layout changed.
    pub is_cosmetic: bool,
}

impl ScanReport {
    pub fn removed_endpoints(&self) -> impl Iterator<Item = &AffectedEndpoint> {
        self.endpoints.iter().filter(|endpoint| endpoint.status == EndpointStatus::Removed)
    }

    /// The endpoints that stay, and that the change affects with this confidence.
    pub fn affected(&self, confidence: Confidence) -> impl Iterator<Item = &AffectedEndpoint> {
        self.endpoints.iter().filter(move |it| it.status != EndpointStatus::Removed && it.confidence == confidence)
    }

    /// How many endpoints the head has.
    pub fn endpoint_count(&self) -> usize {
        self.endpoints.len() - self.removed_endpoints().count() + self.unaffected.len()
    }

    /// The directly affected endpoints that no test requests or calls.
    pub fn untested_endpoints(&self) -> impl Iterator<Item = &AffectedEndpoint> {
        self.affected(Confidence::Direct).filter(|endpoint| endpoint.tests.is_empty())
    }

    /// Whether a reviewer should look closer: there is a risk, a removed endpoint or a broken contract.
    pub fn needs_attention(&self) -> bool {
        !self.risks.is_empty() || !self.contract_changes.is_empty() || self.removed_endpoints().next().is_some()
    }
}

pub fn scan(
    impact: &Impact,
    settings: &Settings,
    git: GitInfo,
    selection: Arc<Selection>,
    map: Option<&CoverageMap>,
) -> Result<ScanReport, RepoError> {
    let files: Vec<ChangedFile> = (impact.files().iter())
        .map(|file| ChangedFile {
            path: file.path().clone(),
            category: Category::of_change(impact, file, settings),
            lines_changed: file.change.lines_changed(),
            is_cosmetic: file.is_cosmetic(),
        })
        .collect();
    let (risks, risk_gaps) = risk::find(impact)?;
    let (endpoints, unaffected) = endpoints::rank(impact, &files, &risks, settings, map);
    let (contract_changes, contract_gaps) = impact.contract_changes();
    let mut gaps = impact.gaps();
    gaps.extend(risk_gaps);
    gaps.extend(contract_gaps);
    gaps.extend_from_slice(&selection.gaps);
    let mut endpoint_gaps = Vec::from_iter(impact.unread_endpoints());
    endpoint_gaps.extend(route_gaps(impact, !endpoints.is_empty()));
    if !unaffected.is_empty() {
        endpoint_gaps.extend(impact.start_up_gap(category::is_configuration));
        if endpoints.is_empty() {
            endpoint_gaps.extend(unlinked_template_gap(impact));
        }
    }
    let may_miss_endpoints = !endpoint_gaps.is_empty();
    gaps.extend(endpoint_gaps);
    Ok(ScanReport { git, files, endpoints, unaffected, may_miss_endpoints, contract_changes, risks, selection, gaps })
}

/// A changed template that no code is known to render may still be some endpoint's page.
fn unlinked_template_gap(impact: &Impact) -> Option<Gap> {
    let is_template = |path: &RepoPath| path.folder_names().any(|name| ["templates", "views"].contains(&name));
    let mut unlinked = impact.files().iter().filter(|file| file.role == FileRole::Data && file.readers.is_empty());
    let template = unlinked.find(|file| is_template(file.path()))?.path();
    Some(RouteGap::UnlinkedTemplate { template }.into())
}

/// The gaps in the route tables that concern this change.
fn route_gaps(impact: &Impact, affects_endpoints: bool) -> Vec<Gap> {
    let head = impact.head().routes();
    let base = impact.base().routes();
    let mut changed = impact.files().iter().filter(|file| !file.is_cosmetic());
    let changes_production = changed.any(|file| matches!(file.role, FileRole::Source | FileRole::Dependencies));
    if affects_endpoints || changes_production && head.may_be_incomplete() {
        return head.gaps.clone();
    }
    // The change may have removed routes that were never listed.
    if changes_production && base.may_be_incomplete() {
        return base.gaps.iter().map(|gap| SourceGap::OnBase { gap }.into()).collect();
    }
    Vec::new()
}

//! Finds the endpoints and tests that a change can break. It reads both commits and runs nothing.

mod category;
mod endpoints;
mod priority;
mod risk;
mod settings;
mod words;

pub use category::Category;
pub use endpoints::AffectedEndpoint;
pub use priority::Tier;
pub use risk::{Risk, RiskKind};
pub use settings::Settings;

pub use crate::engine::index::EndpointStatus;
use crate::engine::index::Impact;
use crate::engine::model::{CommitId, Gap, RepoPath};
use crate::engine::repo::RepoError;
use crate::engine::selection::Selection;

#[derive(Clone, Debug)]
pub struct ScanReport {
    pub git: GitInfo,
    pub files: Vec<ChangedFile>,
    /// The most urgent first.
    pub endpoints: Vec<AffectedEndpoint>,
    /// The names of the head's other endpoints.
    pub unaffected: Vec<String>,
    pub risks: Vec<Risk>,
    pub selection: Selection,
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

    /// The affected endpoints that no test requests or calls.
    pub fn untested_endpoints(&self) -> impl Iterator<Item = &AffectedEndpoint> {
        self.endpoints.iter().filter(|endpoint| endpoint.status != EndpointStatus::Removed && endpoint.tests.is_empty())
    }

    /// Whether a reviewer should look closer: there is a risk or a removed endpoint.
    pub fn needs_attention(&self) -> bool {
        !self.risks.is_empty() || self.removed_endpoints().next().is_some()
    }
}

pub fn scan(impact: &Impact, settings: &Settings, git: GitInfo, selection: Selection) -> Result<ScanReport, RepoError> {
    let files: Vec<ChangedFile> = (impact.files().iter())
        .map(|file| ChangedFile {
            path: file.path().clone(),
            category: Category::of_change(impact, file, settings),
            lines_changed: file.change.lines_changed(),
            is_cosmetic: file.is_cosmetic(),
        })
        .collect();
    let (risks, risk_gaps) = risk::find(impact)?;
    let (endpoints, unaffected) = endpoints::rank(impact, &files, &risks, settings);
    let mut gaps = impact.gaps();
    gaps.extend(risk_gaps);
    gaps.extend_from_slice(&selection.gaps);
    gaps.extend(impact.unread_endpoints());
    // Report gaps in the route table only if the change affects some endpoint.
    gaps.extend(impact.head().routes().gaps.iter().filter(|_| !endpoints.is_empty()).cloned());
    Ok(ScanReport { git, files, endpoints, unaffected, risks, selection, gaps })
}

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::wording::{category_names, confidence_name, recommendation, risk_names, status_name, warnings};
use crate::engine::model::{CommitId, Location, RepoPath};
use crate::engine::scan::{AffectedEndpoint, Category, ContractChange, ScanReport, Tier};
use crate::report::json::ReasonedRow;

#[derive(Serialize)]
struct Scan<'a> {
    git_info: Git<'a>,
    files_analyzed: usize,
    endpoints_affected: usize,
    change_categories: BTreeMap<&'static str, Vec<&'a str>>,
    impact_map: Vec<FileRow<'a>>,
    endpoints: Vec<EndpointRow<'a>>,
    regression_suite: Tiers<'a>,
    contract_changes: Vec<ContractRow<'a>>,
    risks: Vec<RiskRow<'a>>,
    depth: &'static str,
    selection: Selection<'a>,
    recommendation: String,
}

#[derive(Serialize)]
struct Git<'a> {
    base_branch: &'a str,
    merge_base: CommitId,
    head_commit: CommitId,
    is_dirty: bool,
    warnings: Vec<&'static str>,
}

#[derive(Serialize)]
struct FileRow<'a> {
    file: &'a str,
    endpoints: Vec<&'a str>,
    priority: u8,
    change_type: &'static str,
    lines_changed: usize,
}

#[derive(Serialize)]
struct EndpointRow<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    app: Option<&'a str>,
    priority: u8,
    status: &'static str,
    confidence: &'static str,
    file: &'a str,
    line: u32,
    via: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    through: Option<String>,
    tests: Vec<String>,
}

#[derive(Serialize)]
struct ContractRow<'a> {
    endpoint: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    app: Option<&'a str>,
    kind: &'static str,
    field: &'a str,
    file: &'a str,
    line: u32,
}

#[derive(Serialize)]
struct Tiers<'a> {
    must_test: Vec<&'a str>,
    should_test: Vec<&'a str>,
    may_skip: Vec<&'a str>,
}

#[derive(Serialize)]
struct RiskRow<'a> {
    kind: &'static str,
    file: &'a str,
    line: u32,
    evidence: Option<&'a str>,
}

#[derive(Serialize)]
struct Selection<'a> {
    all: bool,
    tests: Vec<ReasonedRow<'a>>,
}

/// The body of the document, without its version and gaps.
pub fn json(scan: &ScanReport) -> impl Serialize {
    let (git, selection) = (&scan.git, &scan.selection);
    let files_in =
        |category| scan.files.iter().filter(|file| file.category == category).map(|file| file.path.as_str()).collect();
    let in_tier = |tier| {
        scan.endpoints.iter().filter(move |endpoint| endpoint.tier == Some(tier)).map(|endpoint| &*endpoint.name)
    };
    let risks = scan.risks.iter().map(|risk| RiskRow {
        kind: risk_names(risk.kind).0,
        file: risk.location.file.as_str(),
        line: risk.location.line,
        evidence: risk.evidence.as_deref(),
    });
    let tests = selection.tests.iter().map(|test| ReasonedRow::new(&test.id, test.line, &test.reason));
    Scan {
        git_info: Git {
            base_branch: &git.base_name,
            merge_base: git.merge_base,
            head_commit: git.head,
            is_dirty: git.is_dirty,
            warnings: warnings(git),
        },
        files_analyzed: scan.files.len(),
        endpoints_affected: scan.endpoints.len(),
        change_categories: Category::ALL
            .into_iter()
            .map(|category| (category_names(category).0, files_in(category)))
            .collect(),
        impact_map: file_rows(scan),
        endpoints: scan.endpoints.iter().map(endpoint_row).collect(),
        regression_suite: Tiers {
            must_test: in_tier(Tier::MustTest).collect(),
            should_test: in_tier(Tier::ShouldTest).collect(),
            may_skip: in_tier(Tier::MaySkip).chain(scan.unaffected.iter().map(String::as_str)).collect(),
        },
        contract_changes: scan.contract_changes.iter().map(contract_row).collect(),
        risks: risks.collect(),
        depth: if scan.risks.is_empty() { "standard" } else { "deep" },
        selection: Selection { all: selection.widened_by.is_some(), tests: tests.collect() },
        recommendation: recommendation(scan).plain(),
    }
}

/// Tests and docs have no row.
fn file_rows(scan: &ScanReport) -> Vec<FileRow<'_>> {
    let mut reached: FxHashMap<&RepoPath, Vec<&str>> = FxHashMap::default();
    for endpoint in &scan.endpoints {
        endpoint.files.iter().for_each(|file| reached.entry(file).or_default().push(&endpoint.name));
    }
    let rows = scan.files.iter().filter_map(|file| {
        Some(FileRow {
            change_type: category_names(file.category).1?,
            file: file.path.as_str(),
            endpoints: reached.remove(&file.path).unwrap_or_default(),
            priority: file.category.score(),
            lines_changed: file.lines_changed,
        })
    });
    rows.collect()
}

fn contract_row(change: &ContractChange) -> ContractRow<'_> {
    ContractRow {
        endpoint: &change.endpoint,
        app: change.app.as_deref(),
        kind: change.kind.name(),
        field: &change.field,
        file: change.location.file.as_str(),
        line: change.location.line,
    }
}

fn endpoint_row(endpoint: &AffectedEndpoint) -> EndpointRow<'_> {
    let step = |(name, location): &(String, Location)| format!("{}::{name}", location.file);
    EndpointRow {
        name: &endpoint.name,
        app: endpoint.app.as_deref(),
        priority: endpoint.priority,
        status: status_name(endpoint.status),
        confidence: confidence_name(endpoint.confidence),
        file: endpoint.site.file.as_str(),
        line: endpoint.site.line,
        via: endpoint.via.iter().map(step).collect(),
        through: endpoint.through.as_ref().map(step),
        tests: endpoint.tests.iter().map(ToString::to_string).collect(),
    }
}

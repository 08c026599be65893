use std::collections::BTreeMap;

use serde::Serialize;

use super::wording::{self, FindingTopic};
use crate::engine::scope::{AreaScope, Attribution, RequirementScope, ScopeReport};
use crate::report::json::TestRow;

#[derive(Serialize)]
struct Body<'a> {
    verdict: &'static str,
    range: Range<'a>,
    impacted_areas: Vec<&'a str>,
    areas: Vec<Area<'a>>,
    attributions: Vec<Change<'a>>,
    selected_tests: Vec<Selected<'a>>,
    selects_all: bool,
    proven_fewest: bool,
    commands: &'a [String],
    excluded: Vec<Reasoned<'a>>,
    coverage_gaps: Vec<CoverageGap<'a>>,
    residual_risk: Vec<Reasoned<'a>>,
}

#[derive(Serialize)]
struct Range<'a> {
    base_name: &'a str,
    base: String,
    head: String,
    commits: usize,
}

#[derive(Serialize)]
struct Area<'a> {
    name: &'a str,
    involvement: &'static str,
    requirements: Vec<Requirement<'a>>,
}

#[derive(Serialize)]
struct Requirement<'a> {
    id: &'a str,
    title: &'a str,
    functional: bool,
    touched: bool,
    tests: Vec<String>,
}

#[derive(Serialize)]
struct Change<'a> {
    path: &'a str,
    line: u32,
    symbol: &'a str,
    #[serde(flatten)]
    owner: Owner<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Owner<'a> {
    Known { requirement_or_tc_id: Option<&'a str>, area: &'a str, rule: &'static str, verifying_tests: Tests<'a> },
    Unknown { non_attributable: String },
}

/// Serialised one at a time, to save memory: a release's attributions repeat the same tests many times.
struct Tests<'a>(&'a ScopeReport, Vec<usize>);

impl Serialize for Tests<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.1.iter().map(|&at| test(self.0, at)))
    }
}

#[derive(Serialize)]
struct Test<'a> {
    #[serde(flatten)]
    test: TestRow<'a>,
    tier: &'static str,
}

#[derive(Serialize)]
struct Selected<'a> {
    #[serde(flatten)]
    test: Test<'a>,
    reason: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<&'static str>,
}

#[derive(Serialize)]
struct Reasoned<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    area: Option<&'a str>,
    reason: String,
}

#[derive(Serialize)]
struct CoverageGap<'a> {
    area: &'a str,
    requirement: &'a str,
    reason: &'static str,
}

/// The body of the document, without its version and gaps.
pub fn json(report: &ScopeReport) -> impl Serialize {
    let ScopeReport { range, changes, selection, .. } = report;
    let selected = |(&at, &purpose)| Selected {
        test: test(report, at),
        reason: wording::purpose(purpose),
        result: selection.outcomes.get(&at).copied().map(wording::outcome),
    };
    let files =
        changes.excluded.iter().map(|(file, why)| (FindingTopic::Path(file), wording::exclusion(*why).to_owned()));
    let areas =
        selection.areas_left_out.iter().map(|area| (FindingTopic::Area(area), wording::AREA_LEFT_OUT.to_owned()));
    Body {
        verdict: wording::verdict(report.verdict),
        range: Range {
            base_name: &range.base_name,
            base: range.base.to_string(),
            head: range.head.to_string(),
            commits: range.commits,
        },
        impacted_areas: selection.impacted_areas().map(|area| &*area.name).collect(),
        areas: selection.areas.iter().map(|scope| area(report, scope)).collect(),
        attributions: attributions(report),
        selected_tests: selection.tests.iter().map(selected).collect(),
        selects_all: selection.is_everything,
        proven_fewest: selection.is_fewest,
        commands: &report.commands.lines,
        excluded: files.chain(areas).map(reasoned).collect(),
        coverage_gaps: selection.coverage_gaps().map(coverage_gap).collect(),
        residual_risk: wording::residual_risk(report).into_iter().map(reasoned).collect(),
    }
}

fn test(report: &ScopeReport, at: usize) -> Test<'_> {
    let test = &report.tests[at];
    Test { test: TestRow::new(&test.id, test.line), tier: test.tier.name() }
}

fn area<'a>(report: &ScopeReport, area: &'a AreaScope) -> Area<'a> {
    let requirement = |scope: &'a RequirementScope| Requirement {
        id: &scope.requirement.id,
        title: &scope.requirement.title,
        functional: scope.requirement.is_functional,
        touched: scope.is_touched,
        tests: scope.tests.iter().map(|&at| report.tests[at].id.to_string()).collect(),
    };
    let requirements = area.requirements.iter().map(requirement).collect();
    Area { name: &area.name, involvement: wording::involvement(area.involvement), requirements }
}

fn attributions<'a>(report: &'a ScopeReport) -> Vec<Change<'a>> {
    let selection = &report.selection;
    let of_area: BTreeMap<&str, Vec<usize>> =
        selection.areas.iter().map(|area| (&*area.name, Vec::from_iter(area.tests()))).collect();
    let owner = |row: &'a Attribution| {
        let tests = row.id.as_ref().map_or(of_area.get(&*row.area), |id| selection.verifiers.get(id));
        Owner::Known {
            requirement_or_tc_id: row.id.as_deref(),
            area: &row.area,
            rule: wording::rule(row.rule),
            verifying_tests: Tests(report, tests.cloned().unwrap_or_default()),
        }
    };
    let known = report.changes.attributed.iter().map(|row| (&row.location, &row.symbol, owner(row)));
    let unknown = report.changes.unattributed.iter();
    let unknown = unknown
        .map(|row| (&row.location, &row.symbol, Owner::Unknown { non_attributable: wording::doubt(&row.reason) }));
    let mut rows: Vec<Change> = known
        .chain(unknown)
        .map(|(at, symbol, owner)| Change { path: at.file.as_str(), line: at.line, symbol, owner })
        .collect();
    rows.sort_by_key(|row| (row.path, row.line));
    rows
}

fn reasoned((subject, reason): (FindingTopic<'_>, String)) -> Reasoned<'_> {
    match subject {
        FindingTopic::Path(path) => Reasoned { path: Some(path.as_str()), area: None, reason },
        FindingTopic::Area(area) => Reasoned { path: None, area: Some(area), reason },
    }
}

fn coverage_gap(gap: &RequirementScope) -> CoverageGap<'_> {
    CoverageGap { area: &gap.requirement.area, requirement: &gap.requirement.id, reason: wording::coverage_gap(gap) }
}

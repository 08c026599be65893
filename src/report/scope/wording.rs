//! The wording of scope's findings, shared by the page and the JSON. Names are in backticks.

use std::collections::BTreeMap;

use crate::engine::model::RepoPath;
use crate::engine::model::test_run::Outcome;
use crate::engine::scope::{
    Doubt, Exclusion, Involvement, Purpose, RequirementScope, Rule, ScopeReport, Unattributed, Verdict,
};

pub const AREA_LEFT_OUT: &str = "no change belongs to it or reaches it";

pub fn verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::ShipReady => "ship-ready",
        Verdict::Blocked => "blocked",
        Verdict::NotConfigured => "not-configured",
    }
}

pub fn rule(rule: Rule) -> &'static str {
    match rule {
        Rule::Symbol => "symbol",
        Rule::Class => "class",
        Rule::Header => "header",
        Rule::Paths => "paths",
        Rule::Coverage => "coverage",
        Rule::Test => "test",
        Rule::Index => "index",
    }
}

pub fn involvement(involvement: Involvement) -> &'static str {
    match involvement {
        Involvement::Changed => "changed",
        Involvement::Mentioned => "mentioned",
        Involvement::Reached => "reached",
    }
}

pub fn purpose(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::Touched => "verifies a touched requirement",
        Purpose::ReachesChange => "reaches the change",
        Purpose::AreaReached => "its area is within reach",
        Purpose::Cover => "covers its area",
        Purpose::WholeSuite => "whole suite",
    }
}

pub fn outcome(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Passed => "passed",
        Outcome::Failed | Outcome::Errored => "failed",
        Outcome::Skipped => "skipped",
    }
}

pub fn exclusion(exclusion: Exclusion) -> &'static str {
    match exclusion {
        Exclusion::Docs => "documentation",
        Exclusion::CommentsOrLayout => "only comments or layout changed",
    }
}

pub fn doubt(doubt: &Doubt) -> String {
    match doubt {
        Doubt::NoId => "it has no id and is in no area".to_owned(),
        Doubt::Outdated { written, declared } => format!("it names `{written}`, but the index declares `{declared}`"),
        Doubt::SeveralAreas(areas) => {
            format!("it has no id and is in several areas: `{}`", areas.join("`, `"))
        }
    }
}

pub fn coverage_gap(gap: &RequirementScope) -> &'static str {
    if gap.has_skipped_tests { "has only skipped tests" } else { "has no test" }
}

pub enum FindingTopic<'a> {
    Path(&'a RepoPath),
    Area(&'a str),
}

/// The risk that the selected tests do not cover, with one entry for each file and cause.
pub fn residual_risk(report: &ScopeReport) -> Vec<(FindingTopic<'_>, String)> {
    let mut files: BTreeMap<(&RepoPath, String), Vec<&Unattributed>> = BTreeMap::new();
    for change in &report.changes.unattributed {
        files.entry((&change.location.file, doubt(&change.reason))).or_default().push(change);
    }
    let mut risks = Vec::new();
    for ((file, doubt), changes) in files {
        let what = match changes[..] {
            [one] if one.symbol.is_empty() => String::new(),
            [one] => format!("`{}` changed, but ", one.symbol),
            _ => format!("code changed in {} places, but ", changes.len()),
        };
        let is_unbounded = report.changes.widening.unbounded.contains(file);
        let reach = if is_unbounded { "; what it affects is unknown, so the whole suite is selected" } else { "" };
        risks.push((FindingTopic::Path(file), format!("{what}{doubt}{reach}")));
    }
    for area in &report.selection.areas {
        let mut add = |reason| risks.push((FindingTopic::Area(&area.name), reason));
        if area.is_impacted() && area.tests().is_empty() {
            add("no test verifies this area".to_owned());
        }
        if !area.is_impacted() && area.untested().next().is_some() {
            let untested: Vec<&str> = area.untested().map(|scope| &*scope.requirement.id).collect();
            add(format!("a change with no id reaches it, and no test verifies `{}`", untested.join("`, `")));
        }
        for requirement in area.requirements.iter().filter(|scope| scope.lacks_tier).map(|scope| &scope.requirement) {
            let tier = requirement.tier.unwrap_or_default();
            add(format!("`{}` asks for a test of the tier {tier}, and has none", requirement.id));
        }
    }
    risks
}

//! The bodies of the JSON documents.

use serde_json::{Value, json};

use super::analysis::delta_percent;
use crate::engine::analyst::benchmarks::Metric;
use crate::engine::analyst::benchmarks::statistics::median;
use crate::engine::analyst::risk::{Area, Factor, Month, RiskReport};
use crate::engine::analyst::{
    Analysis, BisectOutcome, Bisection, BlastRadius, Fix, GuiltyHunk, Regression, RegressionSubject, Step,
};
use crate::engine::repo::Commit;
use crate::report::json::TestRow;

fn list<T>(items: impl IntoIterator<Item = T>, row: impl Fn(T) -> Value) -> Value {
    items.into_iter().map(row).collect()
}

fn names<T: ToString>(items: impl IntoIterator<Item = T>) -> Value {
    list(items, |item| item.to_string().into())
}

fn commit(commit: &Commit) -> Value {
    let date = jiff::Timestamp::from_second(commit.time).unwrap_or_default();
    json!({"commit": commit.id, "author": commit.author, "date": date, "subject": commit.subject()})
}

fn hunk(hunk: &GuiltyHunk) -> Value {
    json!({"file": hunk.file, "start_line": hunk.span().0, "end_line": hunk.span().1})
}

fn fix(fix: &Fix) -> Value {
    json!({"verified": fix.is_verified, "diff": fix.diff, "breaks": names(&fix.breaks)})
}

pub fn bisection(bisection: &Bisection) -> Value {
    let (status, confidence, candidates, reason) = match &bisection.finding {
        BisectOutcome::Found { confidence, .. } => ("found", Some(confidence), &[][..], None),
        BisectOutcome::Ambiguous(commits) => ("ambiguous", None, &commits[..], None),
        BisectOutcome::NotReproduced(reason) => ("not-reproduced", None, &[][..], Some(reason)),
    };
    json!({
        "status": status,
        "reason": reason,
        "message": bisection.message,
        "culprit": bisection.culprit().map(commit),
        "confidence": confidence,
        "failure_rate": bisection.failure_rate,
        "carried_back": bisection.is_test_backported,
        "candidates": names(candidates.iter().map(|commit| commit.id)),
        "hunks": list(&bisection.cause.hunks, hunk),
        "fix": bisection.cause.fix.as_ref().map(fix),
        "runs": bisection.runs(),
        "trail": list(&bisection.trail, |step: &Step| json!({"commit": step.commit, "result": super::bisection::result(&step.observation)})),
    })
}

pub fn analysis(analysis: &Analysis) -> Value {
    json!({
        "base": analysis.base,
        "head": analysis.head,
        "regressions": list(&analysis.regressions, regression),
        "benchmarks": list(&analysis.metrics, metric),
        "pass_rate": {"before": analysis.pass_rates[0].percent(), "after": analysis.pass_rates[1].percent()},
    })
}

fn regression(regression: &Regression) -> Value {
    let tests = if let RegressionSubject::Tests(tests) = &regression.subject { &tests[..] } else { &[] };
    let tests: Vec<TestRow> = tests.iter().map(|(id, line)| TestRow::new(id, *line)).collect();
    let mut row = json!({
        "id": regression.id,
        "title": regression.title().replace('`', ""),
        "type": regression.kind,
        "severity": regression.severity,
        "scope": regression.blast_radius.scope.name(),
        "test": tests.first(),
        "tests": tests,
        "blast_radius": blast_radius(&regression.blast_radius),
        "recommended_tests": regression.prevention.tests,
        "guardrails": list(&regression.prevention.guardrails, |at| json!({"field": at.field, "advice": at.advice})),
        "similar": regression.prevention.similar,
    });
    if let (Value::Object(row), Value::Object(found)) = (&mut row, bisection(&regression.bisection)) {
        row.extend(found);
    }
    row
}

fn blast_radius(radius: &BlastRadius) -> Value {
    json!({
        "changed_files": radius.changed,
        "direct_dependents": radius.direct,
        "transitive_dependents": radius.transitive,
        "tests": Value::from_iter(radius.tests.iter().map(|(tier, tests)| (tier.name(), names(tests)))),
        "untested_files": radius.untested,
        "modules": radius.modules,
        "risk": radius.risk.name(),
    })
}

fn metric(metric: &Metric) -> Value {
    let judgement = metric.judgement();
    json!({
        "metric": metric.name,
        "unit": metric.unit,
        "bigger_is_better": metric.bigger_is_better,
        "baseline": median(&metric.base),
        "current": median(&metric.head),
        "delta_percent": judgement.map(|at| delta_percent(at.baseline, at.current)),
        "noise_percent": judgement.map(|at| 100.0 * at.noise()),
        "rounds": metric.head.len(),
        "threshold": metric.benchmark.threshold,
        "is_regression": metric.is_regression(),
    })
}

pub fn risk(report: &RiskReport) -> Value {
    let area = |area: &Area| {
        json!({
            "path": area.path,
            "risk_factors": names(area.factors().into_iter().map(Factor::name)),
            "regression_history": area.regressions.len(),
            "regressions": area.regressions,
            "test_coverage": area.coverage,
            "complexity": area.complexity(),
            "recent_commits": area.commits,
            "recommendation": super::risk::recommendation(area),
        })
    };
    let month = |month: &Month| {
        let name = month.first_day.strftime("%Y-%m").to_string();
        json!({"month": name, "regressions": month.regressions, "days_to_detect": month.to_detect, "days_to_fix": month.to_fix})
    };
    json!({"commit": report.commit, "areas": list(&report.areas, area), "months": list(&report.months, month)})
}

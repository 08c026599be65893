use super::bisection::evidence;
use super::register::{self, Filing};
use crate::engine::analyst::benchmarks::Metric;
use crate::engine::analyst::register::day;
use crate::engine::analyst::{Analysis, BlastRadius, Regression, RegressionSubject, Severity};
use crate::engine::model::RepoPath;
use crate::report::document::{Document, Text, code, message, plural, strong, untrusted};

const MAX_NAMES: usize = 8;

pub fn document(analysis: &Analysis) -> Document {
    let Analysis { regressions, .. } = analysis;
    let mut document = Document::new();
    document.heading(
        Text::from("Regression analysis")
            + if analysis.project.is_empty() { Text::default() } else { Text::from(" of ") + code(&analysis.project) },
    );
    let named = if analysis.base.to_string().starts_with(&analysis.base_name) {
        Text::default()
    } else {
        Text::from(" (") + untrusted(&analysis.base_name) + ")"
    };
    let range = code(analysis.base.short()) + named + " to " + code(analysis.head.short());
    document.paragraph(headline(analysis) + " From " + range + format!(", on {}.", day(analysis.time)));
    document.table(["Entry", "Severity", "Type", "Regression", "Culprit"], regressions.iter().map(row));
    for regression in regressions {
        let title = Text::from(format!("{}: ", regression.id)) + message(regression.title());
        if regression.severity >= Severity::High {
            document.heading(title).append(details(regression)).append(outlook(regression));
        } else {
            document.fold(title, |fold| _ = fold.append(details(regression)).append(outlook(regression)));
        }
    }
    document.section("Prevention", |section| {
        _ = section.table(["Area", "Risk", "Coverage", "Action"], regressions.iter().flat_map(prevention))
    });
    let metrics = pass_rate(analysis).into_iter().chain(analysis.metrics.iter().filter_map(metric));
    document.section("Metrics", |section| _ = section.table(["Metric", "Before", "After", "Delta"], metrics));
    let closed = analysis.entries.iter().filter(|entry| regressions.iter().all(|regression| regression.id != entry.id));
    document.section("Resolved", |section| {
        _ = section.list(closed.map(|entry| code(&entry.id) + " " + untrusted(&entry.title)))
    });
    document.gaps(&analysis.gaps);
    document
}

/// One regression's part of a [`notice`].
#[derive(serde::Serialize, serde::Deserialize)]
pub struct NoticeSection {
    pub id: String,
    text: Document,
}

impl NoticeSection {
    pub fn of(regression: &Regression) -> Self {
        let mut text = Document::new();
        text.heading(Text::from(format!("{}: ", regression.id)) + message(regression.title()));
        text.append(details(regression));
        text.fold("Blast radius, and tests to add", |fold| _ = fold.append(outlook(regression)));
        text.gaps(&regression.bisection.gaps);
        Self { id: regression.id.clone(), text }
    }
}

/// The comment for the pull request that introduced these regressions.
pub fn notice(branch: &str, regressions: &[NoticeSection], filing: Option<&Filing>) -> Document {
    let mut document = Document::new();
    document.paragraph(
        strong(format!("This pull request introduced {}", plural(regressions.len(), "regression")))
            + " on "
            + code(branch)
            + ".",
    );
    for regression in regressions {
        document.append(regression.text.clone());
    }
    let ids: Vec<&str> = regressions.iter().map(|regression| regression.id.as_str()).collect();
    document.append(filing.map(|filing| register::filing(filing, &ids)).unwrap_or_default());
    document
}

fn headline(analysis: &Analysis) -> Text {
    let count = |severity: Severity| {
        let count = analysis.regressions.iter().filter(|regression| regression.severity == severity).count();
        (count > 0).then(|| format!("{count} {}", severity.name()))
    };
    let counts = [Severity::Critical, Severity::High, Severity::Medium, Severity::Low].into_iter().filter_map(count);
    match analysis.regressions.len() {
        0 if analysis.is_incomplete => strong("Inconclusive") + ": no regression was found, but not everything ran.",
        0 => strong("No regression") + ".",
        all => strong(plural(all, "regression")) + ": " + Text::join(counts, ", ") + ".",
    }
}

fn row(regression: &Regression) -> [Text; 5] {
    let culprit = regression.bisection.culprit().map_or("unknown".into(), |culprit| code(culprit.id.short()));
    [
        regression.id.clone().into(),
        regression.severity.name().into(),
        regression.kind.name().into(),
        message(regression.title()),
        culprit,
    ]
}

fn details(regression: &Regression) -> Document {
    let mut document = Document::new();
    match &regression.subject {
        RegressionSubject::Tests(tests) if tests.len() > 1 => {
            document.paragraph(
                Text::from(if regression.bisection.culprit().is_some() { "With the same cause: " } else { "Also: " })
                    + Text::some_of(tests[1..].iter().map(|(test, _)| code(test)), MAX_NAMES)
                    + ".",
            );
        }
        RegressionSubject::Endpoint(at) => {
            _ = document.paragraph(Text::from("It was registered at ") + code(format!("{}:{}", at.file, at.line)) + ".")
        }
        RegressionSubject::Contract(change) => _ = document.paragraph(Text::from("At ") + code(&change.location) + "."),
        RegressionSubject::Scanner(at) => {
            _ = document.paragraph(Text::from("At ") + code(format!("{}:{}", at.file, at.line)) + ".")
        }
        _ => {}
    }
    document.append(evidence(&regression.bisection));
    document
}

fn outlook(regression: &Regression) -> Document {
    let mut document = blast_radius(&regression.blast_radius);
    if !regression.prevention.tests.is_empty() {
        document.paragraph(strong("Tests to add") + ":").list(regression.prevention.tests.iter().map(message));
    }
    document
}

fn blast_radius(radius: &BlastRadius) -> Document {
    if radius.changed.is_empty() {
        return Document::new();
    }
    let files = |label: &str, files: &[RepoPath]| {
        (!files.is_empty()).then(|| Text::from(format!("{label}: ")) + Text::some_of(files.iter().map(code), MAX_NAMES))
    };
    let tiers = radius.tests.iter().map(|(tier, tests)| format!("{} {tier}", tests.len()));
    let lines = [
        files("Changed", &radius.changed),
        files("Direct dependents", &radius.direct),
        files("Transitive dependents", &radius.transitive),
        (!radius.tests.is_empty()).then(|| Text::from("Tests that reach it: ") + Text::join(tiers, ", ")),
        files("Reached by no test", &radius.untested),
    ];
    let summary = match radius.modules {
        0 => ": no module is known to depend on it.".to_owned(),
        modules => format!(": {}, {}, {} risk.", plural(modules, "module"), radius.scope.name(), radius.risk.name()),
    };
    Document::of(|document| _ = document.paragraph(strong("Blast radius") + summary).list(lines.into_iter().flatten()))
}

fn prevention(regression: &Regression) -> Vec<[Text; 4]> {
    let Regression { blast_radius: radius, prevention, .. } = regression;
    let area = if radius.changed.is_empty() {
        regression.id.clone().into()
    } else {
        Text::some_of(radius.changed.iter().map(code), 2)
    };
    let coverage = match radius.untested.len() {
        _ if radius.changed.is_empty() => "unknown".to_owned(),
        0 => plural(radius.tests.values().map(Vec::len).sum(), "test"),
        untested => format!("{} without a test", plural(untested, "file")),
    };
    let guardrails = prevention
        .guardrails
        .iter()
        .map(|guardrail| Text::from(format!("In {}: ", guardrail.field)) + message(&guardrail.advice));
    let actions = prevention.tests.first().map(message).into_iter().chain(guardrails);
    actions.map(|action| [area.clone(), radius.risk.name().into(), coverage.clone().into(), action]).collect()
}

fn pass_rate(analysis: &Analysis) -> Option<[Text; 4]> {
    let before = analysis.pass_rates[0].percent()?;
    let after = analysis.pass_rates[1].percent()?;
    let [old, new] = analysis.pass_rates.map(|rate| format!("{} of {}", rate.passed, rate.passed + rate.failed));
    Some(
        [
            "Pass rate".into(),
            format!("{before:.1}% ({old})"),
            format!("{after:.1}% ({new})"),
            format!("{:+.1} points", after - before),
        ]
        .map(Text::from),
    )
}

/// Four significant digits.
fn figure(value: f64) -> String {
    let decimals = if value == 0.0 { 0.0 } else { (3.0 - value.abs().log10().floor()).clamp(0.0, 12.0) };
    format!("{value:.*}", decimals as usize)
}

pub(super) fn delta_percent(baseline: f64, current: f64) -> f64 {
    100.0 * (current - baseline) / baseline.abs()
}

fn metric(metric: &Metric) -> Option<[Text; 4]> {
    let judgement = metric.judgement()?;
    let value = |value| Text::from(figure(value) + " ") + untrusted(&metric.unit);
    let delta =
        format!("{:+.1}% ±{:.1}", delta_percent(judgement.baseline, judgement.current), 100.0 * judgement.noise());
    let delta = if judgement.is_regression() { strong(delta) } else { delta.into() };
    Some([code(&metric.name), value(judgement.baseline), value(judgement.current), delta])
}

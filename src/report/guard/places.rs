//! Review comments and annotations on lines of code.

use super::failures::{self, by_cause};
use super::{findings, proofs};
use crate::engine::analyst::Proof;
use crate::engine::guard::{Evidence, FailedTest, GuardReport, ToolFinding};
use crate::engine::model::Location;
use crate::engine::tools::Severity;
use crate::report::document::{Document, Text, code, plural, strong};

/// A review comment on the line that is to blame.
pub struct LineComment {
    pub location: Location,
    /// Identifies the finding, and stays the same when its line moves.
    pub key: String,
    pub body: Document,
}

pub struct Annotation {
    pub location: Location,
    pub is_failure: bool,
    pub title: String,
    pub message: String,
}

/// One for each line that is suspected of regressions without a proof, then one for each new error.
pub fn inline_comments(report: &GuardReport, proofs: &[Proof]) -> Vec<LineComment> {
    let mut blamed: Vec<(Location, Vec<&FailedTest>)> = Vec::new();
    for test in report.tests.regressions.iter().filter(|test| test.waiver.is_none()) {
        let Some(location) = blamed_line(test).filter(|_| proofs::proof_of(proofs, test).is_none()) else { continue };
        match blamed.iter_mut().find(|(other, _)| *other == location) {
            Some((_, tests)) => tests.push(test),
            None => blamed.push((location, vec![test])),
        }
    }
    let mut inline_comments: Vec<LineComment> =
        blamed.into_iter().map(|(location, tests)| of_regressions(location, &tests)).collect();
    for (kind, changes) in [("type", &report.types), ("lint", &report.lint)] {
        let mut seen = std::collections::HashMap::<String, usize>::new();
        inline_comments.extend(changes.errors().map(|error| {
            let ToolFinding { finding, tool } = error;
            let key =
                format!("{kind} {} {} {}", finding.file, finding.rule, finding.message.replace(char::is_numeric, ""));
            let occurrence = seen.entry(key.clone()).and_modify(|count| *count += 1).or_default();
            let words =
                strong(format!("New {kind} error")) + " from " + code(tool) + ": " + findings::description(error);
            LineComment { location: place(error), key: format!("{key} {occurrence}"), body: Document::saying(words) }
        }));
    }
    inline_comments
}

/// The line to blame. If several hunks are suspects and none is linked to the test, no line is blamed.
pub(super) fn blamed_line(test: &FailedTest) -> Option<Location> {
    let first = test.suspects.first().filter(|first| first.evidence > Evidence::Changed || test.suspects.len() == 1)?;
    Some(Location::new(first.file.clone(), first.line?))
}

fn of_regressions(location: Location, tests: &[&FailedTest]) -> LineComment {
    let body = blame(strong(format!("Suspected of breaking {}.", plural(tests.len(), "test"))), tests);
    LineComment { key: format!("regression {} {}", location.file, tests[0].id.definition()), location, body }
}

/// Lists the tests whose failures are blamed on one line, with the first test's evidence.
pub fn blame(lead: Text, tests: &[&FailedTest]) -> Document {
    let groups = by_cause(tests.iter().copied());
    let mut body = Document::new();
    body.paragraph(lead + " " + failures::title(&groups[0]));
    failures::evidence(&mut body, tests[0]);
    if groups.len() > 1 {
        body.paragraph(
            Text::from("Also ") + Text::some_of(groups[1..].iter().map(|group| code(&group[0].id)), 5) + ".",
        );
    }
    body
}

fn place(found: &ToolFinding) -> Location {
    Location::new(found.finding.file.clone(), found.finding.line)
}

/// Failures first.
pub fn annotations(report: &GuardReport) -> Vec<Annotation> {
    let tests = &report.tests;
    let mut all = Vec::new();
    for (kind, failures) in [("Regression", &tests.regressions), ("Failing new test", &tests.new_failures)] {
        all.extend(by_cause(failures.iter().filter(|test| test.waiver.is_none())).iter().map(|group| Annotation {
            location: Location::new(group[0].id.file.clone(), group[0].line),
            is_failure: true,
            title: format!("{kind}: {}", group[0].id.name),
            message: format!("{}\n\n{}", failures::short_message(&group[0].failure.message), group[0].reproduce),
        }));
    }
    all.extend(tests.newly_skipped.iter().filter(|test| test.waiver.is_none()).map(|test| Annotation {
        location: Location::new(test.id.file.clone(), test.line),
        is_failure: test.label.is_some(),
        title: format!("Newly skipped: {}", test.id.name),
        message: "This test ran on the base, and does not run here.".into(),
    }));
    all.extend(tests.blocking_rewrites().map(|test| Annotation {
        location: Location::new(test.id.file.clone(), test.line),
        is_failure: true,
        title: format!("Protected test rewritten: {}", test.id.name),
        message: format!("Its version from the base fails here: {}", failures::short_message(&test.message)),
    }));
    all.extend(report.types.new.iter().chain(&report.lint.new).map(|new| Annotation {
        location: place(new),
        is_failure: new.finding.severity == Severity::Error,
        title: format!("{}: {}", new.tool, new.finding.rule),
        message: new.finding.message.clone(),
    }));
    all.sort_by_key(|annotation| !annotation.is_failure);
    all
}

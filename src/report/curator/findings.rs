//! What `curate scan` found.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::sentences;
use crate::engine::curator::{Class, Confidence, Finding, Findings};
use crate::engine::model::{CommitId, Location};
use crate::report::document::{Document, Item, Text, code, message, plural, strong};
use crate::report::json::TestRow;
use crate::report::sarif;

#[derive(Serialize)]
struct Body<'a> {
    commit: CommitId,
    tests: usize,
    findings: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    test: TestRow<'a>,
    reason: String,
    class: &'static str,
    confidence: &'static str,
}

pub fn json(found: &Findings) -> impl Serialize {
    let rows = found.findings.iter().map(|finding| Row {
        test: TestRow::new(&finding.id, finding.line),
        reason: sentences::reason(&finding.reason),
        class: finding.class.name(),
        confidence: finding.confidence.name(),
    });
    Body { commit: found.commit, tests: found.tests, findings: rows.collect() }
}

fn by_class(found: &Findings) -> BTreeMap<Class, Vec<&Finding>> {
    let mut classes: BTreeMap<Class, Vec<&Finding>> = BTreeMap::new();
    found.findings.iter().for_each(|finding| classes.entry(finding.class).or_default().push(finding));
    classes
}

fn heading(class: Class) -> &'static str {
    match class {
        Class::Redundant => "Redundant: other tests catch everything that they catch",
        Class::Fold => "To fold into one parametrised test",
        Class::Duplicate => "Duplicates",
        Class::Trivial => "Trivial: they cannot fail on a wrong result",
        Class::Orphan => "Orphans: what they test is gone",
        Class::Tautology => "Tautologies, to rewrite",
        Class::DeadSignal => "Dead signal, for a person to decide",
    }
}

pub fn document(found: &Findings) -> Document {
    let mut document = Document::new();
    let classes = by_class(found);
    let counts = classes.iter().map(|(class, findings)| format!("{} {}", findings.len(), class.name()));
    match found.findings.len() {
        0 => document.paragraph(strong(format!("Nothing to curate in {}.", plural(found.tests, "test")))),
        listed => document.paragraph(
            strong(format!("{listed} of {} listed:", plural(found.tests, "test")))
                + " "
                + Text::join(counts, ", ")
                + ". Nothing was run: "
                + code("sprag curate sprint --out DIR")
                + " proves which of them can go.",
        ),
    };
    for (class, findings) in classes {
        let item = |finding: &Finding| {
            let doubt = if finding.confidence == Confidence::Low { " (a guess)" } else { "" };
            let place = code(Location::new(finding.id.file.clone(), finding.line));
            Item::from(
                place + " " + code(&finding.id.name) + doubt + ": " + message(sentences::reason(&finding.reason)),
            )
        };
        document.heading(heading(class)).list(findings.into_iter().map(item));
    }
    document.gaps(&found.gaps);
    document
}

pub fn sarif(found: &Findings) -> Value {
    let rule = |class: Class| json!({"id": class.name(), "shortDescription": {"text": heading(class)}});
    let result = |finding: &Finding| {
        let is_sure = finding.confidence == Confidence::High && finding.class != Class::Fold;
        let level = if is_sure { "warning" } else { "note" };
        let text = format!("{}: {}", finding.id.name, sentences::reason(&finding.reason));
        let mut result = sarif::test_result(finding.class.name(), level, &text, (&finding.id, finding.line));
        result["properties"] = json!({"confidence": finding.confidence.name()});
        result
    };
    let rules = by_class(found).into_keys().map(rule).collect();
    sarif::log(rules, found.findings.iter().map(result).collect(), &found.gaps, |_| false)
}

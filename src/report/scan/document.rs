use std::collections::BTreeSet;

use super::wording::{
    advice, category_names, contract_messages, endpoint_count, group_name, grouped, headline, possible_endpoints,
    risk_message, warnings,
};
use crate::engine::model::Location;
use crate::engine::scan::{AffectedEndpoint, Confidence, EndpointStatus, ScanReport, Tier};
use crate::engine::selection::SelectedTest;
use crate::report::document::{Document, Graph, Text, code, message, plural, strong};
use crate::report::test_names::test_id;

/// The full report.
pub fn document(scan: &ScanReport) -> Document {
    let (git, mut document) = (&scan.git, Document::new());
    document.paragraph(Text::join([strong(headline(scan).plain() + ".")].into_iter().chain(advice(scan)), " "));
    document.list(warnings(git).into_iter().map(message));
    document.section("Risks", |section| {
        section.list(scan.risks.iter().map(|risk| code(&risk.location) + ": " + risk_message(risk)));
    });
    document.section("Contract changes", |section| {
        section.list(contract_messages(scan).into_iter().map(|(change, text)| code(&change.location) + ": " + text));
    });
    document.section("Endpoints", |section| {
        let direct = grouped(scan.endpoints.iter().filter(|endpoint| endpoint.confidence == Confidence::Direct));
        let rows = direct.iter().map(|group| endpoint_row(scan, group));
        section.table(["Endpoint", "Priority", "Tests", "From the change"], rows);
        let possible = possible_endpoints(scan);
        if !possible.is_empty() {
            let rest = ", by a way that depends on a guess. The JSON report lists them.";
            section.paragraph(Text::from("The change affects ") + possible + rest);
        }
    });
    document.gaps(&scan.gaps);
    document.fold(plural(scan.selection.tests.len(), "test") + " to run", |fold| {
        if scan.selection.widened_by.is_none() {
            fold.list(
                scan.selection.tests.chunk_by(|a, b| a.id.file == b.id.file && a.reason == b.reason).map(tests_item),
            );
        }
    });
    document.fold(plural(scan.files.len(), "changed file"), |fold| {
        let rows = scan.files.iter().map(|file| {
            let note = if file.is_cosmetic { " (comments or layout only)" } else { "" };
            [code(&file.path), category_names(file.category).0.into(), format!("{}{note}", file.lines_changed).into()]
        });
        fold.table(["File", "Category", "Lines"], rows);
    });
    let base = code(git.merge_base.short()) + ", its merge base with " + code(&git.base_name);
    document.paragraph(Text::from("Compared ") + code(git.head.short()) + " with " + base + ".");
    document
}

/// The steps that all endpoints of a group have: for a single endpoint, its whole chain.
fn common_steps<'a>(group: &[&'a AffectedEndpoint]) -> &'a [(String, Location)] {
    let first = group[0];
    let shared = first.via.iter().position(|step| Some(step) == first.through.as_ref());
    &first.via[..shared.map_or(first.via.len(), |last| last + 1)]
}

/// The row of one endpoint, or of a group with the priority of its most urgent one.
fn endpoint_row(scan: &ScanReport, group: &[&AffectedEndpoint]) -> [Text; 4] {
    let endpoint = group[0];
    let app = endpoint.app.as_ref().map(|app| Text::from(" in ") + code(app)).unwrap_or_default();
    let urgency = match endpoint.tier {
        None => strong("removed"),
        Some(Tier::MustTest) => format!("{}, must test", endpoint.priority).into(),
        Some(Tier::ShouldTest) => format!("{}, should test", endpoint.priority).into(),
        Some(Tier::MaySkip) => format!("{}, may skip", endpoint.priority).into(),
    };
    let tests: BTreeSet<_> = group.iter().flat_map(|endpoint| &endpoint.tests).collect();
    let tests = if tests.is_empty() { "none".to_owned() } else { tests.len().to_string() };
    let start = endpoint.via.first().map(|(_, location)| code(location) + ": ").unwrap_or_default();
    let steps = common_steps(group).iter().map(|(name, _)| code(name));
    let chain =
        start + Text::join(steps, if endpoint.is_only_observed { ", which a test ran through " } else { " → " });
    let novelty = if endpoint.status == EndpointStatus::Added { " (new)" } else { "" };
    let app = if endpoint.through.is_none() { app } else { Text::default() };
    [group_name(scan, group) + app + novelty, urgency, tests.into(), chain]
}

/// Tests of one file that are selected for one reason.
fn tests_item(tests: &[SelectedTest]) -> Text {
    let subject = match tests {
        [only] => test_id(&only.id),
        _ => code(&tests[0].id.file) + format!(", {}", plural(tests.len(), "test")),
    };
    subject + ": " + message(&tests[0].reason)
}

/// A small picture: from the change, call by call, to the most urgent endpoints and their tests. Empty if no endpoint is
/// directly affected.
pub fn graph(scan: &ScanReport) -> Graph {
    const ENDPOINTS: usize = 4;
    const TESTS: usize = 2;
    let mut groups = grouped(scan.affected(Confidence::Direct));
    groups.truncate(ENDPOINTS);
    let steps: Vec<&(String, Location)> = groups.iter().flat_map(|group| common_steps(group)).collect();
    // Nodes are identified by their labels, so two functions of one name need their files.
    let label = |(name, place): &(String, Location)| {
        let has_namesake = steps.iter().any(|(other, elsewhere)| other == name && elsewhere.file != place.file);
        if has_namesake { format!("{}: {name}", place.file) } else { name.clone() }
    };
    let mut graph = Graph::new();
    for group in &groups {
        let endpoint = group[0];
        let mut nodes: Vec<String> = common_steps(group).iter().map(label).collect();
        if endpoint.is_only_observed && !nodes.is_empty() {
            nodes.insert(1, "calls seen in a test run".to_owned());
        }
        nodes.push(if endpoint.through.is_some() { endpoint_count(scan, group.len()) } else { endpoint.name.clone() });
        for pair in nodes.windows(2) {
            graph.edge(&pair[0], &pair[1]);
        }
        for test in endpoint.tests.iter().take(TESTS).filter(|_| endpoint.through.is_none()) {
            graph.edge(&endpoint.name, &test.name);
        }
    }
    graph
}

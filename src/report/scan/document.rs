use super::wording::{advice, category_names, headline, risk_message, warnings};
use crate::engine::scan::{AffectedEndpoint, EndpointStatus, ScanReport, Tier};
use crate::engine::selection::SelectedTest;
use crate::report::document::{Document, Graph, Text, code, message, plural, strong};

/// The full report.
pub fn document(scan: &ScanReport) -> Document {
    let (git, mut document) = (&scan.git, Document::new());
    document.paragraph(Text::join([strong(headline(scan).plain() + ".")].into_iter().chain(advice(scan)), " "));
    document.list(warnings(git).into_iter().map(message));
    document.section("Risks", |section| {
        section.list(scan.risks.iter().map(|risk| code(&risk.location) + ": " + risk_message(risk)));
    });
    document.section("Endpoints", |section| {
        section.table(["Endpoint", "Priority", "Tests", "From the change"], scan.endpoints.iter().map(endpoint_row));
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

fn endpoint_row(endpoint: &AffectedEndpoint) -> [Text; 4] {
    let app = endpoint.app.as_ref().map(|app| Text::from(" in ") + code(app)).unwrap_or_default();
    let urgency = match endpoint.tier {
        None => strong("removed"),
        Some(Tier::MustTest) => format!("{}, must test", endpoint.priority).into(),
        Some(Tier::ShouldTest) => format!("{}, should test", endpoint.priority).into(),
        Some(Tier::MaySkip) => format!("{}, may skip", endpoint.priority).into(),
    };
    let tests = if endpoint.tests.is_empty() { "none".to_owned() } else { endpoint.tests.len().to_string() };
    let start = endpoint.via.first().map(|(_, location)| code(location) + ": ").unwrap_or_default();
    let chain = start + Text::join(endpoint.via.iter().map(|(name, _)| code(name)), " → ");
    let novelty = if endpoint.status == EndpointStatus::Added { " (new)" } else { "" };
    [code(&endpoint.name) + app + novelty, urgency, tests.into(), chain]
}

/// Tests of one file that are selected for one reason.
fn tests_item(tests: &[SelectedTest]) -> Text {
    let subject = match tests {
        [only] => code(&only.id),
        _ => code(&tests[0].id.file) + format!(", {}", plural(tests.len(), "test")),
    };
    subject + ": " + message(&tests[0].reason)
}

/// A small picture: from the change, to the most urgent endpoints, to their tests. Empty if no endpoint is affected.
pub fn graph(scan: &ScanReport) -> Graph {
    const ENDPOINTS: usize = 4;
    const TESTS: usize = 2;
    let mut graph = Graph::new();
    for endpoint in scan.endpoints.iter().filter(|endpoint| endpoint.status != EndpointStatus::Removed).take(ENDPOINTS)
    {
        if let Some((changed, _)) = endpoint.via.first() {
            graph.edge(changed, &endpoint.name);
        }
        for test in endpoint.tests.iter().take(TESTS) {
            graph.edge(&endpoint.name, &test.name);
        }
    }
    graph
}

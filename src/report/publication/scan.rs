use super::{Annotation, CheckResult, Conclusion, Level};
use crate::engine::scan::{Category, Confidence, ScanReport};
use crate::report::document::{Document, Text, code, plural, plural_as, strong};
use crate::report::scan as wording;

pub fn scan(report: &ScanReport) -> CheckResult {
    let conclusion = if report.needs_attention() { Conclusion::Neutral } else { Conclusion::Success };
    let risks = report.risks.iter().map(|risk| {
        Annotation::new(Level::Warning, &risk.location, "Worth a close look", &wording::risk_message(risk).plain())
    });
    let contracts = wording::contract_messages(report).into_iter().map(|(change, message)| {
        Annotation::new(Level::Warning, &change.location, "This can break a client", &message.plain())
    });
    let result = CheckResult::new(conclusion, &wording::headline(report).plain(), &wording::document(report));
    let reaches_no_code = report.files.iter().all(|file| file.category == Category::Docs || file.is_cosmetic)
        && report.selection.tests.is_empty();
    let result = CheckResult { reaches_no_code, ..result };
    let graph = Document::of(|evidence| _ = evidence.graph(wording::graph(report)));
    let result = result.evidence(&graph).annotated(contracts.chain(risks));
    let advising = |result: CheckResult, advice: Text| match report.needs_attention() {
        true => result.headline(warning(report)).body(places(report).paragraph(advice)),
        false => result.headline(advice),
    };
    let brief_after_tests = Some(Box::new(advising(result.clone(), what_is_left_to_test(report)).brief));
    CheckResult { brief_after_tests, ..advising(result, what_to_test(report)) }
}

/// A line that names the affected endpoints that no test requests. Empty if there are none.
fn what_is_left_to_test(report: &ScanReport) -> Text {
    let advice = |untested| strong("What to test:") + " " + untested + ", which no test requests.";
    wording::untested(report).map(advice).unwrap_or_default()
}

/// A line that names the affected endpoints and the tests to run. Empty if the change reaches nothing.
fn what_to_test(report: &ScanReport) -> Text {
    let direct = wording::grouped(report.affected(Confidence::Direct));
    let endpoints = Text::some_of(direct.iter().map(|group| wording::group_name(report, group)), 4);
    let selection = &report.selection;
    let mut files: Vec<_> = selection.tests.iter().map(|test| &test.id.file).collect();
    files.dedup();
    let tests = match selection.tests.len() {
        count if selection.whole_suite().is_some() || count == selection.total && count > 2 => "the whole suite".into(),
        0 => Text::default(),
        count if files.len() > 2 => format!("{} in {}", plural(count, "test"), plural(files.len(), "file")).into(),
        count => Text::from(plural(count, "test") + " in ") + Text::join(files.into_iter().map(code), " and "),
    };
    let parts = Text::join(
        [endpoints, wording::possible_endpoints(report), tests].into_iter().filter(|part| !part.is_empty()),
        "; ",
    );
    if parts.is_empty() {
        return parts;
    }
    let by_hand = match wording::untested(report) {
        None => Text::default(),
        Some(_) if report.endpoints.len() - report.removed_endpoints().count() == 1 => {
            " No test requests the endpoint.".into()
        }
        Some(untested) => Text::from(" No test requests ") + untested + ".",
    };
    strong("What to test:") + " " + parts + "." + by_hand
}

fn warning(report: &ScanReport) -> Text {
    let counts = [
        (report.removed_endpoints().count(), "endpoint is removed", "endpoints are removed"),
        (report.contract_changes.len(), "change can break a client", "changes can break a client"),
        (report.risks.len(), "line is worth a close look", "lines are worth a close look"),
    ];
    let parts =
        counts.into_iter().filter(|(count, ..)| *count > 0).map(|(count, one, many)| plural_as(count, one, many));
    strong(parts.collect::<Vec<_>>().join(", and ") + ".")
}

/// Lists every removed endpoint and the first few contract changes and risks. The others appear only as annotations.
fn places(report: &ScanReport) -> Document {
    let removed =
        report.removed_endpoints().map(|endpoint| code(&endpoint.name) + " is gone: does a client still call it?");
    let risks = report.risks.iter().take(3).map(|risk| code(&risk.location) + ": " + wording::risk_message(risk));
    let contracts = wording::contract_messages(report).into_iter().take(10).map(|(_, message)| message);
    Document::of(|places| _ = places.list(removed.chain(contracts).chain(risks)))
}

//! The scan's names and sentences.

use crate::engine::scan::{Category, EndpointStatus, GitInfo, Risk, RiskKind, ScanReport, Tier};
use crate::engine::selection::Selection;
use crate::report::document::{Text, code, message, plural, plural_as};

/// The category's name, and a description of its kind of change.
pub(super) fn category_names(category: Category) -> (&'static str, Option<&'static str>) {
    match category {
        Category::ApiRoutes => ("api_routes", Some("direct_handler")),
        Category::Models => ("models", Some("model_change")),
        Category::Migrations => ("migrations", Some("migration")),
        Category::Services => ("services", Some("service_change")),
        Category::Other => ("other", Some("source_change")),
        Category::Utilities => ("utilities", Some("utility_change")),
        Category::Config => ("config", Some("config_change")),
        Category::Tests => ("tests", None),
        Category::Docs => ("docs", None),
    }
}

pub(super) fn status_name(status: EndpointStatus) -> &'static str {
    match status {
        EndpointStatus::Added => "added",
        EndpointStatus::Changed => "changed",
        EndpointStatus::Removed => "removed",
        EndpointStatus::Unread => "unread",
    }
}

/// The kind's name, and what it is about.
pub(super) fn risk_names(kind: RiskKind) -> (&'static str, &'static str) {
    match kind {
        RiskKind::Auth => ("auth", "authentication or authorisation"),
        RiskKind::Payment => ("payment", "payments"),
        RiskKind::Crypto => ("crypto", "cryptography"),
        RiskKind::Sql => ("sql", "SQL text"),
        RiskKind::File => ("file", "file paths"),
    }
}

pub(super) fn warnings(git: &GitInfo) -> Vec<&'static str> {
    let all = [
        (git.is_dirty, "The checkout has uncommitted changes. Sprag reads commits, so they are left out."),
        (
            git.is_shallow,
            "This is a shallow clone, so the merge base may be wrong. Run `git fetch --unshallow` to fix that.",
        ),
    ];
    all.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning).collect()
}

/// One sentence for an annotation on the risk's line.
pub fn risk_message(risk: &Risk) -> Text {
    let start = if risk.is_removal { "Code was removed here that dealt with" } else { "This change deals with" };
    let evidence = risk.evidence.as_ref().map(|name| Text::from(" (") + code(name) + ")");
    Text::from(format!("{start} {}", risk_names(risk.kind).1)) + evidence.unwrap_or_default() + "."
}

/// What the change reaches, in a few words.
pub fn headline(scan: &ScanReport) -> Text {
    let removed = scan.removed_endpoints().count();
    let counts = [
        (removed, plural_as(removed, "endpoint removed", "endpoints removed")),
        (scan.risks.len(), plural(scan.risks.len(), "risk")),
        (scan.endpoints.len() - removed, plural(scan.endpoints.len() - removed, "endpoint") + " affected"),
        (
            scan.selection.tests.len() + usize::from(scan.selection.has_unlisted),
            tests_to_run(&scan.selection) + " to run",
        ),
    ];
    let parts: Vec<String> = counts.into_iter().filter(|(count, _)| *count > 0).map(|(_, part)| part).collect();
    let headline = if !parts.is_empty() {
        parts.join(", ")
    } else if scan.may_miss_endpoints {
        "no test is affected, but endpoints may be".to_owned()
    } else {
        "no endpoint or test is affected".to_owned()
    };
    (headline[..1].to_uppercase() + &headline[1..]).into()
}

fn tests_to_run(selection: &Selection) -> String {
    match (selection.tests.len(), selection.total) {
        _ if selection.has_unlisted => "all tests".to_owned(),
        (1, 1) => "1 test".to_owned(),
        (selected, total) if selected == total => format!("all {total} tests"),
        (selected, total) => format!("{selected} of {total} tests"),
    }
}

/// What to do, in a sentence or three.
pub fn recommendation(scan: &ScanReport) -> Text {
    let is_narrowed = scan.selection.widened_by.is_none() && !scan.selection.tests.is_empty();
    let run = is_narrowed.then(|| format!("Run {}.", tests_to_run(&scan.selection)).into());
    Text::join(run.into_iter().chain(advice(scan)), " ")
}

/// What to do besides running the tests that the headline counts.
pub(super) fn advice(scan: &ScanReport) -> Vec<Text> {
    let mut advice: Vec<Text> = Vec::new();
    let removed: Vec<Text> = scan.removed_endpoints().map(|endpoint| code(&endpoint.name)).collect();
    if !removed.is_empty() {
        advice.push(Text::from("Make sure that no client still calls ") + Text::some_of(removed, 3) + ".");
    }
    if !scan.risks.is_empty() {
        advice.push(format!("Review the {} closely.", plural_as(scan.risks.len(), "risky line", "risky lines")).into());
    }
    if let Some(cause) = scan.selection.whole_suite() {
        advice.push(Text::from("Run the whole suite: ") + message(cause) + ".");
    }
    let untested = scan.untested_endpoints().filter(|endpoint| endpoint.tier != Some(Tier::MaySkip));
    let untested: Vec<Text> = untested.map(|endpoint| code(&endpoint.name)).collect();
    if !untested.is_empty() {
        advice.push(Text::from("No test requests ") + Text::some_of(untested, 3) + ": try by hand, or add one.");
    }
    if advice.is_empty() && scan.selection.tests.is_empty() {
        let changes_code = scan.files.iter().any(|file| !file.is_cosmetic && file.category.score() > 0);
        advice.push(if changes_code { "No test reaches this change." } else { "Nothing needs testing." }.into());
    }
    advice
}

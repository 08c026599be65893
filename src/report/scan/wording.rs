//! The scan's names and sentences.

use std::collections::BTreeMap;

use crate::engine::scan::{
    AffectedEndpoint, Category, Confidence, ContractChange, EndpointStatus, GitInfo, Risk, RiskKind, ScanReport, Tier,
};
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

pub(super) fn confidence_name(confidence: Confidence) -> &'static str {
    match confidence {
        Confidence::Direct => "direct",
        Confidence::Possible => "possible",
    }
}

/// Groups the endpoints that are affected through the same middleware or base, and keeps their order.
pub fn grouped<'a>(endpoints: impl Iterator<Item = &'a AffectedEndpoint>) -> Vec<Vec<&'a AffectedEndpoint>> {
    let mut groups: Vec<Vec<&AffectedEndpoint>> = Vec::new();
    let mut places = BTreeMap::new();
    for endpoint in endpoints {
        let place = endpoint.through.as_ref().map_or(groups.len(), |it| *places.entry(it).or_insert(groups.len()));
        if place == groups.len() {
            groups.push(Vec::new());
        }
        groups[place].push(endpoint);
    }
    groups
}

/// `1,042 endpoints`, with `all` before it if the head has no others.
pub(super) fn endpoint_count(scan: &ScanReport, count: usize) -> String {
    let digits = count.to_string();
    let thousands = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect::<Vec<_>>().join(",");
    format!("{}{thousands} endpoints", if count == scan.endpoint_count() { "all " } else { "" })
}

/// One endpoint's name, or a group's size and what it shares.
pub fn group_name(scan: &ScanReport, group: &[&AffectedEndpoint]) -> Text {
    match &group[0].through {
        Some((name, _)) => Text::from(endpoint_count(scan, group.len()) + ", through ") + code(name),
        None => code(&group[0].name),
    }
}

/// The possibly affected endpoints, as a count. Empty if there are none.
pub fn possible_endpoints(scan: &ScanReport) -> Text {
    let has_direct = scan.affected(Confidence::Direct).next().is_some();
    match &grouped(scan.affected(Confidence::Possible))[..] {
        [] => Text::default(),
        [only] if only[0].through.is_some() => Text::from("possibly ") + group_name(scan, only),
        groups => {
            let count = groups.iter().map(Vec::len).sum();
            format!("possibly {}", plural(count, if has_direct { "more endpoint" } else { "endpoint" })).into()
        }
    }
}

/// Groups the contract changes by field. Returns the first change of each group, with one sentence that describes it
/// and names the affected endpoints.
pub fn contract_messages(scan: &ScanReport) -> Vec<(&ContractChange, Text)> {
    let mut groups: Vec<Vec<&ContractChange>> = Vec::new();
    for change in &scan.contract_changes {
        match groups.iter_mut().find(|group| {
            (group[0].kind, &group[0].location, group[0].name()) == (change.kind, &change.location, change.name())
        }) {
            Some(group) => group.push(change),
            None => groups.push(vec![change]),
        }
    }
    let word = |group: Vec<&'_ ContractChange>| {
        let endpoints = Text::some_of(group.iter().map(|change| code(&change.endpoint)), 3);
        endpoints + ": " + message(group[0].message()) + "."
    };
    groups.into_iter().map(|group| (group[0], word(group))).collect()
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
    let [direct, possible] = [Confidence::Direct, Confidence::Possible].map(|it| scan.affected(it).count());
    let possibly = if direct > 0 {
        format!("{possible} more possibly")
    } else {
        plural(possible, "endpoint") + " possibly affected"
    };
    let counts = [
        (removed, plural_as(removed, "endpoint removed", "endpoints removed")),
        (scan.contract_changes.len(), plural(scan.contract_changes.len(), "contract change")),
        (scan.risks.len(), plural(scan.risks.len(), "risk")),
        (direct, plural(direct, "endpoint") + " affected"),
        (possible, possibly),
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

/// Names the endpoints that are worth testing and that no test requests. Those that are affected through shared
/// middleware or a base class are only counted.
pub fn untested(scan: &ScanReport) -> Option<Text> {
    let untested = scan.untested_endpoints().filter(|endpoint| endpoint.tier != Some(Tier::MaySkip));
    let (shared, single): (Vec<_>, Vec<_>) = untested.partition(|endpoint| endpoint.through.is_some());
    match (single.len(), shared.len()) {
        (0, 0) => None,
        (0, count) => Some(format!("{count} of the affected endpoints").into()),
        (named, _) => Some(Text::some_of(single.iter().chain(&shared).map(|it| code(&it.name)), named.min(3))),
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
    let mut broken: Vec<&String> = scan.contract_changes.iter().map(|change| &change.endpoint).collect();
    broken.dedup();
    if !broken.is_empty() {
        advice.push(Text::from("Check the clients of ") + Text::some_of(broken.into_iter().map(code), 3) + ".");
    }
    if !scan.risks.is_empty() {
        advice.push(format!("Review the {} closely.", plural_as(scan.risks.len(), "risky line", "risky lines")).into());
    }
    if let Some(cause) = scan.selection.whole_suite() {
        advice.push(Text::from("Run the whole suite: ") + message(cause) + ".");
    }
    advice.extend(
        untested(scan).map(|untested| Text::from("No test requests ") + untested + ": try by hand, or add one."),
    );
    if advice.is_empty() && scan.selection.tests.is_empty() {
        let changes_code = scan.files.iter().any(|file| !file.is_cosmetic && file.category.score() > 0);
        advice.push(if changes_code { "No test reaches this change." } else { "Nothing needs testing." }.into());
    }
    advice
}

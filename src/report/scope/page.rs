//! One page for the person who approves a release: the verdict, what blocks it, what to run, then the evidence.

use std::collections::BTreeMap;

use super::wording::{self, FindingTopic};
use crate::engine::model::Location;
use crate::engine::model::test_run::Outcome;
use crate::engine::requirements::Tier;
use crate::engine::scope::{AreaScope, Doubt, Exclusion, RequirementScope, ScopeReport, Selection, Verdict};
use crate::report::document::{Document, Text, code, message, plural, plural_as, strong, untrusted};

/// Lists stop here and say how many they leave out. The JSON has them all.
const MAX_ROWS: usize = 100;

/// Longer commands go at the end, since on GitHub they would push everything else off the page.
const LONGEST_OPEN_COMMANDS: usize = 2000;

pub fn headline(report: &ScopeReport) -> Text {
    let selection = &report.selection;
    let selected = selection.tests.len();
    let areas = plural(selection.impacted_areas().count(), "area");
    let passed = selection.tests.keys().filter(|test| selection.outcomes.get(test) == Some(&Outcome::Passed)).count();
    match report.verdict {
        Verdict::NotConfigured => strong("Not configured") + ": no requirement ids were found",
        Verdict::Blocked => {
            let causes = [
                (selection.coverage_gaps().count(), "requirement has no test", "requirements have no test"),
                (selection.failing().count(), "selected test fails", "selected tests fail"),
            ];
            let causes =
                causes.into_iter().filter(|cause| cause.0 > 0).map(|(count, one, many)| plural_as(count, one, many));
            strong("Blocked") + ": " + Text::join(causes, ", and ")
        }
        Verdict::ShipReady => {
            let condition = match selected {
                0 if wording::residual_risk(report).is_empty() => ": no test needs to run".to_owned(),
                0 => ", but no test checks this change".to_owned(),
                _ if passed == selected => format!(": {} passed", plural(selected, "selected test")),
                _ if selection.is_everything => format!(" if the whole suite passes ({})", plural(selected, "test")),
                _ if selection.impacted_areas().next().is_none() => {
                    format!(" if {}", plural_as(selected, "test passes", "tests pass"))
                }
                _ => format!(" if {}, for {areas}", plural_as(selected, "test passes", "tests pass")),
            };
            strong("Ship-ready") + condition
        }
    }
}

pub fn document(report: &ScopeReport) -> Document {
    let mut page = Document::new();
    if report.verdict == Verdict::NotConfigured {
        let how =
            Text::from("To begin, list ids such as ") + code("REQ-1") + " in " + code("project/requirements/*.md");
        page.paragraph(headline(report) + ", so every test is in scope. " + how + ", and name them in tests.");
        page.gaps(&report.gaps);
        return page;
    }
    let (range, selection) = (&report.range, &report.selection);
    page.paragraph(headline(report) + ".");
    let commits = code(format_args!("{}..{}", range.base.short(), range.head.short()));
    let counts = format!(". {} of {} selected.", selection.tests.len(), plural(report.tests.len(), "test"));
    page.paragraph(commits + format!(", {} since ", plural(range.commits, "commit")) + code(&range.base_name) + counts);
    page.section("Failing on this commit", |section| {
        list(section, selection.failing().map(|test| code(&report.tests[test].id)));
    });
    page.section("Coverage gaps", |section| list(section, selection.coverage_gaps().map(coverage_gap)));
    page.section("Areas in scope", |section| {
        table(
            section,
            ["Area", "Why", "Touched", "Requirements tested", "Tests selected"],
            selection.areas.iter().map(|area| area_row(report, area)),
        );
    });
    let commands = report.commands.lines.join("\n");
    let (open, folded) = if commands.len() <= LONGEST_OPEN_COMMANDS { (&*commands, "") } else { ("", &*commands) };
    page.section("Run the selection", |section| _ = section.code_block("sh", open));
    page.section("Residual risk", |section| list(section, risks(report).into_iter()));
    page.gaps(&report.gaps);
    evidence(&mut page, report);
    page.fold("Run the selection", |fold| _ = fold.code_block("sh", folded));
    page
}

/// A few lines for a pull request's comment; none unless the verdict is `blocked`.
pub fn summary(report: &ScopeReport) -> Document {
    let mut lines = Document::new();
    if report.verdict == Verdict::Blocked {
        let untested = report.selection.coverage_gaps().map(|gap| code(&gap.requirement.id));
        let failing = report.selection.failing().map(|test| code(&report.tests[test].id));
        lines.paragraph(
            Text::from("Scope: ") + headline(report) + " (" + Text::some_of(untested.chain(failing), 5) + ").",
        );
    }
    lines
}

/// Plain-text annotations for lines that need fixing: requirements with no test, and outdated links.
pub fn annotations(report: &ScopeReport) -> Vec<(Location, String)> {
    let untested = report.selection.coverage_gaps().filter_map(|gap| {
        let (requirement, cause) = (&gap.requirement, wording::coverage_gap(gap));
        let named = report.changes.attributed.iter().find(|row| row.id.as_ref() == Some(&requirement.id));
        let place = requirement.declared_at.as_ref().or(named.map(|row| &row.location))?;
        Some((
            place.clone(),
            format!("{} {cause}. Name it in a test that runs, or mark it non_functional.", requirement.id),
        ))
    });
    let outdated = report.changes.unattributed.iter().filter(|change| matches!(change.reason, Doubt::Outdated { .. }));
    let outdated = outdated
        .map(|change| (change.location.clone(), format!("This link is outdated: {}.", wording::doubt(&change.reason))));
    untested.chain(outdated).map(|(place, text)| (place, Text::from(text).plain())).collect()
}

fn evidence(page: &mut Document, report: &ScopeReport) {
    let ScopeReport { changes, selection, .. } = report;
    page.fold("Requirements", |fold| {
        let mut all: Vec<_> = selection.impacted_areas().flat_map(|area| &area.requirements).collect();
        all.sort_by_key(|scope| !scope.is_touched);
        table(
            fold,
            ["Requirement", "Area", "Touched", "Selected tests"],
            all.into_iter().map(|scope| requirement_row(report, scope)),
        );
    });
    page.fold("Selected tests", |fold| {
        let listed = selection.tests.iter().filter(|_| !selection.is_everything);
        table(
            fold,
            ["Test", "Tier", "Why"],
            listed.map(|(at, &purpose)| {
                let result = selection
                    .outcomes
                    .get(at)
                    .map(|&outcome| format!("; {} on this commit", wording::outcome(outcome)));
                let test = &report.tests[*at];
                [
                    code(&test.id),
                    test.tier.name().into(),
                    Text::from(wording::purpose(purpose)) + result.unwrap_or_default(),
                ]
            }),
        );
        fold.paragraph(if selection.is_fewest {
            ""
        } else {
            "These cover every requirement, but a smaller set may exist: there were too many combinations to try."
        });
    });
    page.fold("Attributed changes", |fold| {
        table(
            fold,
            ["Change", "Symbol", "Belongs to", "Rule"],
            changes.attributed.iter().map(|row| {
                [
                    code(&row.location),
                    code(&row.symbol),
                    code(row.id.as_ref().unwrap_or(&row.area)),
                    wording::rule(row.rule).into(),
                ]
            }),
        );
    });
    page.fold("Left out", |fold| {
        let files = [Exclusion::Docs, Exclusion::CommentsOrLayout].map(|why| {
            let files = changes.excluded.iter().filter(|(_, own)| *own == why);
            (Text::some_of(files.map(|(file, _)| code(file)), 10), wording::exclusion(why))
        });
        let areas = (Text::some_of(selection.areas_left_out.iter().map(code), 20), wording::AREA_LEFT_OUT);
        let groups = files.into_iter().chain([areas]).filter(|(names, _)| !names.is_empty());
        fold.list(groups.map(|(names, why)| names + ": " + why));
    });
}

fn coverage_gap(gap: &RequirementScope) -> Text {
    let requirement = &gap.requirement;
    let mut line = code(&requirement.id) + " " + wording::coverage_gap(gap);
    match &requirement.declared_at {
        Some(place) => line += Text::from(" (") + code(place) + ")",
        None if requirement.area == requirement.id => line += ", and no index declares it",
        None => line += Text::from(" (area ") + code(&requirement.area) + ")",
    }
    if requirement.title.is_empty() { line } else { line + ": " + untrusted(&requirement.title) }
}

fn area_row(report: &ScopeReport, area: &AreaScope) -> [Text; 5] {
    let touched = area.requirements.iter().filter(|scope| scope.is_touched).map(|scope| code(&scope.requirement.id));
    let tested = area.requirements.iter().filter(|scope| !scope.tests.is_empty()).count();
    let mut tiers: BTreeMap<Tier, usize> = BTreeMap::new();
    for test in selected(&report.selection, area.tests()) {
        *tiers.entry(report.tests[test].tier).or_default() += 1;
    }
    [
        code(&area.name),
        wording::involvement(area.involvement).into(),
        Text::some_of(touched, 3),
        format!("{tested} of {}", area.requirements.len()).into(),
        if tiers.is_empty() {
            "none".into()
        } else {
            Text::join(tiers.iter().map(|(tier, count)| format!("{count} {tier}")), ", ")
        },
    ]
}

fn requirement_row(report: &ScopeReport, scope: &RequirementScope) -> [Text; 4] {
    let tests = selected(&report.selection, scope.tests.iter().copied()).map(|test| code(&report.tests[test].id.name));
    let tests = match Text::some_of(tests, 3) {
        tests if !tests.is_empty() => tests,
        _ if scope.requirement.is_functional => "none".into(),
        _ if scope.requirement.is_rejected => "none needed (rejected)".into(),
        _ => "none needed (non-functional)".into(),
    };
    [
        code(&scope.requirement.id),
        code(&scope.requirement.area),
        if scope.is_touched { "yes" } else { "" }.into(),
        tests,
    ]
}

fn selected(selection: &Selection, tests: impl IntoIterator<Item = usize>) -> impl Iterator<Item = usize> {
    tests.into_iter().filter(|test| selection.tests.contains_key(test))
}

/// Files with the same risk share a line, since a release may touch every manifest.
fn risks(report: &ScopeReport) -> Vec<Text> {
    let mut groups: BTreeMap<String, (usize, Vec<Text>)> = BTreeMap::new();
    for (at, (subject, reason)) in wording::residual_risk(report).into_iter().enumerate() {
        groups.entry(reason).or_insert((at, Vec::new())).1.push(match subject {
            FindingTopic::Path(path) => code(path),
            FindingTopic::Area(area) => Text::from("area ") + code(area),
        });
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, (first, _))| *first);
    let line = |(reason, (_, subjects)): (String, (usize, Vec<Text>))| {
        Text::from(if subjects.len() > 1 { "For each of " } else { "" })
            + Text::some_of(subjects, 5)
            + ": "
            + message(reason)
    };
    groups.into_iter().map(line).collect()
}

fn list(page: &mut Document, mut items: impl Iterator<Item = Text>) {
    page.list(items.by_ref().take(MAX_ROWS));
    remainder(page, items.count());
}

fn table<const N: usize>(page: &mut Document, header: [&str; N], mut rows: impl Iterator<Item = [Text; N]>) {
    page.table(header, rows.by_ref().take(MAX_ROWS));
    remainder(page, rows.count());
}

fn remainder(page: &mut Document, count: usize) {
    if count > 0 {
        page.paragraph(Text::from(format!("And {count} more, which ")) + code("sprag scope --format json") + " lists.");
    }
}

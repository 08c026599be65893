//! The dashboard: one comment with the state of a repository's tests.

use jiff::SignedDuration;

use super::document::{Document, Text, code, plural, strong, untrusted};
use super::guard::describe_quarantine;
use super::history::attention;
use crate::engine::analyst::register::Entry;
use crate::engine::analyst::risk::{Factor, RiskReport};
use crate::engine::curator::MIN_DAYS;
use crate::engine::guard::Quarantine;
use crate::engine::history::{Day, Overview, Place};
use crate::engine::model::TestId;

/// A quarantined test that has passed this many runs in a row may be released.
const PASSES_TO_RELEASE: u32 = 30;
/// These keep the comment within GitHub's limit, with all its sections.
const MAX_ROWS: usize = 20;
const MAX_MODULES: usize = 5;
const LARGEST_SECTION: usize = 8_000;
/// With more bars, Mermaid's labels overlap.
const MAX_DAYS: usize = 14;

pub struct Health<'a> {
    pub overview: &'a Overview,
    pub quarantine: &'a [Quarantine],
    /// The open ones.
    pub regressions: &'a [Entry],
    pub risk: &'a RiskReport,
    /// The number of each open curation pull request, and how many tests it concerns.
    pub proposals: &'a [(u64, usize)],
}

/// Builds the dashboard. It contains no time of day, so the comment is edited only when something has changed.
pub fn document(health: &Health) -> Document {
    let overview = health.overview;
    let mut document = Document::saying(attention::headline(overview));
    let sections: [&dyn Fn(&mut Document); 7] = [
        &|section| attention::broken(section, overview),
        &|section| attention::flaky(section, overview),
        &|section| quarantine(section, health),
        &|section| regressions(section, health.regressions),
        &|section| attention::slowest(section, overview),
        &|section| riskiest(section, health.risk),
        &|section| curation(section, health),
    ];
    for fill in sections {
        let mut section = Document::of(fill);
        section.shorten_to(LARGEST_SECTION);
        document.append(section);
    }
    document.section("Trends", |section| charts(section, &overview.days));
    let runs = plural(overview.runs, "run");
    let at = Text::from(format!("Based on {runs} on record, and on "))
        + code(&overview.branch)
        + " at "
        + code(health.risk.commit.short());
    document.paragraph(at + ". Sprag updates this comment hourly. Delete it to stop that.");
    document
}

/// The dashboard sections that are not derived from test runs, for inclusion in the HTML page.
pub(super) fn other_sections(health: &Health) -> Document {
    Document::of(|document| {
        quarantine(document, health);
        regressions(document, health.regressions);
        riskiest(document, health.risk);
        curation(document, health);
    })
}

/// The text that replaces the old dashboard comment when someone requests a new one.
pub fn moved(to_issue: u64) -> Document {
    Document::saying(format!("The dashboard has moved to #{to_issue}."))
}

fn quarantine(document: &mut Document, health: &Health) {
    let item = |entry: &Quarantine| {
        let definition = entry.test.split_once('[').map_or(&*entry.test, |(definition, _)| definition);
        let is_meant = |id: &TestId| entry.covers(id) || id.is_named(definition);
        let tests = health.overview.tests.iter().filter(|test| is_meant(&test.id));
        let mut text = code(&entry.test) + ". ";
        match tests.map(|test| (test.place != Place::Removed, test.trend.passes_in_a_row)).min() {
            Some((false, _)) => text += strong("It is no longer in the repository.") + " ",
            Some((true, passes)) if passes >= PASSES_TO_RELEASE => {
                text += strong(format!("It has passed {passes} runs in a row, and can leave the quarantine.")) + " ";
            }
            _ => {}
        }
        text + describe_quarantine(entry)
    };
    document.section("Quarantine", |section| {
        section.list(health.quarantine.iter().take(MAX_ROWS).map(item));
        more(section, health.quarantine.len());
    });
}

fn regressions(document: &mut Document, open: &[Entry]) {
    let row = |entry: &Entry| {
        let culprit = entry.analysis.introduced_in.commit.as_deref().map(|commit| code(format!("{commit:.7}")));
        [code(&entry.id), entry.severity.name().into(), untrusted(&entry.title), culprit.unwrap_or_default()]
    };
    document.section("Open regressions", |section| {
        section.table(["Entry", "Severity", "Regression", "Culprit"], open.iter().take(MAX_ROWS).map(row));
        more(section, open.len());
    });
}

fn riskiest(document: &mut Document, risk: &RiskReport) {
    let areas = risk.areas.iter().take(MAX_MODULES);
    let rows = areas.map(|area| [code(&area.path), Text::join(area.factors().into_iter().map(Factor::name), ", ")]);
    document.section("Riskiest modules", |section| _ = section.table(["Module", "Factors"], rows));
}

fn curation(document: &mut Document, health: &Health) {
    let proposals = health.proposals.iter().take(MAX_ROWS);
    document.heading("Curation");
    document.list(proposals.map(|(number, tests)| format!("#{number} is open, for {}.", plural(*tests, "test"))));
    let command = code("/sprag curate quarterly");
    document.paragraph(match health.overview.period {
        Some(period) if period.days() >= MIN_DAYS => command + " is possible now.",
        Some(period) => {
            let date = period.first + SignedDuration::from_hours(24 * i64::from(MIN_DAYS));
            command + format!(" is possible after the first run from {} on.", date.strftime("%F"))
        }
        None => command + format!(" is possible once {MIN_DAYS} days of runs are on record."),
    });
}

fn charts(document: &mut Document, days: &[Day]) {
    let days = &days[days.len().saturating_sub(MAX_DAYS)..];
    // Mermaid draws bars with the same label in one place, so the year is added if the days span more than one.
    let is_long = days.first().zip(days.last()).is_some_and(|(first, last)| (last.date - first.date).get_days() >= 365);
    let label = |day: &Day| day.date.strftime(if is_long { "%y-%m-%d" } else { "%m-%d" }).to_string();
    let tenths = |value: f64| (value * 10.0).floor() / 10.0;
    document.chart("Tests that pass, in percent", days.iter().map(|day| (label(day), tenths(100.0 * day.pass_rate))));
    document.chart("Duration of a run, in seconds", days.iter().map(|day| (label(day), tenths(day.seconds))));
}

fn more(document: &mut Document, all: usize) {
    if all > MAX_ROWS {
        document.paragraph(format!("And {} more.", all - MAX_ROWS));
    }
}

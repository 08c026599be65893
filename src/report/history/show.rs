use std::cmp::Reverse;

use jiff::Timestamp;
use serde::Serialize;

use super::attention;
use crate::engine::history::{Overview, Place, Shown};
use crate::engine::model::CommitId;
use crate::engine::model::history::{Occurrence, Period};
use crate::report::document::{Document, Text, code, plural};
use crate::report::json::TestRow;

/// With more tests than this, the text report lists only those that have failed.
const MAX_STABLE: usize = 50;

#[derive(Serialize)]
struct Body<'a> {
    window_days: u32,
    runs: usize,
    tests: Vec<Row<TestRow<'a>>>,
    removed: Vec<Row<Absent>>,
    unjoined: Vec<Row<Absent>>,
}

#[derive(Serialize)]
struct Absent {
    id: String,
}

#[derive(Serialize)]
struct Row<T> {
    #[serde(flatten)]
    test: T,
    runs: u32,
    failures: u32,
    catches: u32,
    flakes: u32,
    broken: bool,
    first_run: Option<Timestamp>,
    last_run: Option<Timestamp>,
    last_failure: Option<OccurrenceRow>,
    former_ids: Vec<String>,
}

#[derive(Serialize)]
struct OccurrenceRow {
    commit: CommitId,
    at: Timestamp,
}

impl<T> Row<T> {
    fn new(test: T, Shown { record, former_ids, is_broken, .. }: &Shown) -> Self {
        Self {
            test,
            runs: record.runs,
            failures: record.failures,
            catches: record.catches,
            flakes: record.flakes,
            broken: *is_broken,
            first_run: record.period.map(|period| period.first),
            last_run: record.period.map(|period| period.last),
            last_failure: record.last_failure.map(|Occurrence { commit, at }| OccurrenceRow { commit, at }),
            former_ids: former_ids.iter().map(ToString::to_string).collect(),
        }
    }
}

pub fn json(overview: &Overview) -> impl Serialize {
    let absent = |place| {
        let tests = overview.tests.iter().filter(|test| test.place == place);
        tests.map(|test| Row::new(Absent { id: name(test) }, test)).collect()
    };
    let present = overview.tests.iter().filter_map(|test| match test.place {
        Place::Line(line) => Some(Row::new(TestRow::new(&test.id, line), test)),
        _ => None,
    });
    Body {
        window_days: overview.period.map_or(0, Period::days),
        runs: overview.runs,
        tests: present.collect(),
        removed: absent(Place::Removed),
        unjoined: absent(Place::Unjoined),
    }
}

pub fn document(overview: &Overview) -> Document {
    let mut document = Document::new();
    // Skip the overview if there is only one test, since that test's own record has the same information.
    if overview.runs > 0 && overview.tests.len() > 1 {
        document.paragraph(attention::headline(overview));
        attention::broken(&mut document, overview);
        attention::flaky(&mut document, overview);
        document.heading("All tests");
    }
    if let Some(period) = overview.period {
        let (runs, days) = (plural(overview.runs, "run"), plural(period.days() as usize, "day"));
        document.paragraph(format!("{runs} on record over {days}, {} to {}.", day(period.first), day(period.last)));
    }
    let of = |fits: fn(Place) -> bool| overview.tests.iter().filter(|test| fits(test.place)).collect();
    table(&mut document, of(|place| matches!(place, Place::Line(_))));
    document.section("No longer in the repository", |part| table(part, of(|place| place == Place::Removed)));
    document.section("Not found in the repository", |part| table(part, of(|place| place == Place::Unjoined)));
    if let [test] = &overview.tests[..] {
        document.section("Also recorded as", |part| _ = part.list(test.former_ids.iter().map(code)));
        let failures = test.record.failed_on.iter().rev().take(10).map(|&failure| occurrence(failure));
        document.section("Latest commits on which it failed", |part| _ = part.list(failures));
    }
    document.gaps(&overview.gaps);
    document
}

fn table(document: &mut Document, mut tests: Vec<&Shown>) {
    let count = tests.len();
    tests.retain(|test| count <= MAX_STABLE || test.record.failures > 0);
    tests.sort_by_key(|test| Reverse((test.record.flakes, test.record.catches, test.record.failures)));
    let rows = tests.iter().map(|test @ Shown { record, .. }| {
        let counts = [record.runs, record.failures, record.catches, record.flakes];
        let [runs, failures, catches, flakes] = counts.map(|count| Text::from(count.to_string()));
        [code(name(test)), runs, failures, catches, flakes, record.last_failure.map_or("never".into(), occurrence)]
    });
    document.table(["Test", "Runs", "Failures", "Catches", "Flakes", "Last failure"], rows);
    if tests.len() < count {
        let stable = plural(count - tests.len(), if tests.is_empty() { "test" } else { "other test" });
        document.paragraph(format!("{stable} never failed."));
    }
}

/// The test's id, without the leading `::` that it has if its report named no file.
pub(super) fn name(test: &Shown) -> String {
    test.id.to_string().trim_start_matches("::").to_owned()
}

pub(super) fn occurrence(Occurrence { commit, at }: Occurrence) -> Text {
    Text::from(format!("{} on ", day(at))) + code(commit.short())
}

pub(super) fn day(time: Timestamp) -> String {
    time.strftime("%F").to_string()
}

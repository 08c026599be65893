//! History as one HTML page that loads nothing from elsewhere.
//!
//! The data is JSON inside the page, and its script draws only the rows that are looked at.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::attention;
use super::show::{day, name};
use crate::engine::history::{Overview, PeriodResult, Place, Shown};
use crate::report::dashboard::{Health, other_sections};

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

/// `page.js` describes the same fields.
#[derive(Serialize)]
struct Data<'a> {
    headline: String,
    runs: usize,
    periods: Vec<String>,
    days: Vec<(String, f64, f64)>,
    tests: Vec<Row>,
    gaps: Vec<&'a str>,
    sections: String,
}

/// Serialised as an array, since field names would make up half the size of a large page.
#[derive(Serialize)]
struct Row(String, &'static str, u32, u32, u32, u32, Option<f64>, String, String);

/// `health` adds the dashboard's other sections to a page of all tests.
pub fn page(overview: &Overview, health: Option<&Health>) -> String {
    let days = overview.days.iter().map(|day| (day.date.to_string(), 100.0 * day.pass_rate, day.seconds));
    let data = Data {
        headline: attention::headline(overview).plain(),
        runs: overview.runs,
        sections: health.map(|health| other_sections(health).terminal()).unwrap_or_default(),
        periods: overview.periods.iter().map(|start| day(*start)).collect(),
        days: days.collect(),
        tests: overview.tests.iter().map(row).collect(),
        gaps: overview.gaps.iter().map(|gap| gap.message.as_str()).collect(),
    };
    // Escape `<`, which could close the enclosing script element. In JSON it can occur only inside a string, so this is
    // safe.
    let data = serde_json::to_string(&data).expect("the page's data is plain").replace('<', "\\u003c");
    let hash = |code: &str| BASE64_STANDARD.encode(Sha256::digest(code));
    let policy =
        format!("default-src 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'", hash(STYLE), hash(SCRIPT));
    // The data goes in last, so that no placeholder in it is filled.
    let page = PAGE.replace("{{policy}}", &policy).replace("{{style}}", STYLE).replace("{{script}}", SCRIPT);
    page.replace("{{data}}", &data)
}

fn row(test: &Shown) -> Row {
    let record = &test.record;
    let state = match test.place {
        Place::Removed => "removed",
        _ if test.is_broken => "broken",
        _ if record.flakes > 0 => "flaky",
        Place::Unjoined => "unmatched",
        Place::Line(_) => "",
    };
    let last_failure = record.last_failure.map(|failure| day(failure.at)).unwrap_or_default();
    let timeline = encode(&test.trend.timeline);
    Row(
        name(test),
        state,
        record.runs,
        record.failures,
        record.catches,
        record.flakes,
        test.trend.seconds,
        last_failure,
        timeline,
    )
}

/// Run-length encoding, such as `80p1f9p`.
fn encode(timeline: &[PeriodResult]) -> String {
    let stretch = |results: &[PeriodResult]| {
        let letter = match results[0] {
            PeriodResult::NotRun => 'n',
            PeriodResult::Passed => 'p',
            PeriodResult::Mixed => 'm',
            PeriodResult::Failed => 'f',
        };
        format!("{}{letter}", results.len())
    };
    timeline.chunk_by(|a, b| a == b).map(stretch).collect()
}

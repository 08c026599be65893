//! The tests that need attention: those that are broken, flaky or slow.

use std::cmp::Reverse;

use super::show::{name, occurrence};
use crate::engine::history::{Overview, Place, Shown};
use crate::report::document::{Document, Text, code, plural, plural_as, strong};

const MAX_ROWS: usize = 15;

fn present(overview: &Overview) -> impl Iterator<Item = &Shown> {
    overview.tests.iter().filter(|test| matches!(test.place, Place::Line(_)))
}

fn flaky_tests(overview: &Overview) -> Vec<&Shown> {
    let mut flaky: Vec<&Shown> = present(overview).filter(|test| test.record.flakes > 0).collect();
    flaky.sort_by_key(|test| Reverse((test.trend.failed_in.len(), test.record.flakes)));
    flaky
}

/// How many tests are broken and flaky, in one sentence.
pub fn headline(overview: &Overview) -> Text {
    let broken = present(overview).filter(|test| test.is_broken).count();
    let broken = (broken > 0).then(|| plural_as(broken, "test is", "tests are") + " broken");
    let flaky = flaky_tests(overview).len();
    let flaky = (flaky > 0).then(|| plural_as(flaky, "test has", "tests have") + " flaked");
    match (broken, flaky) {
        (Some(broken), Some(flaky)) => strong(format!("{broken}, and {flaky}.")),
        (Some(only), None) | (None, Some(only)) => strong(format!("{only}.")),
        (None, None) if overview.runs == 0 => strong("No runs are on record yet."),
        (None, None) => strong("No test is broken or flaky."),
    }
}

pub fn broken(document: &mut Document, overview: &Overview) {
    let broken: Vec<&Shown> = present(overview).filter(|test| test.is_broken).collect();
    let heading = match overview.branch.as_str() {
        "" => Text::from("Broken"),
        branch => Text::from("Broken on ") + code(branch),
    };
    let row = |test: &&Shown| [code(name(test)), test.record.last_failure.map(occurrence).unwrap_or_default()];
    document.section(heading, |section| {
        section.table(["Test", "Last failure"], broken.iter().take(MAX_ROWS).map(row));
        more(section, broken.len());
    });
}

pub fn flaky(document: &mut Document, overview: &Overview) {
    let flaky = flaky_tests(overview);
    let counts =
        |test: &Shown| Text::from(format!("{} in {}", test.record.flakes, plural(test.record.runs as usize, "run")));
    let last = |test: &Shown| test.record.last_flake.map(occurrence).unwrap_or_default();
    // Format pull request numbers as code, since a link would add a cross-reference to each pull request's timeline.
    let place =
        |branch: &String| code(branch.strip_prefix("pull/").map_or(branch.clone(), |number| format!("#{number}")));
    let hit = |test: &Shown| match &test.trend.failed_in {
        none if none.is_empty() => Text::from("0"),
        some => Text::from(format!("{}: ", some.len())) + Text::some_of(some.iter().map(place), 5),
    };
    document.section("Flaky", |section| {
        let shown = flaky.iter().take(MAX_ROWS);
        if overview.periods.is_empty() {
            section.table(
                ["Test", "Flakes", "Last flake"],
                shown.map(|test| [code(name(test)), counts(test), last(test)]),
            );
        } else {
            let rows = shown.map(|test| [code(name(test)), hit(test), counts(test), last(test)]);
            section.table(["Test", "Pull requests hit", "Flakes", "Last flake"], rows);
        }
        more(section, flaky.len());
    });
}

pub fn slowest(document: &mut Document, overview: &Overview) {
    let mut timed: Vec<(&Shown, f64)> =
        present(overview).filter_map(|test| Some((test, test.trend.seconds?))).collect();
    timed.sort_by(|one, other| other.1.total_cmp(&one.1));
    let rows = timed.iter().take(10).map(|(test, seconds)| [code(name(test)), format!("{seconds:.1} s").into()]);
    document.section("Slowest", |section| _ = section.table(["Test", "Time"], rows));
}

fn more(document: &mut Document, all: usize) {
    if all > MAX_ROWS {
        document.paragraph(format!("And {} more.", all - MAX_ROWS));
    }
}

//! The parts of the report that do not fail the verdict.

use super::failures::by_cause;
use super::{Room, failures, list_some};
use crate::engine::guard::{Counts, Doubt, FileSummary, GuardReport, LostTest, Quarantine, Verdict};
use crate::engine::runs::Rate;
use crate::report::document::{Document, Item, Text, code, message, plural, plural_as, untrusted};
use crate::report::test_names::{test_id, test_title};

pub(super) fn counts(document: &mut Document, report: &GuardReport) {
    let (before, after) = (&report.tests.before, &report.tests.after);
    if before.total() + after.total() == 0 {
        return;
    }
    let row = |name: &str, count: fn(&Counts) -> usize| {
        let delta = count(after) as i64 - count(before) as i64;
        let delta = if delta == 0 { "0".to_owned() } else { format!("{delta:+}") };
        [name.to_owned(), count(before).to_string(), count(after).to_string(), delta].map(Text::from)
    };
    let (old, new) = (before.seconds, after.seconds);
    let duration =
        ["Duration".to_owned(), format!("{old:.1} s"), format!("{new:.1} s"), format!("{:+.1} s", new - old)];
    let rows = [
        row("Total", Counts::total),
        row("Passing", |counts| counts.passed),
        row("Failing", |counts| counts.failed),
        row("Skipped", |counts| counts.skipped),
        duration.map(Text::from),
    ];
    document.table(["Tests", "Before", "After", "Delta"], rows);
}

pub(super) fn selection(document: &mut Document, report: &GuardReport, room: Room) {
    let record = &report.selection;
    if record.regressions == 0 || record.missed == 0 && !record.is_in_use {
        return;
    }
    let (missed, all) = (record.missed, plural(record.regressions, "regression"));
    let rate = 100.0 * missed as f64 / record.regressions as f64;
    let here = if record.missed_here.is_empty() { "." } else { ", among them these:" };
    document.paragraph(format!(
        "The scan's selection would have missed {missed} of this repository's {all} ({rate:.1}%){here}"
    ));
    list_some(document, record.missed_here.iter().map(test_id), room.by_name);
}

pub(super) fn doubts(document: &mut Document, report: &GuardReport) {
    let item = |doubt: &Doubt| {
        Item::new(message(&doubt.gap.message), Document::of(|body| _ = body.code_block("", &doubt.output)))
    };
    // The headline of an inconclusive verdict already quotes the first doubt, so for a single doubt show only its
    // output.
    match report.doubts.as_slice() {
        [only] if report.verdict() == Verdict::Inconclusive => document.code_block("", &only.output),
        doubts => document.section("Could not be judged", |section| _ = section.list(doubts.iter().map(item))),
    };
}

pub(super) fn waivers(document: &mut Document, report: &GuardReport, room: Room) {
    let tests = &report.tests;
    let failures = tests.regressions.iter().chain(&tests.new_failures).map(|test| (&test.id, &test.waiver, "fails"));
    let removed = tests.removed.iter().map(|test| (&test.id, &test.waiver, "is removed"));
    let skipped = tests.newly_skipped.iter().map(|test| (&test.id, &test.waiver, "is skipped"));
    let rewritten =
        tests.rewritten.iter().filter(|test| !test.is_lost).map(|test| (&test.id, &test.waiver, "is rewritten"));
    let waived = failures.chain(removed).chain(skipped).chain(rewritten).filter_map(|(id, waiver, how)| {
        let waiver = waiver.as_ref()?;
        Some(test_id(id) + format!(" {how}. Accepted by ") + code(&waiver.user) + ": " + untrusted(&waiver.reason))
    });
    document.section("Accepted", |section| list_some(section, waived, room.by_name));
}

pub(super) fn quarantined(document: &mut Document, report: &GuardReport, room: Room) {
    let items = report.tests.quarantined.iter().map(|test| {
        let failure = failures::short_message(&test.message);
        let failure = code(failure.lines().next().unwrap_or("no message"));
        test_id(&test.id) + " fails: " + failure + ". " + describe_quarantine(&test.quarantine)
    });
    document.section("In quarantine", |section| list_some(section, items, room.by_name));
}

/// Who quarantined a test, and why.
pub fn describe_quarantine(quarantine: &Quarantine) -> Text {
    match &quarantine.user {
        Some(user) => {
            Text::from("Quarantined by ") + code(user) + ": " + untrusted(quarantine.reason.as_deref().unwrap_or(""))
        }
        None => Text::from("Listed in ") + code("guard.quarantine") + ".",
    }
}

pub(super) fn warnings(document: &mut Document, report: &GuardReport, room: Room) {
    let tests = &report.tests;
    let is_plain = |test: &&LostTest| test.label.is_none() && test.waiver.is_none();
    let [removed, skipped] =
        [&tests.removed, &tests.newly_skipped].map(|lost| lost.iter().filter(is_plain).map(|test| &test.id).collect());
    let new_flakes = tests.flaky.iter().filter_map(|test| {
        let Rate { failures, runs } = test.rate?;
        Some(test_id(&test.id) + format!(" is new or edited, and flaky: it failed {failures} of {runs} runs."))
    });
    list_some(document, new_flakes, room.in_detail);
    let flaky = tests.flaky.iter().filter(|test| test.is_only_on_head && test.rate.is_none());
    let flaky: Vec<_> = flaky.map(|test| &test.id).collect();
    let kinds = [(removed, "removed"), (skipped, "newly skipped"), (flaky, "flaky on the head only")];
    document.list(kinds.into_iter().filter(|(ids, _)| !ids.is_empty()).map(|(ids, how)| {
        Text::from(format!("{} {how}: ", plural_as(ids.len(), "test is", "tests are")))
            + Text::some_of(ids.into_iter().map(test_id), room.in_detail)
    }));
    let changed = by_cause(tests.pre_existing.iter().filter(|test| test.former_message.is_some()));
    let first_line = |message: &str| code(failures::short_message(message).lines().next().unwrap_or("no message"));
    let items = changed.iter().map(|group| {
        failures::title(group)
            + " failed before, and now fails for another reason: "
            + first_line(&group[0].failure.message)
            + " (was "
            + first_line(group[0].former_message.as_deref().unwrap_or_default())
            + ")"
    });
    list_some(document, items, room.in_detail);
}

pub(super) fn other_tests(document: &mut Document, report: &GuardReport, room: Room) {
    let tests = &report.tests;
    let old = by_cause(tests.pre_existing.iter());
    let with_message = old.iter().map(|group| {
        let message = failures::short_message(&group[0].failure.message);
        failures::title(group) + ": " + code(message.lines().next().unwrap_or("no message"))
    });
    let summary = plural_as(tests.pre_existing.len(), "failure was", "failures were") + " there before";
    document.fold(summary, |fold| list_some(fold, with_message, room.by_name));
    let flaky = tests.flaky.iter().map(|test| test_id(&test.id));
    document.fold(plural(tests.flaky.len(), "flaky test"), |fold| list_some(fold, flaky, room.by_name));
    let fixed = tests.improved.iter().map(|test| test_id(&test.id));
    document.fold(plural(tests.improved.len(), "test") + " fixed", |fold| list_some(fold, fixed, room.by_name));
    let added = tests.added.iter().map(|test| test_id(&test.id));
    document.fold(plural(tests.added.len(), "test") + " added", |fold| list_some(fold, added, room.by_name));
}

pub(super) fn files(document: &mut Document, report: &GuardReport, room: Room) {
    let row = |file: &FileSummary| {
        let parses = file.parses.map_or("-", |parses| if parses { "yes" } else { "no" });
        let tests = match (file.tests.is_empty(), file.parses) {
            (true, None) => "-".into(),
            (true, _) => "none".into(),
            _ => Text::some_of(file.tests.iter().map(test_title), 3),
        };
        let lint = match file.lint_findings {
            None => "-".to_owned(),
            Some(0) => "clean".to_owned(),
            Some(count) => plural(count, "finding"),
        };
        [code(&file.path), parses.into(), tests, lint.into()]
    };
    document.fold(plural(report.files.len(), "changed file"), |fold| {
        fold.table(["File", "Parses", "Tests that reach it", "Lint"], report.files.iter().take(room.by_name).map(row));
    });
}

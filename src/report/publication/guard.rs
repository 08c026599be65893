//! Turns the guard's report into a check result, with its annotations and inline comments.

use super::{Annotation, CheckResult, Conclusion, InlineComment, Level};
use crate::engine::analyst::Proof;
use crate::engine::guard::{FailedTest, GuardReport, Verdict};
use crate::engine::model::{Location, RepoPath, TestId};
use crate::engine::repo::{Change, Hunk};
use crate::report::document::{Document, Text, code, message};
use crate::report::guard::{self as wording, proofs};
use crate::report::test_names::{shortened_id, test_id};

/// Higher than the limit on new comments for one push, so that a comment from an earlier push still finds its match
/// here and is kept.
const MAX_INLINE_COMMENTS: usize = 200;
/// Caps the two stored lists of test ids: the tests that `/sprag accept` can waive, and the failing tests.
const MAX_ACCEPTABLE: usize = 2_000;

pub fn guard(report: &GuardReport, change: &Change) -> CheckResult {
    result(report, change, &[])
}

/// The first failures that were reproduced, while other tests still run.
pub fn first_failure(report: &GuardReport, change: &Change) -> CheckResult {
    let headline = wording::first_failure_headline(report);
    let result = CheckResult {
        inline_comments: Some(inline_comments(report, change, &[])),
        ..CheckResult::new(Conclusion::Failure, &headline.plain(), &wording::first_failure(report))
    };
    result.headline(headline).body(&wording::summary(report, &[]))
}

/// Annotations on the lines that are suspected of causing regressions, for use when review comments cannot be posted.
pub fn blamed_lines(report: &GuardReport) -> Vec<Annotation> {
    let blamed = wording::inline_comments(report, &[]).into_iter().filter(|at| at.key.starts_with("regression"));
    blamed
        .map(|at| Annotation::new(Level::Failure, &at.location, "Suspected of a regression", &at.body.terminal()))
        .collect()
}

/// The guard's result, with suspected causes replaced by those that have since been proved.
pub fn proved(report: &GuardReport, change: &Change, proofs: &[Proof]) -> CheckResult {
    let mut narrowed = report.clone();
    for test in &mut narrowed.tests.regressions {
        if let Some(proof) = proofs::proof_of(proofs, test) {
            test.suspects.retain(|suspect| proofs::is_proved(suspect, &proof.cause));
        }
    }
    let mut result = result(&narrowed, change, proofs);
    let inline_comments = proofs.iter().filter_map(|proof| super::proved::inline_comment(report, change, proof));
    result.inline_comments.get_or_insert_default().splice(..0, inline_comments);
    CheckResult { is_amended: true, ..result }
}

fn result(report: &GuardReport, change: &Change, proofs: &[Proof]) -> CheckResult {
    let conclusion = match report.verdict() {
        Verdict::Pass if report.is_unchecked() => Conclusion::Neutral,
        Verdict::Pass => Conclusion::Success,
        Verdict::Fail => Conclusion::Failure,
        Verdict::Inconclusive => Conclusion::ActionRequired,
        Verdict::Skipped => Conclusion::Neutral,
    };
    let annotations = wording::annotations(report).into_iter().map(|note| {
        let level = if note.is_failure { Level::Failure } else { Level::Warning };
        Annotation::new(level, &note.location, &note.title, &note.message)
    });
    let unrun = report.lines_to_report().into_iter().flat_map(|lines| &lines.unrun).map(|stretch| {
        let start = Location::new(stretch.file.clone(), stretch.lines.start);
        let note = Annotation::new(Level::Notice, &start, "Not tested", &wording::describe_unrun(stretch));
        Annotation { end_line: Some(stretch.lines.end - 1), ..note }
    });
    let annotations = annotations.chain(unrun);
    let (failing, lost) = (report.tests.blocking_failures(), report.tests.blocking_losses());
    let acceptable = failing.map(|test| &test.id).chain(lost.map(|test| &test.id));
    let acceptable = acceptable.chain(report.tests.blocking_rewrites().map(|test| &test.id));
    let headline = wording::headline(report);
    let result = CheckResult {
        inline_comments: (conclusion != Conclusion::ActionRequired).then(|| inline_comments(report, change, proofs)),
        acceptable: acceptable.take(MAX_ACCEPTABLE).cloned().collect(),
        failing: report.tests.failing().take(MAX_ACCEPTABLE).cloned().collect(),
        quarantined: report.tests.quarantined.iter().take(MAX_ACCEPTABLE).map(|test| test.id.clone()).collect(),
        has_run_tests: report.tests.after.passed > 0 && report.doubts.is_empty(),
        ..CheckResult::new(conclusion, &headline.plain(), &wording::document_with(report, proofs))
    };
    let folded = details(report, &result);
    result.headline(headline).body(&wording::summary(report, proofs)).folded(&folded).annotated(annotations)
}

/// The inline comments for everything except the proved regressions.
fn inline_comments(report: &GuardReport, change: &Change, proofs: &[Proof]) -> Vec<InlineComment> {
    let in_diff = wording::inline_comments(report, proofs)
        .into_iter()
        .filter(|inline_comment| is_changed(change, &inline_comment.location));
    let inline_comment = |inline_comment: wording::LineComment| {
        // The comment gets one key for each test that it blames, so it keeps its identity as they are fixed one by one.
        let Location { file, line } = inline_comment.location;
        let is_blamed = |test: &&FailedTest| {
            test.suspects.first().is_some_and(|first| first.file == file && first.line == Some(line))
                && proofs::proof_of(proofs, test).is_none()
        };
        let tests =
            report.tests.blocking_failures().filter(|_| inline_comment.key.starts_with("regression")).filter(is_blamed);
        let keys: Vec<String> = tests.map(|test| regression_key(&file, &test.id)).collect();
        InlineComment::new(file, line, keys.into_iter().chain([inline_comment.key]), &inline_comment.body)
    };
    in_diff.take(MAX_INLINE_COMMENTS).map(inline_comment).collect()
}

pub(super) fn regression_key(file: &RepoPath, test: &TestId) -> String {
    format!("regression {file} {}", test.definition())
}

/// Whether the line was added, or is next to deleted lines. GitHub rejects a whole review if one line is outside the
/// diff.
pub(super) fn is_changed(change: &Change, at: &Location) -> bool {
    let borders = |hunk: &Hunk| hunk.new.is_empty() && (at.line..=at.line + 1).contains(&hunk.new.start);
    change
        .file(&at.file)
        .is_some_and(|file| file.new.is_some() && (file.adds_line(at.line) || file.hunks.iter().any(borders)))
}

/// Information that needs no action from the author.
fn details(report: &GuardReport, result: &CheckResult) -> Document {
    let (tests, mut details) = (&report.tests, Document::new());
    if let Some(test) = result.acceptable.first().filter(|_| !report.takes_no_commands) {
        // If the id would be shortened, name the test's definition instead, which waives all its cases.
        let id = if shortened_id(test) == test.to_string() { test.to_string() } else { test.definition().to_string() };
        let quoted = if id.contains(char::is_whitespace) { format!("\"{id}\"") } else { id };
        details.append(Document::saying(
            Text::from("If it is intended, a maintainer can comment ")
                + code(format!("/sprag accept {quoted} REASON"))
                + ".",
        ));
    }
    let lists = [
        ("Failing before this change: ", Text::some_of(tests.pre_existing.iter().map(|test| test_id(&test.id)), 5)),
        ("Flaky: ", Text::some_of(tests.flaky.iter().map(|test| test_id(&test.id)), 5)),
        ("Fixed: ", Text::some_of(tests.improved.iter().map(|test| test_id(&test.id)), 5)),
    ];
    let lists =
        lists.into_iter().filter(|(_, names)| !names.is_empty()).map(|(label, names)| Text::from(label) + names);
    let gaps = report.gaps.iter().filter(|gap| report.doubts.iter().all(|doubt| doubt.gap != **gap));
    details.list(lists.chain(gaps.take(5).map(|gap| message(&gap.message))));
    details
}

//! Inline comments on the lines that were proved to cause regressions.

use super::InlineComment;
use super::guard::{is_changed, regression_key};
use crate::engine::analyst::{Proof, Replacement};
use crate::engine::guard::{FailedTest, GuardReport};
use crate::engine::model::Location;
use crate::engine::repo::Change;
use crate::report::analyst::fix_verdict;
use crate::report::document::{Document, plural, strong};
use crate::report::guard::{self as wording, proofs};

/// The number of context lines that GitHub's diff shows around each hunk.
const CONTEXT: u32 = 3;

/// `None` if the diff shows none of the lines that cause the regression.
pub(super) fn inline_comment(report: &GuardReport, change: &Change, proof: &Proof) -> Option<InlineComment> {
    let tests: Vec<&FailedTest> = report.tests.regressions.iter().filter(|at| proof.tests.contains(&at.id)).collect();
    let suspected = tests[0].suspects.iter().filter(|suspect| proofs::is_proved(suspect, &proof.cause));
    let suspected = suspected.filter_map(|suspect| Some(Location::new(suspect.file.clone(), suspect.line?)));
    let guilty = proof.cause.hunks.iter().map(|hunk| Location::new(hunk.file.clone(), hunk.span().0));
    let Location { file, line } = suspected.chain(guilty).find(|at| is_changed(change, at))?;

    // Reuse the suspected file's key, so that this updates the existing comment.
    let keys = tests.iter().flat_map(|test| {
        let files = test.suspects.first().map(|suspect| &suspect.file).into_iter().chain([&file]);
        files.map(|file| regression_key(file, &test.id))
    });
    let finding = wording::blame(strong(format!("This change breaks {}.", plural(tests.len(), "test"))), &tests);
    let mut text = finding.clone();
    text.paragraph(proofs::places(&proof.cause) + ".").append(proofs::fix(&proof.cause, false));
    let inline_comment = InlineComment::new(file.clone(), line, keys, &text).proved();

    let fix = proofs::offered_fix(&proof.cause).filter(|fix| fix.is_verified);
    let suggestion = fix.and_then(|fix| {
        let replacement = fix.replacement.as_ref().filter(|replacement| is_shown(change, replacement))?;
        let mut text = finding;
        text.paragraph(fix_verdict(fix)).append(Document::suggestion(&replacement.text)?);
        Some((replacement, text))
    });
    Some(match suggestion {
        Some((replacement, text)) if replacement.file == file => {
            inline_comment.suggesting(replacement.lines.clone(), &text)
        }
        _ => inline_comment,
    })
}

/// Whether one hunk of GitHub's diff holds all its lines.
fn is_shown(change: &Change, replacement: &Replacement) -> bool {
    let hunks = change.file(&replacement.file).map_or(&[][..], |file| &file.hunks);
    hunks.chunk_by(|a, b| b.new.start - a.new.end <= 2 * CONTEXT).any(|group| {
        group[0].new.start <= replacement.lines.start + CONTEXT
            && replacement.lines.end <= group[group.len() - 1].new.end + CONTEXT
    })
}

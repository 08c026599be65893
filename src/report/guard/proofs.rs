//! What the analyst has proved of a regression.

use crate::engine::analyst::{Cause, Fix, Proof};
use crate::engine::guard::{FailedTest, Suspect};
use crate::report::analyst::{fix_verdict, place};
use crate::report::document::{Document, Text, code, untrusted};

/// The longest diff of a fix that is shown here, in bytes. `/sprag bisect` shows longer ones.
const LONGEST_DIFF: usize = 1_500;

pub fn proof_of<'a>(proofs: &'a [Proof], test: &FailedTest) -> Option<&'a Proof> {
    proofs.iter().find(|proof| proof.tests.contains(&test.id))
}

pub fn is_proved(suspect: &Suspect, cause: &Cause) -> bool {
    cause.hunks.iter().any(|hunk| hunk.file == suspect.file && hunk.lines == suspect.lines)
}

/// The fix to offer, if any. Sprag never suggests changing a test.
pub fn offered_fix(cause: &Cause) -> Option<&Fix> {
    cause.fix.as_ref().filter(|fix| !fix.edits_tests)
}

pub fn places(cause: &Cause) -> Text {
    let places = Text::some_of(cause.hunks.iter().map(|hunk| code(place(hunk))), 5);
    Text::from("Proved: the cause is ") + places
}

/// The cause and the fix. Only the first test of a proof shows the diff.
pub(super) fn details(body: &mut Document, test: &FailedTest, proof: &Proof) {
    let mut commits: Vec<_> =
        test.suspects.iter().filter(|at| is_proved(at, &proof.cause)).flat_map(|suspect| &suspect.commits).collect();
    commits.dedup_by_key(|commit| commit.id);
    let commits = Text::some_of(commits.iter().map(|at| code(at.id.short()) + " " + untrusted(at.subject())), 2);
    body.paragraph(
        places(&proof.cause) + if commits.is_empty() { commits } else { Text::from(", from ") + commits } + ".",
    );
    if proof.tests[0] == test.id {
        body.append(fix(&proof.cause, true));
    }
}

pub fn fix(cause: &Cause, is_folded: bool) -> Document {
    let mut document = Document::new();
    let Some(fix) = offered_fix(cause) else { return document };
    match fix.diff.len() {
        LONGEST_DIFF.. => {
            document.paragraph(fix_verdict(fix) + " It reverts these lines, and is too long to show here.")
        }
        _ if is_folded => document.fold(fix_verdict(fix), |fold| _ = fold.code_block("diff", &fix.diff)),
        _ => document.paragraph(fix_verdict(fix)).code_block("diff", &fix.diff),
    };
    document
}

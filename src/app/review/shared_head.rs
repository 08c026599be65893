//! Several pull requests can have one head. Checks belong to the commit, and GitHub counts only the newest check run of
//! each name, so that run must show the most severe result among them.

use std::cmp::Reverse;

use super::{ReviewSubject, Round, RunId};
use crate::report::publication::{Check, Conclusion, Progress};

/// The attempt that a commit's check must show, among the rounds that are open on it. If several are equally severe,
/// the one that is already `shown` wins.
pub fn decisive<'a>(
    rounds: &'a [(ReviewSubject, Round)],
    check: Check,
    shown: Option<&RunId>,
) -> Option<(RunId, &'a Progress)> {
    let attempts = rounds.iter().filter_map(|(subject, round)| {
        let attempt = round.attempts.get(&check)?;
        Some((RunId { subject: *subject, check, attempt: attempt.id.clone() }, &attempt.progress))
    });
    attempts.max_by_key(|(id, progress)| (gravity(progress), Some(id) == shown, Reverse(id.to_string())))
}

pub fn is_more_severe(one: &Progress, other: &Progress) -> bool {
    gravity(one) > gravity(other)
}

/// An unfinished attempt ranks above every result that would allow a merge.
fn gravity(progress: &Progress) -> u8 {
    match progress.result().map(|result| result.conclusion) {
        Some(Conclusion::Failure) => 6,
        Some(Conclusion::ActionRequired) => 5,
        None => 4,
        Some(Conclusion::Cancelled) => 3,
        Some(Conclusion::Neutral) => 2,
        Some(Conclusion::Success) => 1,
        Some(Conclusion::Skipped) => 0,
    }
}

//! Uses the coverage map to select the tests for an edited data file or template.

use super::{Measured, caches};
use crate::engine::index::{FileImpact, UnknownUsers};
use crate::engine::model::coverage::Footprint;
use crate::engine::repo::RepoError;
use crate::engine::selection::builder::SelectionBuilder;
use crate::engine::wording::SelectionReason;

/// Selects the tests that may depend on the file although coverage does not show them opening it. Returns true if these
/// tests, plus those that do open it, are all the tests that the file can affect.
pub(super) fn pick(builder: &mut SelectionBuilder, measured: &Measured, file: &FileImpact) -> Result<bool, RepoError> {
    let (map, path) = (measured.map, file.path());
    // Adding or removing a file also affects code that lists its folder, so only edits qualify.
    let is_edited = file.change.old_path() == file.change.new_path();
    let is_read_once = map.at_import.opened.contains(path) || map.shared.opened.contains(path);
    let openers: Vec<_> = map.tests.iter().filter(|(_, footprint)| footprint.opened.contains(path)).collect();
    if file.unknown_users != Some(UnknownUsers::Data) || !is_edited || is_read_once || openers.is_empty() {
        return Ok(false);
    }
    // Tests in one file share a process. If two of them opened the file, no library is caching it.
    let is_reopened = openers.windows(2).any(|pair| pair[0].0.file == pair[1].0.file);
    let mut along = Footprint::default();
    openers.iter().for_each(|(_, footprint)| along.add(footprint));
    if !is_reopened && (file.readers.is_empty() || is_named_in_data(measured, file)) {
        return Ok(false);
    }
    for cache in caches::run_by(measured, &along)? {
        caches::pick_users(builder, measured, cache)?;
    }
    builder.add_where(SelectionReason::MayOpen { path }, |place, test| {
        measured.footprints[place].is_none_or(|footprint| footprint.is_partial) || !map.watched.contains(&test.id.file)
    });
    Ok(true)
}

/// Whether another data file names this one, as a template names those that it includes. The graph only knows about
/// references from code.
fn is_named_in_data(measured: &Measured, file: &FileImpact) -> bool {
    let snapshot = measured.impact.base().snapshot();
    let others = measured.map.total().opened.into_iter().filter(|other| other != file.path());
    others.filter_map(|other| snapshot.text(other.as_str())).any(|text| text.contains(file.path().stem()))
}

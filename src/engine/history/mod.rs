//! Test history: how results are kept, and what they say.
//!
//! Each test, or case of one, has a number for good: its slot in the [`Names`]. A [`JobRun`] holds one job's results
//! on one commit as sets of slots, so that a green run of any size takes a few bytes. Nothing is summed up until
//! it is pruned, since runs arrive in any order; [`Archive`] works out a test's record from the sheets.

pub mod ancestry;
mod archive;
mod episodes;
mod files;
mod joiner;
pub mod lineage;
mod names;
mod overview;
mod pruned;
mod report;
mod sheet;
mod slots;
mod standing;
mod titles;

pub use archive::{Archive, RecordedTest};
pub use joiner::Joiner;
pub use names::{Names, Registrar};
pub use overview::{Imported, ImportedFile, Overview, Place, Shown};
pub use pruned::{PrunedRecord, summarise_pruned};
pub use report::{Report, Tally};
pub use sheet::{Details, JobRun, Results, RunInfo};
pub use standing::{JobResults, standing};

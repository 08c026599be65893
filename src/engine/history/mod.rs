//! Test history: how results are stored and interpreted.
//!
//! Each test or case has a permanent number, its slot in [`Names`]. A [`JobRun`] holds one job's
//! results on one commit as sets of slots, so a passing run of any size takes a few bytes. Runs arrive in any order, so
//! nothing is aggregated until it is pruned. [`Archive`] computes a test's record from the job runs.

pub mod ancestry;
mod archive;
mod episodes;
mod files;
mod job_run;
mod joiner;
mod line_coverage;
pub mod lineage;
mod names;
mod overview;
mod pruned;
mod report;
mod slots;
mod standing;
mod titles;
mod trends;

pub use archive::Archive;
pub use job_run::{JobRun, RunInfo};
pub use joiner::Joiner;
pub use line_coverage::ReportedCoverage;
pub use names::{Names, Registrar};
pub use overview::{Imported, ImportedCoverage, ImportedFile, Overview, Place, Shown};
pub use pruned::{PrunedRecord, summarise_pruned};
pub use report::{Report, Tally};
pub use standing::{JobResults, standing};
pub use trends::{Day, PeriodResult, TestTrend, Trends};

//! Stores results.

use jiff::Timestamp;

use super::renames;
use crate::engine::history::{JobRun, Names, Registrar, Report, RunInfo, ancestry, lineage};
use crate::engine::index::Index;
use crate::engine::model::Gap;
use crate::engine::model::history::RunOrigin;
use crate::engine::model::test_run::TestRun;
use crate::store::history::Additions;
use crate::workflow::{Context, WorkflowError};

/// Reports of one run that are stored together or not at all.
pub(super) struct Delivery<'a> {
    pub run: &'a RunInfo,
    pub reports: &'a [Report],
    /// The artifact that contained them. Without one, repeated reports are recognised by their digests.
    pub artifact: Option<Wrapping<'a>>,
}

pub(super) struct Wrapping<'a> {
    pub source: String,
    pub name: &'a str,
    /// Reports that were expected but could not be read.
    pub gaps: Vec<Gap>,
}

/// Records Sprag's own run of the unmodified commit that `index` describes.
pub fn record(context: &Context, index: &Index, run: &TestRun, origin: &RunOrigin) -> Result<(), WorkflowError> {
    if run.results.is_empty() && run.load_failures.is_empty() {
        return Ok(());
    }
    let (repository, commit) = (&context.repository, index.snapshot().commit());
    let info = RunInfo {
        key: uuid::Uuid::new_v4().simple().to_string(),
        commit,
        position: ancestry::position(repository, commit)?,
        at: Timestamp::now(),
        branch: origin.branch.clone().or_else(|| repository.branch_holding(commit)).unwrap_or_default(),
        job: RunInfo::OWN_JOB.to_owned(),
        is_fork: origin.is_fork,
        is_merge: false,
    };
    keep(context, index, Delivery { run: &info, reports: &[Report::of_run(run, index)], artifact: None }).map(drop)
}

/// Stores the reports, and returns for each whether it was new.
pub(super) fn keep(context: &Context, index: &Index, delivery: Delivery) -> Result<Vec<bool>, WorkflowError> {
    let (Delivery { run, reports, artifact }, suite) = (delivery, lineage::fingerprint(index));
    let renames = if run.is_fork { Vec::new() } else { renames::around(context, index, &suite, Some(&run.branch))? };
    let mut are_new = Vec::new();
    let additions = |names: &Names, known: &[String]| {
        let mut sources: Vec<String> = Vec::new();
        let mut is_new = |source: &String| {
            let is_new = !known.contains(source) && !sources.contains(source);
            sources.extend(is_new.then(|| source.clone()));
            is_new
        };
        are_new = match &artifact {
            Some(artifact) => vec![is_new(&artifact.source); reports.len()],
            None => reports.iter().map(|report| is_new(&report.digest)).collect(),
        };
        let new: Vec<&Report> = reports.iter().zip(&are_new).filter_map(|(at, is_new)| is_new.then_some(at)).collect();
        let mut registrar = Registrar::new(names);
        let mut job_runs = JobRun::of_reports(run, artifact.as_ref().map(|at| at.name), &new, &mut registrar);
        if let Some(Wrapping { name, gaps, .. }) = artifact.as_ref().filter(|artifact| !artifact.gaps.is_empty()) {
            job_runs.extend(job_runs.is_empty().then(|| JobRun::empty(run, name)));
            job_runs[0].results.gaps.clone_from(gaps);
        }
        renames.iter().for_each(|(pairs, position)| registrar.rename(pairs, *position));
        Additions { sources, names: registrar.into_added(), job_runs }
    };
    context.storage.add_history(&run.key, &suite, additions)?;
    Ok(are_new)
}

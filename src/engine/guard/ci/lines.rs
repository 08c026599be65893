//! Finds the changed lines that did not run, from the coverage that CI reported.

use super::CiEvidence;
use crate::engine::guard::Inputs;
use crate::engine::guard::builder::ReportBuilder;
use crate::engine::guard::line_count::count_lines;
use crate::engine::index::{ChangedLines, changed_lines};
use crate::engine::model::coverage::Lines;
use crate::engine::model::test_run::Outcome;
use crate::engine::repo::Snapshot;
use crate::engine::tools::coverage::FileHits;
use crate::engine::wording::NotMeasured;

pub(super) fn summarise(inputs: &Inputs, ci: &CiEvidence, builder: &mut ReportBuilder) {
    let files = changed_lines(inputs.impact);
    let merged_with = inputs.impact.head().snapshot().repository().snapshot(ci.base_commit).ok();
    let measure = |file| (file, hits_of(inputs, ci, merged_with.as_ref(), file, builder), Lines::default());
    let measured = files.iter().map(measure).collect();
    count_lines(inputs, measured, builder);
}

fn hits_of(
    inputs: &Inputs,
    ci: &CiEvidence,
    merged_with: Option<&Snapshot>,
    file: &ChangedLines,
    builder: &ReportBuilder,
) -> Result<FileHits, NotMeasured> {
    let index = inputs.impact.head();
    let blob_in = |snapshot: &Snapshot| snapshot.entry(file.path.as_str()).map(|entry| entry.blob);
    let has_moved_on_base = merged_with.is_none_or(|base| blob_in(base) != blob_in(inputs.impact.base().snapshot()));
    let mut hits: Option<FileHits> = None;
    for report in ci.coverage {
        let Some(more) = report.hits.get(&file.path) else { continue };
        if report.run.is_merge && has_moved_on_base {
            return Err(NotMeasured::OtherLineNumbers);
        }
        hits.get_or_insert_default().add(more);
    }
    let is_incomplete = ci.coverage.iter().any(|report| report.is_incomplete) || !builder.report.doubts.is_empty();
    let fails = |test| builder.outcomes.get(test).copied().is_some_and(Outcome::is_failure);
    match hits {
        _ if is_incomplete => Err(NotMeasured::IncompleteReports),
        None if ci.coverage.is_empty() => Err(NotMeasured::NoReport),
        None => Err(NotMeasured::NotInReports),
        Some(_) if index.tests_reaching(index.symbols_of(file.file)).iter().any(|(test, _)| fails(&test.id)) => {
            Err(NotMeasured::AmongFailingTests)
        }
        Some(hits) => Ok(hits),
    }
}

//! Counts the changed lines that ran, and gives the reason for each that did not.

use rustc_hash::FxHashMap;

use super::builder::ReportBuilder;
use super::{Inputs, LineCoverage, UnrunLines, UnrunReason, Verdict};
use crate::engine::index::{ChangedLines, Index, SymbolId};
use crate::engine::model::coverage::Lines;
use crate::engine::model::test_run::Outcome;
use crate::engine::model::{RepoPath, TestId};
use crate::engine::tools::coverage::FileHits;
use crate::engine::wording::{EvidenceGap, NotMeasured};

/// A file's changed lines, the coverage of them by passing tests, and the lines that only failing tests ran.
type MeasuredFile<'a> = (&'a ChangedLines, Result<FileHits, NotMeasured>, Lines);

pub(super) fn count_lines(inputs: &Inputs, files: Vec<MeasuredFile>, builder: &mut ReportBuilder) {
    let verdict = builder.report.verdict();
    let mut coverage = LineCoverage { required_share: inputs.settings.require_tested, ..LineCoverage::default() };
    let mut unmeasured: Vec<(NotMeasured, Vec<&RepoPath>)> = Vec::new();
    for (file, hits, by_failing_tests) in files {
        match hits {
            Ok(hits) => count(inputs.impact.head(), file, &hits, &by_failing_tests, &builder.outcomes, &mut coverage),
            Err(cause) => match unmeasured.iter_mut().find(|(other, _)| *other == cause) {
                Some((_, files)) => files.push(&file.path),
                None => unmeasured.push((cause, vec![&file.path])),
            },
        }
    }
    coverage.is_partial = !unmeasured.is_empty();
    builder.report.changed_lines = (coverage.executable > 0 || !coverage.is_partial).then_some(coverage);
    // Report unmeasured lines only for a passing verdict. With any other verdict, there is a more important problem.
    for (cause, files) in unmeasured.iter().filter(|_| verdict == Verdict::Pass) {
        builder.add_gap(EvidenceGap::LinesNotMeasured { files, cause });
    }
}

fn count(
    index: &Index,
    file: &ChangedLines,
    hits: &FileHits,
    by_failing_tests: &Lines,
    outcomes: &FxHashMap<TestId, Outcome>,
    coverage: &mut LineCoverage,
) {
    let mut reasons: FxHashMap<u32, UnrunReason> = FxHashMap::default();
    for position in &file.positions {
        let mut lines = [position.line, position.statement_line].into_iter();
        let Some(counted) = lines.find(|&line| hits.executable.contains(line)) else { continue };
        coverage.executable += 1;
        if hits.ran.contains(counted) {
            coverage.run += 1;
            continue;
        }
        let symbol = index.facts(file.file).symbol_at_line(position.line);
        let by_graph = || reason_for(index, SymbolId { file: file.file, symbol }, outcomes);
        let reason = match by_failing_tests.contains(counted) {
            true => UnrunReason::FailingTests,
            false => *reasons.entry(symbol).or_insert_with(by_graph),
        };
        match coverage.unrun.last_mut() {
            Some(last) if last.file == file.path && last.reason == reason && last.lines.end == position.line => {
                last.lines.end += 1;
            }
            _ => coverage.unrun.push(UnrunLines {
                file: file.path.clone(),
                lines: position.line..position.line + 1,
                reason,
            }),
        }
    }
}

/// Skipped tests are the reason if they are at least half of the tests that reach the code.
fn reason_for(index: &Index, symbol: SymbolId, outcomes: &FxHashMap<TestId, Outcome>) -> UnrunReason {
    let reaching = index.tests_reaching([symbol]);
    let reported: Vec<Outcome> = reaching.iter().filter_map(|(test, _)| outcomes.get(&test.id).copied()).collect();
    let skipped = reported.iter().filter(|outcome| **outcome == Outcome::Skipped).count();
    if skipped > 0 && 2 * skipped >= reported.len() {
        UnrunReason::SkippedTests
    } else if !reported.is_empty() && !reported.contains(&Outcome::Passed) {
        UnrunReason::FailingTests
    } else {
        UnrunReason::NoTest
    }
}

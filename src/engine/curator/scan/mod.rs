//! Classifies the tests of a commit without running anything. A test that uses unresolved code is not listed.

mod aliases;
mod assertions;
mod constants;
mod dead_signal;
mod deletion;
mod fingerprint;
mod losses;
pub mod mutation_blind_spots;
mod orphans;
mod patterns;
mod sketch;
mod support;
mod tautology;
mod test_context;
mod twins;

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub use self::assertions::is_same_code;
use super::finding::{Basis, Class, Confidence, Finding, Findings};
use super::parsed_tests::{ParsedTests, TestDefinition};
use super::{Inputs, Log};
use crate::engine::curator::evidence::Reason;
use crate::engine::index::Index;
use crate::engine::model::Gap;
use crate::engine::repo::RepoError;
use crate::engine::wording::CuratorGap;

/// The fewest tests worth merging. A parametrised test with two rows is longer than the two separate tests.
pub const MIN_TO_FOLD: usize = 3;

/// What is known about one test before it is compared with the others.
struct TestSummary<'a> {
    definition: TestDefinition<'a>,
    sketch: sketch::Sketch,
    smell: Option<Finding>,
    suspects: Vec<orphans::Suspect>,
}

pub(super) fn classify(parsed_tests: &ParsedTests, inputs: &Inputs) -> Result<Findings, RepoError> {
    let index = parsed_tests.index;
    let log = Log::new(parsed_tests.index.snapshot());
    let tests = index.tests();
    let mut rows: FxHashMap<_, usize> = FxHashMap::default();
    tests.iter().for_each(|test| *rows.entry(test.symbol).or_default() += 1);
    // Skip definitions that several classes inherit: each is several tests, which cannot be removed separately.
    let places: Vec<usize> = (0..tests.len()).filter(|&at| rows[&tests[at].symbol] == 1).collect();
    let files: Vec<&[usize]> = places.chunk_by(|&a, &b| tests[a].id.file == tests[b].id.file).collect();
    inputs.indexer.progress.step("Reading the tests", Some(files.len() as u64));
    let known = orphans::ProductionNames::new(parsed_tests);
    let read_file = |places: &&[usize]| {
        let definitions = places.iter().filter_map(|&place| parsed_tests.definition(place));
        let read = |definition| TestSummary {
            definition,
            sketch: sketch::Sketch::of(definition),
            smell: tautology::find(parsed_tests, definition).or_else(|| assertions::trivial(parsed_tests, definition)),
            suspects: orphans::suspects(parsed_tests, &known, definition),
        };
        let summaries: Vec<TestSummary> = definitions.map(read).collect();
        inputs.indexer.progress.advance();
        summaries
    };
    let summaries: Vec<TestSummary> = files.par_iter().with_max_len(4).flat_map_iter(read_file).collect();

    inputs.indexer.progress.step("Reading the log", None);
    // Run both in parallel, since neither keeps all cores busy. Use a separate thread, since a pool thread could
    // deadlock.
    let (fingerprinted, duplicates, orphans) = std::thread::scope(|threads| {
        let orphans = threads.spawn(|| deletion::orphans(parsed_tests, inputs.indexer, &log, &summaries));
        let fingerprinted = twins::print(parsed_tests, &summaries);
        let duplicates = twins::duplicates(parsed_tests, &fingerprinted);
        (fingerprinted, duplicates, orphans.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let mut found: Vec<Finding> = summaries.iter().filter_map(|summary| summary.smell.clone()).collect();
    found.extend(duplicates);
    found.extend(patterns::find(index)?);
    found.retain(|finding| !tests[finding.test].skipped);
    found.extend(orphans?);
    found.extend(dead_signal::find(parsed_tests, inputs, &log)?);
    found.sort_by_key(|finding| finding.class);
    let mut classed: BTreeMap<usize, Finding> = found.into_iter().map(|finding| (finding.test, finding)).collect();
    let is_protected = |test: usize| inputs.label_of(test).is_some();
    let is_free = |test: usize| !classed.contains_key(&test) && !tests[test].skipped && !is_protected(test);
    let folds = twins::folds(parsed_tests, &fingerprinted, is_free);
    classed.extend(folds.into_iter().map(|finding| (finding.test, finding)));
    let findings = classed.into_values().filter(|finding| !is_protected(finding.test)).collect();
    Ok(Findings { commit: index.snapshot().commit(), tests: tests.len(), findings, gaps: gaps(parsed_tests) })
}

/// Whether two tests have the same groups, hooks, fixtures and marks.
pub fn have_same_setup(parsed_tests: &ParsedTests, a: TestDefinition, b: TestDefinition) -> bool {
    let [a, b] = [a.region, b.region];
    a.parameters() == b.parameters()
        && a.marks().map(|mark| mark.text()).eq(b.marks().map(|mark| mark.text()))
        && fingerprint::setup_of(parsed_tests, a) == fingerprint::setup_of(parsed_tests, b)
}

/// Whether a test has an assertion that can fail. Only such a test can replace another.
pub fn asserts(parsed_tests: &ParsedTests, test: usize) -> bool {
    let asserts = |definition| {
        support::Support::of(parsed_tests, definition).asserts && tautology::find(parsed_tests, definition).is_none()
    };
    parsed_tests.definition(test).is_some_and(asserts)
}

fn finding(index: &Index, test: usize, class: Class, confidence: Confidence, reason: Reason) -> Finding {
    let id = index.tests()[test].id.clone();
    let line = index.tests()[test].line;
    Finding { id, line, class, confidence, reason, test, basis: Basis::None }
}

fn gaps(parsed_tests: &ParsedTests) -> Vec<Gap> {
    let index = parsed_tests.index;
    let collected = index.sources().filter(|&file| index.layout(file).is_some_and(|layout| layout.collects(file)));
    let unparsed = |file| {
        let path = index.path(file);
        let is_read = || {
            index.language(file).and_then(|language| language.dialect()).is_none() || parsed_tests.open(file).is_some()
        };
        (!index.tests_in(path).is_empty() && !is_read()).then(|| CuratorGap::UnparsedFile { path }.into())
    };
    let mut gaps: Vec<Gap> = collected.filter_map(|file| index.gap_of(file).or_else(|| unparsed(file))).collect();
    if index.snapshot().repository().is_shallow() {
        gaps.push(CuratorGap::ShallowClone.into());
    }
    gaps
}

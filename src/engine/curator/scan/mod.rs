//! Classes the tests of a commit, without running anything. Where anything is unresolved, a test is not listed.

mod aliases;
mod assertions;
mod circumstances;
mod constants;
mod dead_signal;
mod deletion;
mod fingerprint;
mod losses;
mod orphans;
mod patterns;
pub mod quirks;
mod sketch;
mod support;
mod tautology;
mod twins;

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub use self::assertions::is_same_code;
use super::finding::{Basis, Class, Confidence, Finding, Findings};
use super::library::{Library, Subject};
use super::{Inputs, Log};
use crate::engine::index::Index;
use crate::engine::languages::suites::dialect_of;
use crate::engine::model::Gap;
use crate::engine::repo::RepoError;

/// A table of two rows is longer than the two tests.
pub const FEWEST_TO_FOLD: usize = 3;

/// What can be said of one test before it is compared with the others.
struct Reading<'a> {
    subject: Subject<'a>,
    sketch: sketch::Sketch,
    smell: Option<Finding>,
    suspects: Vec<orphans::Suspect>,
}

pub(super) fn classify(library: &Library, inputs: &Inputs) -> Result<Findings, RepoError> {
    let (index, log) = (library.index, Log::new(library.index.snapshot()));
    let tests = index.tests();
    let mut rows: FxHashMap<_, usize> = FxHashMap::default();
    tests.iter().for_each(|test| *rows.entry(test.symbol).or_default() += 1);
    // A definition that several classes inherit is several tests, of which no one is the definition's own.
    let places: Vec<usize> = (0..tests.len()).filter(|&at| rows[&tests[at].symbol] == 1).collect();
    let files: Vec<&[usize]> = places.chunk_by(|&a, &b| tests[a].id.file == tests[b].id.file).collect();
    inputs.indexer.progress.step("Reading the tests", Some(files.len() as u64));
    let known = orphans::ProductionNames::new(library);
    let read_file = |places: &&[usize]| {
        let subjects = places.iter().filter_map(|&place| library.subject(place));
        let read = |subject| Reading {
            subject,
            sketch: sketch::Sketch::of(subject),
            smell: tautology::find(library, subject).or_else(|| assertions::trivial(library, subject)),
            suspects: orphans::suspects(library, &known, subject),
        };
        let readings: Vec<Reading> = subjects.map(read).collect();
        inputs.indexer.progress.advance();
        readings
    };
    let readings: Vec<Reading> = files.par_iter().with_max_len(4).flat_map_iter(read_file).collect();

    inputs.indexer.progress.step("Reading the log", None);
    // Each leaves a core idle at times. A thread of the pool would not do: it could come to wait for itself.
    let (printed, duplicates, orphans) = std::thread::scope(|threads| {
        let orphans = threads.spawn(|| deletion::orphans(library, inputs.indexer, &log, &readings));
        let printed = twins::print(library, &readings);
        let duplicates = twins::duplicates(library, &printed);
        (printed, duplicates, orphans.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let mut found: Vec<Finding> = readings.iter().filter_map(|reading| reading.smell.clone()).collect();
    found.extend(duplicates);
    found.extend(patterns::find(index)?);
    found.retain(|finding| !tests[finding.test].skipped);
    found.extend(orphans?);
    found.extend(dead_signal::find(library, inputs, &log)?);
    found.sort_by_key(|finding| finding.class);
    let mut classed: BTreeMap<usize, Finding> = found.into_iter().map(|finding| (finding.test, finding)).collect();
    let is_protected = |test: usize| inputs.label_of(test).is_some();
    let is_free = |test: usize| !classed.contains_key(&test) && !tests[test].skipped && !is_protected(test);
    let folds = twins::folds(library, &printed, is_free);
    classed.extend(folds.into_iter().map(|finding| (finding.test, finding)));
    let findings = classed.into_values().filter(|finding| !is_protected(finding.test)).collect();
    Ok(Findings { commit: index.snapshot().commit(), tests: tests.len(), findings, gaps: gaps(library) })
}

/// Whether two tests have the same groups, hooks, fixtures and marks.
pub fn have_same_setup(library: &Library, a: Subject, b: Subject) -> bool {
    let [a, b] = [a.region, b.region];
    a.parameters() == b.parameters()
        && a.marks().map(|mark| mark.text()).eq(b.marks().map(|mark| mark.text()))
        && fingerprint::setup_of(library, a) == fingerprint::setup_of(library, b)
}

/// Whether a test is seen to assert something that can fail, and so can stand in for another.
pub fn asserts(library: &Library, test: usize) -> bool {
    let asserts =
        |subject| support::Support::of(library, subject).asserts && tautology::find(library, subject).is_none();
    library.subject(test).is_some_and(asserts)
}

fn finding(index: &Index, test: usize, class: Class, confidence: Confidence, reason: String) -> Finding {
    let (id, line) = (index.tests()[test].id.clone(), index.tests()[test].line);
    Finding { id, line, class, confidence, reason, test, basis: Basis::None }
}

fn gaps(library: &Library) -> Vec<Gap> {
    let index = library.index;
    let collected = index.sources().filter(|&file| index.layout(file).is_some_and(|layout| layout.collects(file)));
    let unparsed = |file| {
        let path = index.path(file);
        let is_read = || index.language(file).and_then(dialect_of).is_none() || library.open(file).is_some();
        let message = || format!("`{path}` does not parse, so its tests were not judged.");
        (!index.tests_in(path).is_empty() && !is_read()).then(|| Gap::new("unparsed-file", message()))
    };
    let mut gaps: Vec<Gap> = collected.filter_map(|file| index.gap_of(file).or_else(|| unparsed(file))).collect();
    if index.snapshot().repository().is_shallow() {
        let message = "The clone is shallow, so orphans and dead signal may be missed. Run `git fetch --unshallow`.";
        gaps.push(Gap::new("shallow-clone", message));
    }
    gaps
}

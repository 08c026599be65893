//! Groups the tests that passed the gate into change sets, and drops any edit that fails its trial run.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use super::editing::{self, Step};
use super::gate::Row;
use super::initial_runs::InitialRuns;
use super::trial::Trials;
use crate::engine::curator::decision::{Action, ChangeSet, Condition, SuiteStats};
use crate::engine::curator::evidence::Evidence;
use crate::engine::curator::parsed_tests::ParsedTests;
use crate::engine::curator::{Class, Finding, Pass};
use crate::engine::model::{Progress, RepoPath};
use crate::engine::repo::git_diff;
use crate::engine::runs::{Budget, FileEdit, PatchedCheckout, RunError};
use crate::engine::wording::UnsafeEdit;

/// A class with more tests than this is split by folder, and a folder with more into parts.
const MAX_ROWS: usize = 40;
/// The most runs to spend on finding which steps made a change set fail.
const MAX_TRIALS: usize = 16;

/// The seconds to reserve for trials: two suite runs for each expected change set, plus 20%.
pub fn time_for_trials(findings: &[Finding], pass: Pass, initial_runs: &InitialRuns) -> f64 {
    let edited = [Class::Fold, Class::Duplicate, Class::Trivial, Class::Orphan];
    let sets = edited.map(|class| findings.iter().filter(|found| found.class == class).count().div_ceil(MAX_ROWS));
    2.4 * initial_runs.figures().seconds * (sets.iter().sum::<usize>() + usize::from(pass == Pass::Quarterly)) as f64
}

/// The sets, and the suite's figures with all of them applied.
pub fn build(
    parsed_tests: &ParsedTests,
    patched: &PatchedCheckout,
    initial_runs: &InitialRuns,
    budget: Budget,
    progress: &dyn Progress,
    rows: &mut [Row],
) -> Result<(Vec<ChangeSet>, SuiteStats), RunError> {
    let mut trials = Trials { parsed_tests, patched, initial_runs, repeated: BTreeMap::new() };
    let (mut sets, mut taken, mut figures): (Vec<ChangeSet>, Vec<Step>, _) =
        (Vec::new(), Vec::new(), initial_runs.figures());
    let (mut stacked, mut tried): (Vec<FileEdit>, _) = (Vec::new(), BTreeSet::new());
    for (name, (class, mut steps)) in sort_into_sets(rows) {
        // Each class gets one trial, even if the budget is used up.
        if budget.left().as_secs_f64() < 2.0 * initial_runs.figures().seconds && tried.contains(&class) {
            let places = places_of(rows, &steps);
            places.into_iter().for_each(|place| rows[place].run_out_of_time(Condition::Trial));
            continue;
        }
        tried.insert(class);
        progress.step(&format!("Trying the change set {name}"), None);
        steps.retain(|step| {
            let edits = editing::edits(parsed_tests, patched, std::slice::from_ref(step));
            edits.inspect_err(|cause| drop_step(rows, step, cause)).is_ok()
        });
        let Some((steps, after)) = largest_passing_subset(&mut trials, rows, steps)? else { continue };
        let together = [&taken[..], &steps].concat();
        let joint = if taken.is_empty() { Ok(after) } else { trials.run(&together)? };
        let edits = |steps: &[Step]| editing::edits(parsed_tests, patched, steps).map_err(|cause| cause.to_string());
        let (joint, edits, all_edits) = match joint.and_then(|joint| Ok((joint, edits(&steps)?, edits(&together)?))) {
            Ok(sound) => sound,
            Err(cause) => {
                steps.iter().for_each(|step| drop_step(rows, step, UnsafeEdit::Combined { cause: &cause }));
                continue;
            }
        };
        let places = places_of(rows, &steps);
        let proof_files =
            places.iter().flat_map(|&place| proof_files_of(parsed_tests, initial_runs, &rows[place], class)).collect();
        for &place in &places {
            rows[place].note(Condition::Trial, Ok(Evidence::TrialPassed { cases: after.passed }));
        }
        let shares_file =
            |other: &&ChangeSet| other.edits.iter().any(|theirs| edits.iter().any(|own| own.path == theirs.path));
        let follows = sets.iter().filter(shares_file).map(|other| other.name.clone()).collect();
        let patch = patch_between(patched, &stacked, &all_edits);
        let patch_alone = patch_between(patched, &[], &edits);
        sets.push(ChangeSet { name, class, rows: places, edits, patch, follows, patch_alone, proof_files, after });
        (taken, figures, stacked) = (together, joint, all_edits);
    }
    Ok((sets, figures))
}

fn places_of(rows: &[Row], steps: &[Step]) -> Vec<usize> {
    let tests = steps.iter().flat_map(|step| &step.0);
    tests.filter_map(|test| rows.binary_search_by_key(test, |row| row.test).ok()).collect()
}

/// The files that a row's proof depends on. Duplicates and folds do not depend on the production code.
fn proof_files_of(parsed_tests: &ParsedTests, initial_runs: &InitialRuns, row: &Row, class: Class) -> Vec<RepoPath> {
    let ran = initial_runs.footprint(row.test).filter(|_| !matches!(class, Class::Duplicate | Class::Fold));
    let replacements = row.replacements.iter().map(|&replacement| &parsed_tests.index.tests()[replacement].id.file);
    replacements.chain(ran.into_iter().flat_map(|footprint| footprint.files.keys())).cloned().collect()
}

fn drop_step(rows: &mut [Row], step: &Step, cause: impl Display) {
    for place in places_of(rows, std::slice::from_ref(step)) {
        rows[place].note(Condition::Trial, Err(Evidence::UnsafeEdit(cause.to_string())));
    }
}

/// In the order of their patches' file names.
fn sort_into_sets(rows: &[Row]) -> Vec<(String, (Class, Vec<Step>))> {
    let proposed = || rows.iter().filter(|row| matches!(row.decision.action, Action::Remove | Action::Fold));
    let mut sets: BTreeMap<String, (Class, BTreeSet<Step>)> = BTreeMap::new();
    for (row, class) in proposed().filter_map(|row| Some((row, row.decision.class?))) {
        let is_large = proposed().filter(|other| other.decision.class == Some(class)).count() > MAX_ROWS;
        let folders = row.decision.id.file.folder_names().filter(|_| is_large);
        let plain = |name: &str| name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        // Confirmed removals get their own set name. A sprint pass proposes them too, and must not overwrite the change
        // set that the quarterly pass proposed.
        let confirmed = (class == Class::Redundant && row.decision.is_confirmed()).then_some("confirmed");
        let name = [class.name()].into_iter().chain(confirmed).map(str::to_owned).chain(folders.map(plain));
        let name = name.collect::<Vec<_>>().join("-");
        let step = Step(if row.group.is_empty() { vec![row.test] } else { row.group.clone() });
        sets.entry(name).or_insert_with(|| (class, BTreeSet::new())).1.insert(step);
    }
    let numbered = |(name, (class, steps)): (String, (Class, BTreeSet<Step>))| {
        let name = move |part: usize| if part == 1 { name.clone() } else { format!("{name}-part{part}") };
        (1..).zip(parts(steps)).map(move |(part, steps)| (name(part), (class, steps)))
    };
    let mut sets: Vec<_> = sets.into_iter().flat_map(numbered).collect();
    sets.sort_by_cached_key(|(name, _)| format!("{name}.patch"));
    sets
}

fn parts(steps: BTreeSet<Step>) -> Vec<Vec<Step>> {
    let mut parts: Vec<Vec<Step>> = Vec::new();
    for step in steps {
        let has_room =
            |part: &&mut Vec<Step>| part.iter().chain([&step]).map(|at| at.0.len()).sum::<usize>() <= MAX_ROWS;
        match parts.last_mut().filter(has_room) {
            Some(part) => part.push(step),
            None => parts.push(vec![step]),
        }
    }
    parts
}

/// Tries all steps together, and splits any part that fails in half. The returned steps passed a trial together.
fn largest_passing_subset(
    trials: &mut Trials,
    rows: &mut [Row],
    steps: Vec<Step>,
) -> Result<Option<(Vec<Step>, SuiteStats)>, RunError> {
    let (mut sound, mut pending, mut tried): (Option<(Vec<Step>, SuiteStats)>, _, _) = (None, vec![steps], 0);
    while let Some(mut part) = pending.pop().filter(|part| !part.is_empty()) {
        tried += 1;
        let together = [sound.as_ref().map_or(&[][..], |(steps, _)| steps), &part].concat();
        let outcome = match tried > MAX_TRIALS {
            true => Err(UnsafeEdit::BlameUnknown.to_string()),
            false => trials.run(&together)?,
        };
        match outcome {
            Ok(figures) => sound = Some((together, figures)),
            Err(_) if part.len() > 1 && tried <= MAX_TRIALS => {
                let second = part.split_off(part.len() / 2);
                pending.extend([second, part]);
            }
            Err(cause) => part.iter().for_each(|step| drop_step(rows, step, &cause)),
        }
    }
    Ok(sound)
}

fn patch_between(patched: &PatchedCheckout, old: &[FileEdit], new: &[FileEdit]) -> String {
    let earlier = |path: &RepoPath| {
        old.iter().find(|edit| edit.path == *path).map_or_else(|| patched.exact_text(path), |edit| edit.content.clone())
    };
    let diff = |edit: &FileEdit| {
        let kind = patched.index().snapshot().entry(edit.path.as_str())?.kind;
        Some(git_diff(&edit.path, kind, &earlier(&edit.path)?, edit.content.as_deref()))
    };
    new.iter().filter_map(diff).collect()
}

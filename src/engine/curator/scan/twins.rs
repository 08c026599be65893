//! Tests that are alike: in everything, or in all but their literals.

use std::hash::Hash;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::circumstances::{depends_on_name, is_named_elsewhere, overrides, see_same_state};
use super::fingerprint::{Fingerprint, group_names, setup_of};
use super::{FEWEST_TO_FOLD, Reading, finding};
use crate::engine::curator::evidence::Reason;
use crate::engine::curator::finding::{Basis, Class, Confidence, Finding};
use crate::engine::curator::library::{Library, Subject};
use crate::engine::index::FileRole;
use crate::engine::model::Location;
use crate::engine::syntax::suites::has_word;

/// Twins with such a word in a title, and not in their code, check that one leaves nothing for the other.
const ISOLATION_WORDS: [&str; 8] =
    ["isolat", "leak", "pollut", "rollback", "rolled", "restored", "leftover", "between"];

pub type Printed<'a> = (Subject<'a>, Fingerprint);

fn groups<T, K: Hash + Eq>(all: impl Iterator<Item = T>, fewest: usize, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut groups: FxHashMap<K, Vec<T>> = FxHashMap::default();
    all.for_each(|one| groups.entry(key(&one)).or_default().push(one));
    groups.into_values().filter(|group| group.len() >= fewest).collect()
}

/// The tests that may be like others, in order.
pub fn print<'a>(library: &'a Library, readings: &[Reading<'a>]) -> Vec<Printed<'a>> {
    let all = || readings.iter().filter(|reading| !reading.subject.test.skipped);
    let twins = groups(all(), 2, |at| (at.sketch.shape, at.sketch.literals, group_names(at.subject.region)));
    let rows = groups(all(), FEWEST_TO_FOLD, |at| (at.subject.test.suite, at.sketch.shape));
    let mut subjects: Vec<Subject> = twins.into_iter().chain(rows).flatten().map(|reading| reading.subject).collect();
    subjects.sort_unstable_by_key(|subject| subject.place);
    subjects.dedup_by_key(|subject| subject.place);
    subjects.into_par_iter().map(|subject| (subject, Fingerprint::of(library, subject))).collect()
}

pub fn duplicates(library: &Library, printed: &[Printed]) -> Vec<Finding> {
    let alike = groups(printed.iter(), 2, |(_, print)| (print.shape, print.literals));
    let of_alike = |alike: Vec<&Printed>| {
        let subjects = alike.into_iter().map(|(subject, _)| *subject);
        let same = groups(subjects, 2, |&subject| setup_of(library, subject.region));
        same.into_iter().flat_map(|group| later_twins(library, group)).collect::<Vec<_>>()
    };
    alike.into_par_iter().flat_map_iter(of_alike).collect()
}

fn later_twins(library: &Library, mut group: Vec<Subject>) -> Vec<Finding> {
    let is_about_isolation = |twin: &Subject| {
        let is_own = |word: &&str| has_word(&twin.test.id.name, &[word]) && !has_word(twin.body.text(), &[word]);
        ISOLATION_WORDS.iter().any(is_own)
    };
    if group.iter().any(is_about_isolation) || depends_on_name(library, group[0]) {
        return Vec::new();
    }
    // Another definition with its id may hide it, and would answer for it in every report.
    let places: Vec<usize> = group.iter().map(|twin| twin.place).collect();
    group.retain(|twin| {
        let (suite, own) = (twin.suite(), twin.region.item());
        let written = suite.members(own.group).filter(|(_, item)| item.name == own.name).count();
        let reported = library.index.tests_in(&twin.test.id.file).iter().filter(|test| test.id == twin.test.id).count();
        let alike = places.iter().filter(|&&at| library.index.tests()[at].id == twin.test.id).count();
        written.max(reported) == alike && !is_named_elsewhere(library, *twin)
    });
    let repeat = |(at, &later): (usize, &Subject)| {
        let is_twin = |earlier: &&Subject| {
            share_package(library, **earlier, later) && see_same_state(library, **earlier, later, &[])
        };
        let twin = group[..at].iter().find(is_twin).filter(|_| !overrides(library, later))?;
        let (id, is_exact) = (&twin.test.id, twin.test.id.file.folder() == later.test.id.file.folder());
        let reason = Reason::Duplicate { name: id.name.clone(), at: Location::new(id.file.clone(), twin.test.line) };
        let confidence = if is_exact { Confidence::High } else { Confidence::Medium };
        let basis = Basis::Twin { test: twin.place, is_exact };
        Some(Finding { basis, ..finding(library.index, later.place, Class::Duplicate, confidence, reason) })
    };
    group.iter().enumerate().filter_map(repeat).collect()
}

pub fn folds(library: &Library, printed: &[Printed], is_free: impl Fn(usize) -> bool + Sync) -> Vec<Finding> {
    let key = |(subject, print): &&Printed| (subject.region.file.id, subject.region.item().group, print.shape);
    let of_group = |group: Vec<&Printed>| {
        let mut rows = FxHashSet::default();
        let is_row = |(member, print): &&Printed| {
            is_free(member.place)
                && !overrides(library, *member)
                && !is_named_elsewhere(library, *member)
                && rows.insert(print.literals)
        };
        let all: Vec<Subject> = group.into_iter().filter(is_row).map(|(member, _)| *member).collect();
        // The table takes the first member's place, so the others move up past whatever stands between.
        let stays_the_same = |member: &Subject| see_same_state(library, all[0], *member, &all);
        let members: Vec<Subject> = all.iter().copied().take_while(stays_the_same).collect();
        let is_foldable = members.len() >= FEWEST_TO_FOLD && !depends_on_name(library, members[0]);
        members.iter().filter(|_| is_foldable).map(|member| row_of(library, *member, &members)).collect::<Vec<_>>()
    };
    let alike = groups(printed.iter().filter(|(subject, _)| !subject.test.open_title), FEWEST_TO_FOLD, key);
    alike.into_par_iter().flat_map_iter(of_group).collect()
}

fn row_of(library: &Library, member: Subject, members: &[Subject]) -> Finding {
    let other = &members[usize::from(members[0].place == member.place)].test.id.name;
    let reason = Reason::Fold { members: members.len(), other: other.clone() };
    let basis = Basis::Members(members.iter().map(|member| member.place).collect());
    Finding { basis, ..finding(library.index, member.place, Class::Fold, Confidence::High, reason) }
}

/// Each package has its own dependencies and settings.
fn share_package(library: &Library, a: Subject, b: Subject) -> bool {
    let (a, b) = (&a.test.id.file, &b.test.id.file);
    let has_settings = |folder: &str| {
        let beside = library.index.snapshot().under(folder).iter().filter(|entry| entry.path.folder() == folder);
        let mut roles = beside.map(|entry| FileRole::of(&entry.path.file_name().into()));
        roles.any(|role| matches!(role, FileRole::Dependencies | FileRole::Tooling))
    };
    let mut apart = a.ancestors().filter(|at| !b.is_under(at)).chain(b.ancestors().filter(|at| !a.is_under(at)));
    !apart.any(has_settings)
}

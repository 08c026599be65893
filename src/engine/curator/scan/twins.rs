//! Finds duplicates, which are identical tests, and folds, which differ only in literals.

use std::hash::Hash;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::fingerprint::{Fingerprint, group_names, setup_of};
use super::test_context::{depends_on_name, is_named_elsewhere, overrides, see_same_state};
use super::{MIN_TO_FOLD, TestSummary, finding};
use crate::engine::curator::evidence::Reason;
use crate::engine::curator::finding::{Basis, Class, Confidence, Finding};
use crate::engine::curator::parsed_tests::{ParsedTests, TestDefinition};
use crate::engine::index::FileRole;
use crate::engine::model::Location;
use crate::engine::model::words::has_word;

/// Identical tests with such a word in a title, but not in their code, check that tests are isolated from each other.
const ISOLATION_WORDS: [&str; 8] =
    ["isolat", "leak", "pollut", "rollback", "rolled", "restored", "leftover", "between"];

pub type Fingerprinted<'a> = (TestDefinition<'a>, Fingerprint);

fn groups<T, K: Hash + Eq>(all: impl Iterator<Item = T>, fewest: usize, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut groups: FxHashMap<K, Vec<T>> = FxHashMap::default();
    all.for_each(|one| groups.entry(key(&one)).or_default().push(one));
    groups.into_values().filter(|group| group.len() >= fewest).collect()
}

/// Fingerprints the tests whose sketch matches another's, in index order.
pub fn print<'a>(parsed_tests: &'a ParsedTests, summaries: &[TestSummary<'a>]) -> Vec<Fingerprinted<'a>> {
    let all = || summaries.iter().filter(|summary| !summary.definition.test.skipped);
    let twins = groups(all(), 2, |at| (at.sketch.shape, at.sketch.literals, group_names(at.definition.region)));
    let rows = groups(all(), MIN_TO_FOLD, |at| (at.definition.test.suite, at.sketch.shape));
    let mut definitions: Vec<TestDefinition> =
        twins.into_iter().chain(rows).flatten().map(|summary| summary.definition).collect();
    definitions.sort_unstable_by_key(|definition| definition.place);
    definitions.dedup_by_key(|definition| definition.place);
    definitions.into_par_iter().map(|definition| (definition, Fingerprint::of(parsed_tests, definition))).collect()
}

pub fn duplicates(parsed_tests: &ParsedTests, fingerprinted: &[Fingerprinted]) -> Vec<Finding> {
    let alike = groups(fingerprinted.iter(), 2, |(_, print)| (print.shape, print.literals));
    let of_alike = |alike: Vec<&Fingerprinted>| {
        let definitions = alike.into_iter().map(|(definition, _)| *definition);
        let same = groups(definitions, 2, |&definition| setup_of(parsed_tests, definition.region));
        same.into_iter().flat_map(|group| later_twins(parsed_tests, group)).collect::<Vec<_>>()
    };
    alike.into_par_iter().flat_map_iter(of_alike).collect()
}

fn later_twins(parsed_tests: &ParsedTests, mut group: Vec<TestDefinition>) -> Vec<Finding> {
    let is_about_isolation = |twin: &TestDefinition| {
        let is_own = |word: &&str| has_word(&twin.test.id.name, &[word]) && !has_word(twin.body.text(), &[word]);
        ISOLATION_WORDS.iter().any(is_own)
    };
    if group.iter().any(is_about_isolation) || depends_on_name(parsed_tests, group[0]) {
        return Vec::new();
    }
    // Skip a test if a different definition has the same id: one may hide the other, and reports cannot tell them
    // apart.
    let places: Vec<usize> = group.iter().map(|twin| twin.place).collect();
    group.retain(|twin| {
        let suite = twin.suite();
        let own = twin.region.item();
        let written = suite.members(own.group).filter(|(_, item)| item.name == own.name).count();
        let reported =
            parsed_tests.index.tests_in(&twin.test.id.file).iter().filter(|test| test.id == twin.test.id).count();
        let alike = places.iter().filter(|&&at| parsed_tests.index.tests()[at].id == twin.test.id).count();
        written.max(reported) == alike && !is_named_elsewhere(parsed_tests, *twin)
    });
    let repeat = |(at, &later): (usize, &TestDefinition)| {
        let is_twin = |earlier: &&TestDefinition| {
            share_package(parsed_tests, **earlier, later) && see_same_state(parsed_tests, **earlier, later, &[])
        };
        let twin = group[..at].iter().find(is_twin).filter(|_| !overrides(parsed_tests, later))?;
        let id = &twin.test.id;
        let is_exact = twin.test.id.file.folder() == later.test.id.file.folder();
        let reason = Reason::Duplicate { name: id.name.clone(), at: Location::new(id.file.clone(), twin.test.line) };
        let confidence = if is_exact { Confidence::High } else { Confidence::Medium };
        let basis = Basis::Twin { test: twin.place, is_exact };
        Some(Finding { basis, ..finding(parsed_tests.index, later.place, Class::Duplicate, confidence, reason) })
    };
    group.iter().enumerate().filter_map(repeat).collect()
}

pub fn folds(
    parsed_tests: &ParsedTests,
    fingerprinted: &[Fingerprinted],
    is_free: impl Fn(usize) -> bool + Sync,
) -> Vec<Finding> {
    let key =
        |(definition, print): &&Fingerprinted| (definition.region.file.id, definition.region.item().group, print.shape);
    let of_group = |group: Vec<&Fingerprinted>| {
        let mut rows = FxHashSet::default();
        let is_row = |(member, print): &&Fingerprinted| {
            is_free(member.place)
                && !overrides(parsed_tests, *member)
                && !is_named_elsewhere(parsed_tests, *member)
                && rows.insert(print.literals)
        };
        let all: Vec<TestDefinition> = group.into_iter().filter(is_row).map(|(member, _)| *member).collect();
        // The merged test replaces the first member, so the other members will run earlier than the tests between them.
        // That must not change the shared state that they see.
        let stays_the_same = |member: &TestDefinition| see_same_state(parsed_tests, all[0], *member, &all);
        let members: Vec<TestDefinition> = all.iter().copied().take_while(stays_the_same).collect();
        let is_foldable = members.len() >= MIN_TO_FOLD && !depends_on_name(parsed_tests, members[0]);
        members.iter().filter(|_| is_foldable).map(|member| row_of(parsed_tests, *member, &members)).collect::<Vec<_>>()
    };
    let alike = groups(fingerprinted.iter().filter(|(definition, _)| !definition.test.open_title), MIN_TO_FOLD, key);
    alike.into_par_iter().flat_map_iter(of_group).collect()
}

fn row_of(parsed_tests: &ParsedTests, member: TestDefinition, members: &[TestDefinition]) -> Finding {
    let other = &members[usize::from(members[0].place == member.place)].test.id.name;
    let reason = Reason::Fold { members: members.len(), other: other.clone() };
    let basis = Basis::Members(members.iter().map(|member| member.place).collect());
    Finding { basis, ..finding(parsed_tests.index, member.place, Class::Fold, Confidence::High, reason) }
}

/// Each package has its own dependencies and settings.
fn share_package(parsed_tests: &ParsedTests, a: TestDefinition, b: TestDefinition) -> bool {
    let a = &a.test.id.file;
    let b = &b.test.id.file;
    let has_settings = |folder: &str| {
        let beside = parsed_tests.index.snapshot().under(folder).iter().filter(|entry| entry.path.folder() == folder);
        let mut roles = beside.map(|entry| FileRole::of(&entry.path.file_name().into()));
        roles.any(|role| matches!(role, FileRole::Dependencies | FileRole::Tooling))
    };
    let mut apart = a.ancestors().filter(|at| !b.is_under(at)).chain(b.ancestors().filter(|at| !a.is_under(at)));
    !apart.any(has_settings)
}

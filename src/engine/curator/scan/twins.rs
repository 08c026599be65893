//! Tests that are alike: in everything, or in all but their literals.

use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use super::support::Support;
use super::{FEWEST_TO_FOLD, Reading, finding};
use crate::engine::curator::finding::{Basis, Class, Confidence, Finding};
use crate::engine::curator::library::{Library, Region, Subject};
use crate::engine::index::FileRole;
use crate::engine::languages::suites::{Form, Piece, Role};

fn groups<'a, 'r, K: Hash + Eq>(
    readings: impl Iterator<Item = &'r Reading<'a>>,
    key: impl Fn(&Reading) -> K,
) -> Vec<Vec<Subject<'a>>>
where
    'a: 'r,
{
    let mut groups: FxHashMap<K, Vec<Subject>> = FxHashMap::default();
    readings.for_each(|reading| groups.entry(key(reading)).or_default().push(reading.subject));
    groups.into_values().filter(|group| group.len() > 1).collect()
}

pub fn duplicates(library: &Library, readings: &[Reading]) -> Vec<Finding> {
    let mut found = Vec::new();
    let key = |reading: &Reading| (reading.print.shape, reading.print.literals, reading.print.setup);
    for group in groups(readings.iter().filter(|reading| !reading.subject.test.skipped), key) {
        if Support::of(library, group[0]).knows_its_name {
            continue;
        }
        for (at, &later) in group.iter().enumerate().filter(|(_, later)| !overrides(library, **later)) {
            let is_twin = |earlier: &&Subject| {
                share_package(library, **earlier, later) && see_same_state(library, **earlier, later)
            };
            let Some(&twin) = group[..at].iter().find(is_twin) else { continue };
            let (id, is_exact) = (&twin.test.id, twin.test.id.file.folder() == later.test.id.file.folder());
            let reason = format!("It repeats `{}` (`{}:{}`), which stays.", id.name, id.file, twin.test.line);
            let confidence = if is_exact { Confidence::High } else { Confidence::Medium };
            let basis = Basis::Twin { test: twin.place, is_exact };
            found.push(Finding { basis, ..finding(library.index, later.place, Class::Duplicate, confidence, reason) });
        }
    }
    found
}

pub fn folds(library: &Library, readings: &[Reading], is_free: impl Fn(usize) -> bool) -> Vec<Finding> {
    let mut found = Vec::new();
    let key = |at: &Reading| (at.subject.region.file.id, at.subject.region.item().group, at.print.shape);
    let literals: FxHashMap<usize, u128> = readings.iter().map(|at| (at.subject.place, at.print.literals)).collect();
    for mut group in groups(readings.iter().filter(|reading| !reading.subject.test.open_title), key) {
        let mut rows = FxHashSet::default();
        group.retain(|&member| {
            is_free(member.place) && !overrides(library, member) && rows.insert(literals[&member.place])
        });
        if group.len() < FEWEST_TO_FOLD || Support::of(library, group[0]).knows_its_name {
            continue;
        }
        let members: Vec<usize> = group.iter().map(|member| member.place).collect();
        for member in &group {
            let other = group.iter().find(|other| other.place != member.place).unwrap_or(member);
            let reason = format!(
                "It is one of {} tests that differ only in literals, with `{}`.",
                group.len(),
                other.test.id.name
            );
            let basis = Basis::Members(members.clone());
            found
                .push(Finding { basis, ..finding(library.index, member.place, Class::Fold, Confidence::High, reason) });
        }
    }
    found
}

/// Without it, the test of a base class that it hides would run.
pub fn overrides(library: &Library, subject: Subject) -> bool {
    let bases = subject.region.groups().take(1).flat_map(|group| Support::bases(library, group).0);
    bases
        .into_iter()
        .any(|base| base.file.named(&subject.region.item().name).any(|at| at.item().group == Some(base.at)))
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

/// Twins that read a variable which outlives a test may each see it in another state.
fn see_same_state(library: &Library, earlier: Subject, later: Subject) -> bool {
    let shared = shared_names(library, later);
    let touches = |region: Region| {
        region.item().role == Role::Test
            && region.whole().all().any(|piece| is_word(piece) && shared.contains(piece.text()))
    };
    let any_touches = |of: Subject, from: usize| (from..of.region.at).any(|at| touches(Region { at, ..of.region }));
    match earlier.region.file.id == later.region.file.id {
        _ if shared.is_empty() => true,
        true => !any_touches(later, earlier.region.at + 1),
        false => !any_touches(earlier, 0) && !any_touches(later, 0),
    }
}

fn is_word(piece: Piece) -> bool {
    piece.is_name() || piece.form() == Form::Label
}

/// The names in a test that stand for something which is not made afresh for each test.
pub fn shared_names<'a>(library: &'a Library, subject: Subject<'a>) -> FxHashSet<&'a str> {
    let (region, mut shared, mut fresh) = (subject.region, FxHashSet::default(), FxHashSet::default());
    let assigned = |hook: Region<'a>| hook.whole().all().filter_map(Piece::target).map(Piece::last_name);
    for member in subject.suite().scopes(region.item().group).flat_map(|scope| region.file.members(scope)) {
        match member.item().role {
            Role::Variable { is_shared: true } => _ = shared.insert(member.item().name.as_str()),
            Role::Hook { is_shared: true } => shared.extend(assigned(member)),
            Role::Hook { is_shared: false } => fresh.extend(assigned(member)),
            _ => {}
        }
    }
    let is_constant = |name: &str| {
        let assignments =
            subject.suite().tree.root().all().filter(|at| at.target().is_some_and(|at| at.last_name() == name));
        let values: Vec<Option<Piece>> = assignments.map(Piece::value).collect();
        matches!(values[..], [Some(value)] if value.is_literal())
    };
    let is_shared_fixture = |name: &&str| {
        let nearest = library.fixtures(region, name).first().map(|fixture| fixture.item().role);
        matches!(nearest, Some(Role::Fixture { is_shared: true, .. }))
    };
    let used: FxHashSet<&str> = subject.body.all().filter(|&piece| is_word(piece)).map(Piece::text).collect();
    shared.retain(|name| used.contains(name) && !fresh.contains(name) && !is_constant(name));
    shared.extend(region.parameters().into_iter().filter(is_shared_fixture));
    shared
}

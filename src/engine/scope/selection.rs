//! Stage 2: picks the tests that must pass. It works only with ids and tests, never with source code.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::cover::{self, Candidate};
use super::{AreaScope, Changes, Evidence, Involvement, Purpose, RequirementScope, Selection};
use crate::engine::model::test_run::Outcome;
use crate::engine::requirements::{Id, Requirement, Trace};

pub fn select(trace: &Trace, changes: &Changes, evidence: &Evidence) -> Selection {
    let touched: BTreeSet<&Id> = changes.attributed.iter().filter_map(|row| row.id.as_ref()).collect();
    let verifiers = touched.iter().map(|&id| (id.clone(), trace.verifiers(id).to_vec())).collect();
    let mut selection = Selection { verifiers, ..with_outcomes(trace, evidence) };
    let runs =
        |test: &usize| !trace.tests()[*test].is_skipped && selection.outcomes.get(test) != Some(&Outcome::Skipped);

    let meant: BTreeSet<Id> =
        touched.iter().flat_map(|id| trace.catalog().meant_by(id)).map(|meant| meant.id).collect();
    let scope_of = |requirement: Requirement| {
        let all = trace.verifiers(&requirement.id);
        let tests: Vec<usize> = all.iter().copied().filter(runs).collect();
        let lacks = |tier| !tests.is_empty() && !tests.iter().any(|&test| trace.tests()[test].tier == tier);
        RequirementScope {
            is_touched: meant.contains(&requirement.id),
            has_skipped_tests: tests.len() < all.len(),
            lacks_tier: requirement.tier.is_some_and(lacks),
            tests,
            requirement,
        }
    };
    let mut declared = trace.areas();
    let area_of = |(name, involvement): (Arc<str>, Involvement)| {
        let requirements = declared.remove(&name).or_else(|| trace.undeclared(&name).map(|own| vec![own]));
        AreaScope { name, involvement, requirements: requirements.into_iter().flatten().map(scope_of).collect() }
    };
    let areas: Vec<AreaScope> = involvements(changes).into_iter().map(area_of).collect();

    let mut tests = BTreeMap::new();
    let mut add = |purpose, more: &mut dyn Iterator<Item = usize>| {
        more.filter(runs).for_each(|test| _ = tests.entry(test).or_insert(purpose));
    };
    let named = touched.iter().copied().chain(&meant);
    add(Purpose::Touched, &mut named.flat_map(|id| trace.verifiers(id)).copied());
    add(Purpose::ReachesChange, &mut changes.widening.tests.iter().copied());
    let reached = areas.iter().filter(|area| changes.widening.areas.contains(&area.name));
    add(Purpose::AreaReached, &mut reached.flat_map(AreaScope::tests));

    selection.is_everything = !changes.widening.unbounded.is_empty();
    if selection.is_everything {
        (0..trace.tests().len()).for_each(|test| _ = tests.entry(test).or_insert(Purpose::WholeSuite));
    } else {
        let cover = cover::fewest(candidates(trace, &areas, &tests));
        tests.extend(cover.keys.into_iter().map(|test| (test, Purpose::Cover)));
        selection.is_fewest = cover.is_fewest;
        selection.areas_left_out = declared.into_keys().collect();
    }
    Selection { areas, tests, ..selection }
}

/// Selects the whole suite, for a repository that has no requirement ids.
pub fn select_everything(trace: &Trace, evidence: &Evidence) -> Selection {
    let tests = (0..trace.tests().len()).map(|test| (test, Purpose::WholeSuite)).collect();
    Selection { tests, is_everything: true, ..with_outcomes(trace, evidence) }
}

fn with_outcomes(trace: &Trace, evidence: &Evidence) -> Selection {
    let known = evidence.outcomes();
    let outcomes = trace.tests().iter().enumerate().filter_map(|(at, test)| Some((at, *known.get(&test.id)?)));
    Selection { outcomes: outcomes.collect(), is_fewest: true, ..Selection::default() }
}

fn involvements(changes: &Changes) -> BTreeMap<Arc<str>, Involvement> {
    let reached = changes.widening.areas.iter().map(|area| (area, Involvement::Reached));
    let mentioned = changes.mentioned.iter().map(|area| (area, Involvement::Mentioned));
    let changed = changes.attributed.iter().map(|row| (&row.area, Involvement::Changed));
    let mut strongest = BTreeMap::new();
    strongest.extend(reached.chain(mentioned).chain(changed).map(|(area, involvement)| (area.clone(), involvement)));
    strongest
}

/// Returns the tests that could cover the functional requirements that the chosen tests do not.
fn candidates(trace: &Trace, areas: &[AreaScope], chosen: &BTreeMap<usize, Purpose>) -> Vec<Candidate> {
    let tier = |test: usize| trace.tests()[test].tier;
    let mut elements: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    let functional = areas.iter().flat_map(|area| &area.requirements).filter(|scope| scope.requirement.is_functional);
    for (element, scope) in functional.enumerate() {
        let asked = scope.requirement.tier.filter(|_| !scope.lacks_tier);
        let fitting = || scope.tests.iter().copied().filter(|&test| asked.is_none_or(|asked| tier(test) == asked));
        if !fitting().any(|test| chosen.contains_key(&test)) {
            fitting().for_each(|test| elements.entry(test).or_default().push(element));
        }
    }
    elements.into_iter().map(|(key, elements)| Candidate { key, elements, cost: tier(key) as usize }).collect()
}

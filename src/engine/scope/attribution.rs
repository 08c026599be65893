//! Stage 1: attributes each edit to a requirement or an area. Similar names are never used as evidence.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::edits::{Edit, EditedItem, Version, edits};
use super::widening::{UnattributedEdit, widen};
use super::{Attribution, Changes, Doubt, Evidence, Rule, Sides, Unattributed};
use crate::engine::index::FileImpact;
use crate::engine::model::TestId;
use crate::engine::requirements::Id;

/// The requirement id (`None` if the edit belongs to the area as a whole), the area, and the rule that decided.
type Owner = (Option<Id>, Arc<str>, Rule);

pub fn attribute(sides: &Sides, messages: &[&str], evidence: &Evidence) -> Changes {
    let catalog = sides.head.catalog();
    let named = messages.iter().flat_map(|message| catalog.links_in(message));
    let mentioned = named.flat_map(|link| catalog.meant_by(&link.id)).map(|requirement| requirement.area).collect();
    let mut changes = Changes { mentioned, ..Changes::default() };

    let mut positions: BTreeMap<&TestId, Vec<usize>> = BTreeMap::new();
    sides.head.tests().iter().enumerate().for_each(|(at, test)| positions.entry(&test.id).or_default().push(at));
    let judge = Attributor { sides, evidence, positions };
    let files = sides.impact.files();
    let found: Vec<_> = files.par_iter().map(|file| edits(sides, file)).collect();
    let mut strays = Vec::new();
    for (file, edits) in files.iter().zip(found) {
        match edits {
            Ok(edits) => strays.push(judge.file(file, &edits, &mut changes)),
            Err(exclusion) => changes.excluded.push((file.path().clone(), exclusion)),
        }
    }
    Changes { widening: widen(sides, &strays), ..changes }
}

struct Attributor<'a> {
    sides: &'a Sides<'a>,
    evidence: &'a Evidence,
    positions: BTreeMap<&'a TestId, Vec<usize>>,
}

impl Attributor<'_> {
    /// Attributes the file's edits, and returns the rest, whose effects must be traced through the graph.
    fn file<'f>(&self, file: &'f FileImpact, edits: &[Edit], changes: &mut Changes) -> UnattributedEdit<'f> {
        let mut stray = UnattributedEdit::new(file);
        // A function and the callbacks inside it share one name, so remove duplicate rows.
        let (mut attributed, mut unattributed) = (BTreeSet::new(), BTreeSet::new());
        for edit in edits {
            let Some(latest) = edit.head.as_ref().or(edit.base.as_ref()) else { continue };
            let (owners, doubt) = self.edit(edit, latest, &mut stray);
            let (location, symbol) = (&latest.location, &edit.name);
            for (id, area, rule) in owners {
                if attributed.insert((symbol, id.clone(), area.clone())) {
                    changes.attributed.push(Attribution {
                        location: location.clone(),
                        symbol: symbol.clone(),
                        id,
                        area,
                        rule,
                    });
                }
            }
            match (doubt, &latest.subject) {
                (Some(reason), _) => {
                    stray.add(edit);
                    stray.tests.extend(edit.head.iter().flat_map(|head| self.tests_that_run(head)));
                    if unattributed.insert((symbol, reason.clone())) {
                        changes.unattributed.push(Unattributed {
                            location: location.clone(),
                            symbol: symbol.clone(),
                            reason,
                        });
                    }
                }
                (None, EditedItem::TestCode(symbol)) if edit.head.is_some() => stray.test_code.push(*symbol),
                (None, _) => {}
            }
        }
        stray
    }

    fn edit(&self, edit: &Edit, latest: &Version, stray: &mut UnattributedEdit) -> (Vec<Owner>, Option<Doubt>) {
        let (head, base) = (self.sides.head.catalog(), self.sides.base);
        let mut owners = Vec::new();
        for (version, is_head) in [(&edit.head, true), (&edit.base, false)] {
            let Some(version) = version else { continue };
            for link in version.links.iter().filter(|link| link.outdated.is_none()) {
                owners.extend(self.areas_of(&link.id, is_head).into_iter().map(|area| {
                    let current = head.requirement(&link.id).map_or(&link.id, |declared| &declared.id);
                    (Some(current.clone()), area, version.rule)
                }));
            }
        }
        let outdated = latest.links.iter().filter_map(|link| Some((link.outdated.clone()?, link.id.clone())));
        let outdated: Vec<(String, Id)> = outdated.collect();
        stray.areas.extend(outdated.iter().flat_map(|(_, id)| self.areas_of(id, edit.head.is_some())));
        if let Some((written, declared)) = outdated.into_iter().next() {
            return (owners, Some(Doubt::Outdated { written, declared }));
        }

        let mut candidates = BTreeSet::new();
        for (version, catalog) in [(&edit.head, head), (&edit.base, base)] {
            let Some(version) = version.as_ref().filter(|version| version.links.is_empty()) else { continue };
            match &catalog.areas_of(&version.location.file)[..] {
                [area] if !owners.iter().any(|owner| owner.1 == *area) => {
                    owners.push((None, area.clone(), Rule::Paths))
                }
                areas => candidates.extend(areas.iter().cloned()),
            }
        }
        if owners.is_empty() {
            owners = edit.head.as_ref().map(|head| self.by_coverage(head, &candidates)).unwrap_or_default();
        }
        if !owners.is_empty() {
            return (owners, None);
        }
        stray.areas.extend(candidates.iter().cloned());
        (
            owners,
            Some(if candidates.is_empty() { Doubt::NoId } else { Doubt::SeveralAreas(Vec::from_iter(candidates)) }),
        )
    }

    /// Returns an id's areas. An id from the base uses its area on the head, unless it no longer appears there.
    fn areas_of(&self, id: &Id, is_head: bool) -> Vec<Arc<str>> {
        let on_head =
            |id: &Id| self.sides.head.catalog().meant_by(id).into_iter().map(|meant| meant.area).collect::<Vec<_>>();
        if is_head {
            return on_head(id);
        }
        let meant = self.sides.base.meant_by(id).into_iter();
        meant.flat_map(|old| if self.sides.head.knows(&old.id) { on_head(&old.id) } else { vec![old.area] }).collect()
    }

    /// Attributes an edit to the ids of the tests that ran it. If several areas claim its file, only ids in those areas
    /// count, and they must all be in the same one.
    fn by_coverage(&self, version: &Version, candidates: &BTreeSet<Arc<str>>) -> Vec<Owner> {
        let tests = self.tests_that_run(version);
        let ids: BTreeSet<&Id> = tests.iter().flat_map(|&test| &self.sides.head.tests()[test].ids).collect();
        let owners = ids
            .into_iter()
            .flat_map(|id| self.areas_of(id, true).into_iter().map(|area| (Some(id.clone()), area, Rule::Coverage)));
        let owners: Vec<Owner> =
            owners.filter(|owner| candidates.is_empty() || candidates.contains(&owner.1)).collect();
        let is_decided = candidates.is_empty() || owners.iter().all(|owner| owner.1 == owners[0].1);
        if is_decided { owners } else { Vec::new() }
    }

    /// The tests known to run the edit without using the graph: a changed scenario itself, or the tests that coverage
    /// shows.
    fn tests_that_run(&self, version: &Version) -> Vec<usize> {
        let tests: Vec<TestId> = match &version.subject {
            EditedItem::Scenario(scenario) => vec![scenario.clone()],
            _ => self.evidence.tests_that_ran(&version.location.file, &version.lines).collect(),
        };
        tests.iter().filter_map(|test| self.positions.get(test)).flatten().copied().collect()
    }
}

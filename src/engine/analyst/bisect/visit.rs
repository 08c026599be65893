//! Runs on one commit, in the first way of bringing the test there that fits.

use super::Step;
use super::hunt::Hunt;
use crate::engine::analyst::symptoms::{Carriage, Seen};
use crate::engine::analyst::workshop::Halt;
use crate::engine::runs::Overlay;

#[derive(Clone)]
pub(super) struct Way {
    pub carriage: Carriage,
    overlay: Overlay,
}

impl Hunt<'_> {
    /// Looks at a commit, and again in the same checkout for as long as `goes_on` says so.
    ///
    /// A strange result may come of a test that does not fit the commit. It counts only if no other way gives a better.
    pub(super) fn visit(&mut self, node: usize, mut goes_on: impl FnMut(&mut Self) -> bool) -> Result<(), Halt> {
        let (symptom, commit, ways) = (self.symptom, self.range.id(node), self.ways_to(node)?);
        let workshop = symptom.workshop().unwrap_or(self.workshop);
        let has_choice = ways.len() > 1;
        let mut misfits = Vec::new();
        for way in ways {
            let misfit = workshop.with_rig(commit, way.overlay.clone(), |rig| {
                let mut is_on_trial = has_choice;
                loop {
                    let seen = symptom.look(workshop, rig)?;
                    self.steps.push(Step { commit, seen: seen.clone() });
                    if std::mem::take(&mut is_on_trial) && !self.is_expected(node, &seen) {
                        return Ok(Some(seen));
                    }
                    self.ways.insert(node, way.clone());
                    self.trail.push((node, seen));
                    if !goes_on(self) {
                        return Ok(None);
                    }
                }
            })?;
            let Some(seen) = misfit else { return Ok(()) };
            misfits.push((way, seen));
        }
        let best = misfits.into_iter().min_by_key(|(_, seen)| !matches!(seen, Seen::Present(_)));
        let (way, seen) = best.unzip();
        self.ways.extend(way.map(|way| (node, way)));
        self.trail.push((node, seen.unwrap_or(Seen::Unknown("it lacks the file that holds the test".into()))));
        goes_on(self);
        Ok(())
    }

    fn is_expected(&self, node: usize, seen: &Seen) -> bool {
        match seen {
            Seen::Absent => true,
            _ if node == self.range.good => false,
            _ if node == self.range.bad() => matches!(seen, Seen::Present(_)),
            _ => self.likeness(seen) >= Some(self.floor()),
        }
    }

    /// Every commit runs one version of the test. Only if that fails on the good commit does each run its own,
    /// and never in place of a version that was asked for.
    fn ways_to(&self, node: usize) -> Result<Vec<Way>, Halt> {
        if let Some(known) = self.ways.get(&node) {
            return Ok(vec![known.clone()]);
        }
        let on_good = self.ways.get(&self.range.good).map(|way| way.carriage);
        let is_bads_own = self.carriage(self.range.id(self.range.bad())) == Carriage::Own;
        let last_resort = (node == self.range.good && is_bads_own).then_some(Carriage::Own);
        let carriages: Vec<Carriage> = on_good.into_iter().chain(Carriage::HELD).chain(last_resort).collect();
        let mut ways: Vec<Way> = Vec::new();
        for (carriage, overlay) in
            self.symptom.carry(self.workshop, self.range.id(node), &carriages, &Overlay::default())?
        {
            if ways.iter().all(|way| way.overlay != overlay) {
                ways.push(Way { carriage, overlay });
            }
        }
        ways.truncate(if ways.first().is_some_and(|way| way.carriage == Carriage::Own) { 1 } else { ways.len() });
        Ok(ways)
    }
}

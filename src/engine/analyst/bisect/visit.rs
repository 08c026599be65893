//! Runs the test on one commit, using the first port strategy that works there.

use std::cell::Cell;

use super::Step;
use super::bisector::Bisector;
use crate::engine::analyst::investigator::InvestigationError;
use crate::engine::analyst::symptoms::{Observation, PortStrategy};
use crate::engine::runs::Overlay;
use crate::engine::wording::NoResult;

#[derive(Clone)]
pub(super) struct PortedTest {
    pub strategy: PortStrategy,
    overlay: Overlay,
}

impl Bisector<'_> {
    /// Checks a commit for the symptom, and repeats the check in the same checkout while `should_continue` returns
    /// true.
    ///
    /// An unexpected result may mean that the ported test is incompatible with the commit, so the next port strategy is
    /// tried. The unexpected result is recorded only if no strategy gives an expected one.
    pub(super) fn visit(
        &mut self,
        node: usize,
        mut should_continue: impl FnMut(&mut Self) -> bool,
    ) -> Result<(), InvestigationError> {
        let symptom = self.symptom;
        let commit = self.range.id(node);
        let ports = self.ports_to(node)?;
        let investigator = symptom.investigator().unwrap_or(self.investigator);
        let has_choice = ports.len() > 1 || self.investigator.pinned.borrow().is_some();
        let mut misfits = Vec::new();
        for port in ports {
            if !self.can_show_failure(node, port.strategy)? {
                continue;
            }
            let misfit = investigator.with_checkout(commit, port.overlay.clone(), |patched| {
                let mut is_unproven_port = has_choice;
                loop {
                    let observation = symptom.observe(investigator, patched)?;
                    self.steps.push(Step { commit, observation: observation.clone() });
                    if std::mem::take(&mut is_unproven_port) && !self.is_expected(node, &observation) {
                        return Ok(Some(observation));
                    }
                    self.has_pinned |= patched.has_other_dependencies();
                    self.ports.insert(node, port.clone());
                    self.trail.push((node, observation));
                    if !should_continue(self) {
                        return Ok(None);
                    }
                }
            })?;
            let Some(observation) = misfit else { return Ok(()) };
            misfits.push((port, observation));
        }
        // The pinned dependencies may be what does not fit this commit.
        if !misfits.is_empty() && self.unpin_dependencies() {
            return self.visit(node, should_continue);
        }
        // Prefer a port in which the test ran and failed. Otherwise take the last pinned strategy: it copies the least
        // code, so its error is the most likely to be about the test itself.
        let failing = misfits.iter().position(|(_, observation)| matches!(observation, Observation::Present(_)));
        let last_pinned = misfits.iter().rposition(|(port, _)| port.strategy != PortStrategy::Own);
        let best = misfits.into_iter().nth(failing.or(last_pinned).unwrap_or(0));
        let (port, observation) = best.unzip();
        self.ports.extend(port.map(|port| (node, port)));
        self.trail.push((node, observation.unwrap_or(Observation::Unknown(NoResult::NoTestFile.to_string()))));
        should_continue(self);
        Ok(())
    }

    /// Whether the bad commit also fails with this port strategy. If a strategy does not copy the helper that contains
    /// the failing case, the test would pass on every commit.
    fn can_show_failure(&mut self, node: usize, strategy: PortStrategy) -> Result<bool, InvestigationError> {
        let bad = self.range.bad();
        let Some(on_bad) = self.ports.get(&bad).filter(|_| node != bad && strategy != PortStrategy::Own) else {
            return Ok(true);
        };
        if let Some(&(_, known)) = self.checked_strategies.iter().find(|(other, _)| *other == strategy) {
            return Ok(known);
        }
        let commit = self.range.id(bad);
        let mut can_show = true;
        if let Some((_, overlay)) =
            self.symptom.port_to(self.investigator, commit, &[strategy], &Overlay::default())?.pop()
            && overlay != on_bad.overlay
            && self.failure_rate() == 1.0
        {
            let observation = self.investigator.observe(self.symptom, commit, overlay, 1, &Cell::new(0))?;
            can_show = observation != Observation::Absent;
            self.steps.push(Step { commit, observation });
        }
        self.checked_strategies.push((strategy, can_show));
        Ok(can_show)
    }

    fn is_expected(&self, node: usize, observation: &Observation) -> bool {
        match observation {
            Observation::Absent => true,
            _ if node == self.range.good => false,
            _ if node == self.range.bad() => matches!(observation, Observation::Present(_)),
            _ => self.similarity(observation) >= Some(self.min_similarity()),
        }
    }

    /// The ways to port the test to a commit, best first.
    ///
    /// All commits run the same version of the test. If that version fails on the good commit, each commit runs its own
    /// version instead, unless the user chose the version.
    fn ports_to(&self, node: usize) -> Result<Vec<PortedTest>, InvestigationError> {
        if let Some(known) = self.ports.get(&node) {
            return Ok(vec![known.clone()]);
        }
        let on_good = self.ports.get(&self.range.good).map(|port| port.strategy);
        let bad_runs_own_version = self.strategy(self.range.id(self.range.bad())) == PortStrategy::Own;
        let last_resort = (node == self.range.good && bad_runs_own_version).then_some(PortStrategy::Own);
        let strategies: Vec<PortStrategy> =
            on_good.into_iter().chain(PortStrategy::PINNED).chain(last_resort).collect();
        let mut ports: Vec<PortedTest> = Vec::new();
        for (strategy, overlay) in
            self.symptom.port_to(self.investigator, self.range.id(node), &strategies, &Overlay::default())?
        {
            if ports.iter().all(|port| port.overlay != overlay) {
                ports.push(PortedTest { strategy, overlay });
            }
        }
        if ports.first().is_some_and(|port| port.strategy == PortStrategy::Own) {
            ports.truncate(1);
        }
        Ok(ports)
    }
}

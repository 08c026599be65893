//! Leaves out the workflow's steps before the tests once they are shown to make no difference to a failure.
//!
//! Many workflows lint or install tools there, which can take far longer than the one test that is bisected.

use std::cell::{Cell, RefCell};

use super::Observation;
use crate::engine::analyst::investigator::InvestigationError;
use crate::engine::runs::PatchedCheckout;

#[derive(Default)]
pub(in crate::engine::analyst) struct OptionalSteps {
    are_needed: Cell<bool>,
    is_provisional: Cell<bool>,
    /// A provisional result has been given without the steps.
    were_left_out: Cell<bool>,
    /// What was observed both without the steps and after them. The first is the failure itself.
    unaffected: RefCell<Vec<Observation>>,
}

impl OptionalSteps {
    pub fn are_needed(&self) -> bool {
        self.are_needed.get()
    }

    /// Does the work without any step, if the test fails without them too. Also returns whether any was left out.
    pub fn provisionally<T>(&self, work: impl FnOnce() -> T) -> (T, bool) {
        self.is_provisional.set(true);
        let result = work();
        self.is_provisional.set(false);
        (result, self.were_left_out.take())
    }

    /// Observes without the steps first. Any result that is new, apart from a pass, is observed again after them.
    pub fn observe(
        &self,
        patched: &PatchedCheckout,
        observe: impl Fn() -> Result<Observation, InvestigationError>,
    ) -> Result<Observation, InvestigationError> {
        let checkout = &patched.checkout;
        if self.are_needed.get() || !checkout.can_postpone_steps(&patched.units) {
            return observe();
        }
        checkout.postpone_steps(true);
        let without = observe();
        checkout.postpone_steps(false);
        let (without, is_first) = (without?, self.unaffected.borrow().is_empty());
        if self.is_provisional.get() && (self.were_left_out.get() || matches!(without, Observation::Present(_))) {
            self.were_left_out.set(true);
            return Ok(without);
        }
        if !is_first && (without == Observation::Absent || self.unaffected.borrow().contains(&without)) {
            return Ok(without);
        }
        let with = observe()?;
        if with == without && (!is_first || matches!(with, Observation::Present(_))) {
            self.unaffected.borrow_mut().push(without);
        } else {
            self.are_needed.set(true);
        }
        Ok(with)
    }
}

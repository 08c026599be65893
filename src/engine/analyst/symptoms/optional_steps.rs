//! Skips the workflow steps that precede the tests, once they are shown not to affect the failure.
//!
//! Many workflows lint or install tools in those steps, which can take far longer than the one test being bisected.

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
    /// The results that were the same with and without the steps. The first entry is the failure being bisected.
    unaffected: RefCell<Vec<Observation>>,
}

impl OptionalSteps {
    pub fn are_needed(&self) -> bool {
        self.are_needed.get()
    }

    /// Runs `work` with the steps skipped, provided that the test also fails without them. Returns its result, and
    /// whether any steps were skipped.
    pub fn provisionally<T>(&self, work: impl FnOnce() -> T) -> (T, bool) {
        self.is_provisional.set(true);
        let result = work();
        self.is_provisional.set(false);
        (result, self.were_left_out.take())
    }

    /// Runs the check without the steps first. The first result, and any later one that is neither a pass nor already
    /// known, is checked again with the steps.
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

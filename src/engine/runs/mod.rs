//! Runs tools at any commit, matches their results to the parsed tests, and compares two runs.
//!
//! A [`RunContext`] holds what all runs share. A [`Checkout`] is one commit, which is checked out and installed only
//! when a result is missing from the cache. A [`Unit`] is a package and its tools.

mod background;
mod cases;
mod checker_cache;
mod checkout;
mod crossed;
mod interruption;
pub(crate) mod join;
mod listing;
mod lookup;
pub mod mapping;
mod obstacle;
mod pairing;
mod patched_checkout;
mod planning;
mod preparation;
mod provisioning;
mod recipe_choice;
mod recovery;
pub(crate) mod renames;
mod reruns;
mod run_context;
mod schedule;
mod significance;
mod stability;
mod suite_run;
mod temporary_files;
mod unit;
mod workflow_checks;
mod workflow_test;

pub use checkout::Checkout;
pub use crossed::{CrossedResult, CrossedRun};
pub use interruption::{Cause, Interruption, Watched, confirmation_limit, suspicion_limit};
pub use listing::{ListedPackage, PlanListing};
pub use lookup::{by_definition, fails_to_load};
pub use obstacle::{Attempt, Obstacle, ObstacleKind, RunError};
pub use pairing::{Pair, Side, pair, pair_where};
pub use patched_checkout::{FileEdit, Overlay, OverlayError, PatchedCheckout};
pub use provisioning::UsedEnvironment;
pub use recovery::{ExpectedTest, Reference, run_past_interruptions};
pub use reruns::{MAX_CHOSEN, Rerun, Rerunner, Scope};
pub use run_context::{RunContext, Setup};
pub use schedule::{Budget, OutOfTime, Preemption, Schedule};
pub use stability::{Candidate, Comparison, FailureRates, Rate, RerunPlan, Stability, compare, stability};
pub use suite_run::{Instance, StoppedTest, SuiteRun};
pub use unit::Unit;

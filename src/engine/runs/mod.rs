//! Runs tools at any commit, joins their results to the parsed tests, and compares two runs.
//!
//! A [`Lab`] holds what all runs share. A [`Checkout`] is one commit in it, checked out and installed only once a
//! result is missing from the cache. A [`Unit`] is a package and its tools.

mod cases;
mod checkout;
pub mod history;
mod join;
mod lab;
pub mod mapping;
mod obstacle;
mod pairing;
mod renames;
mod steadiness;
mod suite_run;
mod unit;

pub use checkout::Checkout;
pub use lab::{Lab, Setup};
pub use obstacle::{Attempt, Obstacle, ObstacleKind, RunError};
pub use pairing::{Pair, Side, pair, pair_where};
pub use steadiness::{Steadiness, holds_afresh, steadiness};
pub use suite_run::{Instance, SuiteRun};
pub use unit::Unit;

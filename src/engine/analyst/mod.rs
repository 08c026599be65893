//! Explains a regression: the commit, the hunks, a verified fix, the blast radius, and what would have caught it.
//!
//! A [`symptoms::Symptom`] is anything that a commit can be checked for. The [`Investigator`] makes the scratch
//! checkouts for that. `search`, `minimise` and [`benchmarks::statistics`] only decide what to run and what the results
//! prove.

pub mod benchmarks;
mod bisect;
mod blast;
mod finder;
mod fix;
mod hints;
mod investigator;
mod minimise;
mod narrow;
mod prevention;
mod proof;
pub mod register;
mod regression;
pub mod risk;
mod search;
pub mod symptoms;

pub use bisect::{BisectOutcome, Bisection, Step};
pub use blast::{BlastRadius, Scope};
pub use finder::{RegressionFinder, TestFailure};
pub use fix::{Cause, Fix, Proof, Replacement};
pub use investigator::{InvestigationError, Investigator};
pub use narrow::GuiltyHunk;
pub use prevention::Prevention;
pub use regression::{Analysis, HeadContext, Kind, PassRate, Regression, RegressionSubject, Severity};

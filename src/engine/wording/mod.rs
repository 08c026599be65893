//! The user-facing messages that are stored in analysis results, in one file for each subject.
//!
//! An analysis states a typed cause with its values, such as [`GuardGap::ManyFiles`], and `.into()` makes it a
//! [`Gap`](crate::engine::model::Gap). That happens here and not in `report`, because these sentences are cached and
//! stored as text. To add a gap, add a variant and its sentence.

mod analyst;
mod bisection;
mod ci;
mod contracts;
mod coverage;
mod curator;
mod edits;
mod environment;
mod evidence;
mod guard;
mod history;
mod mutants;
mod package;
mod phrases;
mod prevention;
mod requirements;
mod routes;
mod selection;
mod settings;
mod source;
mod symptoms;

pub use analyst::{AnalystGap, BenchmarkGap};
pub use bisection::{BisectRefusal, NotBisected};
pub use ci::CiGap;
pub use contracts::ContractMessage;
pub use coverage::CoverageGap;
pub use curator::CuratorGap;
pub use edits::UnsafeEdit;
pub use environment::{EnvironmentGap, WorkflowProblem};
pub use evidence::{EvidenceGap, NotMeasured};
pub use guard::GuardGap;
pub use history::HistoryGap;
pub use mutants::MutantGap;
pub use package::{Affected, CheckerStop, MissingBaseline, PackageGap};
pub use prevention::{Safeguard, SuggestedTest};
pub use requirements::RequirementGap;
pub use routes::RouteGap;
pub use selection::{SelectionReason, WideningReason};
pub use settings::SettingsGap;
pub use source::SourceGap;
pub use symptoms::{NoResult, RegressionTitle, SymptomMessage};

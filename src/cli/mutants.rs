use std::time::Duration;

use super::execution::ExecutionArgs;
use super::options::{ChangeArgs, Format};
use super::{Outcome, Status, output};
use crate::engine::runs::Preemption;
use crate::report::json::Versioned;
use crate::{report, workflow};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: ChangeArgs,
    /// The time for all runs of tests [default: three runs of the suite, and at least 60]
    #[arg(long, value_name = "SECONDS")]
    budget: Option<u32>,
    /// How to print the report
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    execution: ExecutionArgs,
}

pub fn run(args: Args) -> Outcome {
    let comparison = args.change.comparison()?;
    let executor = args.execution.executor(&args.change.repo, &comparison.context, comparison.change.base)?;
    let budget = args.budget.map(|seconds| Duration::from_secs(seconds.into()));
    let mutants = workflow::mutants::run(&comparison, &executor, budget, Preemption::default())?;
    output::print_as(
        args.format,
        || Versioned::new(report::mutants::json(&mutants), &mutants.gaps),
        || report::mutants::document(&mutants),
    )?;
    Ok(Status::Fine)
}

use std::path::PathBuf;

use super::bisect::EffortArgs;
use super::execution::ExecutionArgs;
use super::options::{ChangeArgs, Format};
use super::{Outcome, Status, output};
use crate::report::json::Versioned;
use crate::workflow::analyst::{Register, Trigger};
use crate::{report, workflow};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: ChangeArgs,
    /// Write a REG-NNN.yaml file for each regression into this folder, and update the files of fixed ones
    #[arg(long, value_name = "DIR")]
    register: Option<PathBuf>,
    #[command(flatten)]
    effort: EffortArgs,
    /// How to print the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    execution: ExecutionArgs,
}

pub fn run(args: Args) -> Outcome {
    let comparison = args.change.comparison()?;
    let context = &comparison.context;
    let executor = args.execution.executor(&args.change.repo, context, comparison.change.base)?;
    let mut register = Register::load(context, &comparison.head, &comparison.settings)?;
    args.register.iter().try_for_each(|folder| register.read_folder(folder))?;
    let is_default_branch = context.repository.default_base().is_ok_and(|(_, tip)| tip == comparison.head.commit());
    let trigger = if is_default_branch { Trigger::DefaultBranch } else { Trigger::Range };
    let analysis = workflow::analyst::analyze(&comparison, &executor, register, trigger, args.effort.effort())?;
    output::print_as(
        args.format,
        || Versioned::new(report::analyst::json::analysis(&analysis), &analysis.gaps),
        || report::analyst::analysis(&analysis),
    )?;
    args.register.iter().try_for_each(|folder| Register::write_folder(folder, &analysis.entries))?;
    Ok(match analysis.regressions[..] {
        [] if analysis.is_incomplete => Status::Inconclusive,
        [] => Status::Fine,
        _ => Status::Failing,
    })
}

use super::execution::ExecutionArgs;
use super::options::{ChangeArgs, Format};
use super::{Outcome, Status, output};
use crate::report::review::Reports;
use crate::workflow;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: ChangeArgs,
    /// How to print the reports
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    execution: ExecutionArgs,
}

pub fn run(args: Args) -> Outcome {
    let comparison = args.change.comparison()?;
    let executor = args.execution.executor(&args.change.repo, &comparison.context, comparison.change.base)?;
    let review = workflow::review::run(&comparison, &executor, super::guard::printing_first_failure())?;
    let reports = Reports { scan: review.scan.as_ref(), scope: review.scope.as_ref(), guard: review.guard.as_ref() };
    match args.format {
        Format::Text => output::print(&reports.text()),
        Format::Json => output::print_json(&reports.json()),
        Format::Markdown => output::print(&reports.markdown()),
    }?;
    Ok(reports.guard.map_or(Status::Fine, super::guard::status))
}

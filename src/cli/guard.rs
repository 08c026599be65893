use super::execution::ExecutionArgs;
use super::options::ChangeArgs;
use super::{Outcome, Status, output};
use crate::engine::guard::{GuardReport, Mode, Verdict};
use crate::report::json::Versioned;
use crate::workflow::guard::Request;
use crate::{report, workflow};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: ChangeArgs,
    /// How to print the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Stop at the first failure that is reproduced, without running the other tests
    #[arg(long)]
    fail_fast: bool,
    #[command(flatten)]
    execution: ExecutionArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
    Sarif,
}

pub fn run(args: Args) -> Outcome {
    let comparison = args.change.comparison()?;
    let executor = args.execution.executor(&args.change.repo, &comparison.context, comparison.change.base)?;
    let request = match args.fail_fast {
        true => Request { mode: Mode { stops_at_first_failure: true, ..Mode::default() }, ..Request::default() },
        false => printing_first_failure(),
    };
    let guard = workflow::guard::run(&comparison, &executor, request)?;
    match args.format {
        Format::Text => output::print(&report::guard::text(&guard)),
        Format::Json => output::print_json(&Versioned::new(report::guard::json(&guard), &guard.gaps)),
        Format::Markdown => output::print(&report::guard::document(&guard).markdown()),
        Format::Sarif => output::print_json(&report::guard::sarif(&guard)),
    }?;
    Ok(status(&guard))
}

pub(super) fn printing_first_failure() -> Request<'static> {
    let print = &|first: &GuardReport| output::print_early(&report::guard::first_failure(first));
    Request { on_first_failure: Some(print), ..Request::default() }
}

pub(super) fn status(guard: &GuardReport) -> Status {
    match guard.verdict() {
        Verdict::Pass | Verdict::Skipped => Status::Fine,
        Verdict::Fail => Status::Failing,
        Verdict::Inconclusive => Status::Inconclusive,
    }
}

use super::options::{ChangeArgs, Format};
use super::{Outcome, Status, output};
use crate::report::json::Versioned;
use crate::{report, workflow};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: ChangeArgs,
    /// How to print the report
    #[arg(long, default_value = "text")]
    format: Format,
}

pub fn run(args: Args) -> Outcome {
    let comparison = args.change.comparison()?;
    let scan = workflow::scan::run(&comparison)?;
    output::print_as(
        args.format,
        || Versioned::new(report::scan::json(&scan), &scan.gaps),
        || report::scan::document(&scan),
    )?;
    // The process is about to exit, and freeing a large index takes a tenth of a warm scan's time.
    std::mem::forget((comparison, scan));
    Ok(Status::Fine)
}

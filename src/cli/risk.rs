use super::options::{CommitArgs, Format};
use super::{Outcome, Status, output};
use crate::report::json::Versioned;
use crate::{report, workflow};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    commit: CommitArgs,
    /// How to print the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

pub fn run(args: Args) -> Outcome {
    let context = args.commit.repo.context()?;
    let risks = workflow::analyst::risk(
        &context,
        context.repository.resolve(&args.commit.head)?,
        &args.commit.repo.settings(),
    )?;
    output::print_as(
        args.format,
        || Versioned::new(report::analyst::json::risk(&risks), &risks.gaps),
        || report::analyst::risk(&risks),
    )?;
    Ok(Status::Fine)
}

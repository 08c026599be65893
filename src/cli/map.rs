use super::execution::ExecutionArgs;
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
    #[command(flatten)]
    execution: ExecutionArgs,
}

pub fn run(args: Args) -> Outcome {
    let CommitArgs { repo, head } = &args.commit;
    let context = repo.context()?;
    let commit = context.repository.resolve(head)?;
    let executor = args.execution.executor(repo, &context, commit)?;
    let mapping = workflow::map::build(&context, commit, None, &repo.settings(), &executor, &Default::default())?;
    output::print_as(
        args.format,
        || Versioned::new(report::map::json(&mapping), &mapping.gaps),
        || report::map::document(&mapping),
    )?;
    Ok(if mapping.map.tests.is_empty() { Status::Inconclusive } else { Status::Fine })
}

use super::options::{ChangeArgs, Format};
use super::{Outcome, Status, output};
use crate::engine::scope::Verdict;
use crate::report::json::Versioned;
use crate::workflow::scope::Inputs;
use crate::{report, workflow};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: ChangeArgs,
    /// The text of the pull request or release. Requirement ids in it add their areas, as ids in commit messages do
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    description: String,
    /// How to print the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

pub fn run(args: Args) -> Outcome {
    let inputs = Inputs { description: &args.description, ..Inputs::default() };
    let comparison = args.change.comparison()?;
    let scope = workflow::scope::run(&comparison, &inputs)?;
    output::print_as(
        args.format,
        || Versioned::new(report::scope::json(&scope), &scope.gaps),
        || report::scope::document(&scope),
    )?;
    // The process is about to end, and frees the index faster than its destructor would.
    std::mem::forget(comparison);
    Ok(if scope.verdict == Verdict::Blocked { Status::Failing } else { Status::Fine })
}

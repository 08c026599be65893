//! `sprag plan`: what the guard would do at one commit.

use super::options::{CommitArgs, Format};
use super::{Outcome, Status, output};
use crate::report::json::Versioned;
use crate::sandbox::{Job, Mode, Sandbox, Settings};
use crate::{report, workflow};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    commit: CommitArgs,
    /// How to print the plan
    #[arg(long, default_value = "text")]
    format: Format,
}

pub fn run(args: Args) -> Outcome {
    let CommitArgs { repo, head } = &args.commit;
    let context = repo.context()?;
    let sandbox = Sandbox::new(Settings { mode: Mode::None, ..Settings::default() })?;
    let executor = sandbox.executor(Job { state_dir: context.state_dir.clone(), uses_cache: false, ..Job::default() });
    let listing = workflow::plan::list(&context, context.repository.resolve(head)?, &repo.settings(), &executor)?;
    let json = || Versioned::new(report::plan::json(&listing), &listing.gaps);
    output::print_as(args.format, json, || report::plan::document(&listing))?;
    Ok(Status::Fine)
}

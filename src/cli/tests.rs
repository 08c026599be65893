use super::options::{CommitArgs, Format};
use super::{Outcome, Status, output};
use crate::report::inventory;
use crate::report::json::Versioned;
use crate::workflow;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    commit: CommitArgs,
    /// How to print the list
    #[arg(long, default_value = "text")]
    format: Format,
}

pub fn run(Args { commit, format }: Args) -> Outcome {
    let index = workflow::inventory::index(&commit.repo.context()?, &commit.head, &commit.repo.settings())?;
    let gaps = inventory::test_gaps(&index);
    output::print_as(
        format,
        || Versioned::new(inventory::tests_json(&index), &gaps),
        || inventory::tests_document(&index),
    )?;
    Ok(Status::Fine)
}

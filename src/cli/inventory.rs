//! `sprag endpoints` and `sprag tests`, which list the contents of one commit.

use super::options::{CommitArgs, Format};
use super::{Outcome, Status, output};
use crate::engine::index::Index;
use crate::report::inventory;
use crate::report::json::Versioned;
use crate::workflow::{self, WorkflowError};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    commit: CommitArgs,
    /// How to print the list
    #[arg(long, default_value = "text")]
    format: Format,
}

impl Args {
    fn index(&self) -> Result<Index, WorkflowError> {
        let CommitArgs { repo, head } = &self.commit;
        workflow::inventory::index(&repo.context()?, head, &repo.settings())
    }
}

pub fn endpoints(args: Args) -> Outcome {
    let index = args.index()?;
    let gaps = inventory::endpoint_gaps(&index);
    let json = || Versioned::new(inventory::endpoints_json(&index), &gaps);
    output::print_as(args.format, json, || inventory::endpoints_document(&index))?;
    Ok(Status::Fine)
}

pub fn tests(args: Args) -> Outcome {
    let index = args.index()?;
    let gaps = inventory::test_gaps(&index);
    let json = || Versioned::new(inventory::tests_json(&index), &gaps);
    output::print_as(args.format, json, || inventory::tests_document(&index))?;
    Ok(Status::Fine)
}

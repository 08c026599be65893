use super::options::CommitArgs;
use super::{Outcome, Status, output};
use crate::report::curator::findings;
use crate::report::json::Versioned;
use crate::workflow;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List duplicates, tautologies, trivial tests, orphans, dead signal and folds, without running anything
    Scan(ScanArgs),
}

#[derive(clap::Args)]
struct ScanArgs {
    #[command(flatten)]
    commit: CommitArgs,
    /// The form of the list
    #[arg(long, value_enum, default_value = "text")]
    format: ScanFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ScanFormat {
    Text,
    Json,
    Markdown,
    Sarif,
}

pub fn run(args: Args) -> Outcome {
    match args.command {
        Command::Scan(args) => scan(args),
    }
}

fn scan(ScanArgs { commit, format }: ScanArgs) -> Outcome {
    let context = commit.repo.context()?;
    let found = workflow::curator::scan(&context, context.repository.resolve(&commit.head)?, &commit.repo.settings())?;
    match format {
        ScanFormat::Text => output::print(&findings::document(&found).terminal()),
        ScanFormat::Json => output::print_json(&Versioned::new(findings::json(&found), &found.gaps)),
        ScanFormat::Markdown => output::print(&findings::document(&found).markdown()),
        ScanFormat::Sarif => output::print_json(&findings::sarif(&found)),
    }?;
    Ok(Status::Fine)
}

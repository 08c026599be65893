use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::execution::ExecutionArgs;
use super::options::{CommitArgs, Format};
use super::{Outcome, Status, output};
use crate::engine::curator::{Class, Curation, Pass};
use crate::report::curator::{findings, json, ledger, proposal};
use crate::report::json::Versioned;
use crate::workflow::curator::Request;
use crate::workflow::{self, WorkflowError};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List duplicate, tautological, trivial, orphaned, never-failing and mergeable tests, without running anything
    Scan(ScanArgs),
    /// Prove which of the listed tests can be removed, and write a patch for each category
    Sprint(PassArgs),
    /// Review every test, and write patches that remove the redundant ones; needs 90 days of history
    Quarterly(PassArgs),
}

#[derive(clap::Args)]
struct ScanArgs {
    #[command(flatten)]
    commit: CommitArgs,
    /// How to print the list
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

#[derive(clap::Args)]
struct PassArgs {
    /// The folder for the patches and the ledger, which records each decision
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The time limit for the whole pass [default: the time of 300 suite runs, between 4 minutes and 3 hours]
    #[arg(long, value_name = "SECONDS")]
    budget: Option<u32>,
    /// How to print the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    commit: CommitArgs,
    #[command(flatten)]
    execution: ExecutionArgs,
}

pub fn run(args: Args) -> Outcome {
    match args.command {
        Command::Scan(args) => scan(args),
        Command::Sprint(args) => pass(Pass::Sprint, args),
        Command::Quarterly(args) => pass(Pass::Quarterly, args),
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

fn pass(pass: Pass, args: PassArgs) -> Outcome {
    let (repo, context) = (&args.commit.repo, args.commit.repo.context()?);
    let commit = context.repository.resolve(&args.commit.head)?;
    let request = Request {
        pass,
        commit,
        settings: &repo.settings(),
        executor: &args.execution.executor(repo, &context, commit)?,
        budget: args.budget.map(|seconds| Duration::from_secs(seconds.into())),
        spent: Duration::ZERO,
        preemption: Default::default(),
    };
    let unwritable = |cause| WorkflowError::Io { action: format!("write to {}", args.out.display()), cause };
    // Create the staging folder first, so that an error shows before hours of work. The files are moved out of it only
    // once all are written.
    let staging = fs::create_dir_all(&args.out).and_then(|()| tempfile::tempdir_in(&args.out)).map_err(unwritable)?;
    let curation = workflow::curator::pass(&context, &request)?;
    write_files(&curation, staging.path(), &args.out).map_err(unwritable)?;
    output::print_as(
        args.format,
        || Versioned::new(json::body(&curation), &curation.gaps),
        || ledger::document(&curation, &args.out.display().to_string()),
    )?;
    Ok(if curation.unproven.is_empty() { Status::Fine } else { Status::Inconclusive })
}

fn write_files(curation: &Curation, staging: &Path, out: &Path) -> std::io::Result<()> {
    fs::write(staging.join("ledger.md"), ledger::document(curation, &out.display().to_string()).markdown())?;
    for set in &curation.change_sets {
        fs::write(staging.join(json::patch_file(&set.name)), &set.patch)?;
        fs::write(staging.join(format!("{}.md", set.name)), proposal::body(curation, set).markdown())?;
    }
    // Remove patches from earlier passes, or the new ledger would appear to prove them.
    for entry in fs::read_dir(out)? {
        let path = entry?.path();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let is_of = |class: &Class| {
            stem.strip_prefix(class.name()).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
        };
        if path.extension().is_some_and(|ending| ending == "patch")
            && path.with_extension("md").is_file()
            && Class::ALL.iter().any(is_of)
        {
            fs::remove_file(path.with_extension("md"))?;
            fs::remove_file(path)?;
        }
    }
    fs::read_dir(staging)?
        .try_for_each(|entry| entry.and_then(|entry| fs::rename(entry.path(), out.join(entry.file_name()))))
}

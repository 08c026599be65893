use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};

use super::options::{CommitArgs, Format, RepoArgs};
use super::{Outcome, Status, output};
use crate::report::dashboard;
use crate::report::history::{html, import, show};
use crate::report::json::Versioned;
use crate::workflow::history::{ImportTarget, Limits, View};
use crate::workflow::{self, WorkflowError};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Store the JUnit reports of one run
    Import(ImportArgs),
    /// Show each test's runs, failures, caught regressions and flakes
    Show(ShowArgs),
}

#[derive(clap::Args)]
struct ImportArgs {
    /// JUnit XML files, folders of them, or zips
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The commit that was tested
    #[arg(long, value_name = "REF", default_value = "HEAD")]
    commit: String,
    /// The branch that was tested [default: the branch that contains the commit]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// When it was tested, such as 2026-03-01T14:30:00Z [default: when it was committed]
    #[arg(long, value_name = "RFC3339", value_parser = time)]
    at: Option<Timestamp>,
    /// The CI job's name, if several jobs run the same tests
    #[arg(long, value_name = "NAME", default_value = "", hide_default_value = true)]
    job: String,
    /// The results come from a fork, so use them for this commit only
    #[arg(long)]
    fork: bool,
    /// How to print what was stored
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    repo: RepoArgs,
    /// The largest report to read
    #[arg(long, value_name = "MB", env = "SPRAG_MAX_REPORT_MB", help_heading = "Limits")]
    #[arg(default_value_t = Limits::default().report_mb)]
    max_report_mb: u64,
    /// The size limit for one unpacked zip
    #[arg(long, value_name = "MB", env = "SPRAG_MAX_ARCHIVE_MB", help_heading = "Limits")]
    #[arg(default_value_t = Limits::default().archive_mb)]
    max_archive_mb: u64,
    /// The maximum number of entries in one zip
    #[arg(long, value_name = "COUNT", env = "SPRAG_MAX_ARCHIVE_ENTRIES", help_heading = "Limits")]
    #[arg(default_value_t = Limits::default().archive_entries)]
    max_archive_entries: u64,
}

#[derive(clap::Args)]
struct ShowArgs {
    /// A test's id or name, or a class, file or folder of tests [default: all]
    test: Option<String>,
    /// How to print the records
    #[arg(long, value_enum, default_value = "text")]
    format: ShowFormat,
    #[command(flatten)]
    commit: CommitArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum ShowFormat {
    Text,
    Json,
    Markdown,
    Html,
}

pub fn run(args: Args) -> Outcome {
    match args.command {
        Command::Import(args) => run_import(args),
        Command::Show(args) => run_show(args),
    }
}

fn run_import(args: ImportArgs) -> Outcome {
    let context = args.repo.context()?;
    let commit = context.repository.resolve(&args.commit)?;
    let target = ImportTarget { commit, branch: args.branch, at: args.at, job: args.job, is_fork: args.fork };
    let limits = Limits {
        report_mb: args.max_report_mb,
        archive_mb: args.max_archive_mb,
        archive_entries: args.max_archive_entries,
    };
    let imported = workflow::history::import(&context, &args.paths, target, limits)?;
    let json = || Versioned::new(import::json(&imported), &imported.gaps);
    output::print_as(args.format, json, || import::document(&imported))?;
    let mut status = Status::Fine;
    for (path, cause) in imported.files.iter().filter_map(|file| Some((&file.path, file.tally.as_ref().err()?))) {
        output::print_error(&WorkflowError::Refused(format!("{path} was not imported: {cause}")));
        status = Status::Refused;
    }
    Ok(status)
}

fn run_show(ShowArgs { test, format, commit }: ShowArgs) -> Outcome {
    let context = commit.repo.context()?;
    if format == ShowFormat::Html && test.is_none() {
        let tip = context.repository.resolve(&commit.head)?;
        let health = workflow::health::load(&context, tip, None, &commit.repo.settings())?;
        let shown = dashboard::Health {
            overview: &health.overview,
            quarantine: &health.quarantine,
            regressions: &health.open_regressions,
            risk: &health.risk,
            proposals: &health.proposals,
        };
        output::print(&html::page(&health.overview, Some(&shown)))?;
        return Ok(Status::Fine);
    }
    let index = workflow::inventory::index(&context, &commit.head, &commit.repo.settings())?;
    let view = View { wanted: test.as_deref(), branch: None, has_trends: format == ShowFormat::Html };
    let overview = workflow::history::show(&context, &index, view)?;
    match format {
        ShowFormat::Text => output::print(&show::document(&overview).terminal()),
        ShowFormat::Json => output::print_json(&Versioned::new(show::json(&overview), &overview.gaps)),
        ShowFormat::Markdown => output::print(&show::document(&overview).markdown()),
        ShowFormat::Html => output::print(&html::page(&overview, None)),
    }?;
    Ok(Status::Fine)
}

/// Rejects implausible times. A wrong year would lengthen the history permanently, and the curator relies on its
/// length.
fn time(text: &str) -> Result<Timestamp, String> {
    match text.parse::<Timestamp>() {
        Ok(time) if time.duration_since(Timestamp::now()) > SignedDuration::from_hours(24) => {
            Err("it is in the future".into())
        }
        Ok(time) if time.as_second() < 366 * 24 * 3600 => {
            Err("it is too far in the past; leave it out if the time is unknown".into())
        }
        Ok(time) => Ok(time),
        Err(_) => Err("give a date, a time and an offset, such as 2026-03-01T14:30:00Z".into()),
    }
}

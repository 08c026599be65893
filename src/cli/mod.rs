//! The command line. Each command parses its arguments, calls a workflow and prints.

mod action;
mod analyze;
mod bisect;
mod completions;
mod curate;
mod doctor;
mod execution;
mod git_fetcher;
mod guard;
mod history;
mod inventory;
mod map;
mod mutants;
mod options;
mod output;
mod plan;
mod progress;
mod review;
mod risk;
mod scan;
mod scope;
mod serve;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::app::Role;

/// Keeps a repository from slipping backwards.
#[derive(Parser)]
#[command(name = "sprag", version, after_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXIT_STATUS: &str = "Exit status: 0 nothing wrong, 1 a failing verdict, 2 wrong usage or input, 3 inconclusive.";

#[derive(Subcommand)]
enum Command {
    /// Run the GitHub App
    Serve(serve::Args),
    /// Run the App's jobs for servers that use the same database
    Worker(serve::Args),
    /// Check the App's credentials, permissions, database, sandbox and toolchains
    Doctor(doctor::Args),
    /// Review the change that started a job of GitHub Actions, with no server
    Action(action::Args),
    /// Scan, scope and guard: what the App does on a pull request
    Review(review::Args),
    /// What can this change break: which endpoints, which tests, how urgently?
    Scan(scan::Args),
    /// Did this change break anything that worked on the base?
    Guard(guard::Args),
    /// Which small mistakes in the changed lines would no test notice?
    Mutants(mutants::Args),
    /// Show how the guard would install and run the tests, without running anything
    Plan(plan::Args),
    /// Which requirements does this change touch, and which tests must pass?
    Scope(scope::Args),
    /// Run the whole suite, and store which code each test covers
    Map(map::Args),
    /// Import test reports, and show what they say about each test
    History(history::Args),
    /// Find the commit and the lines that broke a test
    Bisect(bisect::Args),
    /// Explain every regression between two commits
    Analyze(analyze::Args),
    /// List the modules most likely to regress
    Risk(risk::Args),
    /// Find tests to rewrite, merge or remove, with proof
    Curate(curate::Args),
    /// List the HTTP endpoints of a commit
    Endpoints(inventory::Args),
    /// List the tests of a commit, without running anything
    Tests(inventory::Args),
    /// Print a shell completion script
    Completions(completions::Args),
    /// The App starts this to parse a repository's files
    #[command(name = crate::app::ANALYSIS_VERB, hide = true)]
    Analysis { socket: PathBuf },
}

/// A command's exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Fine = 0,
    Failing = 1,
    /// Wrong usage, unreadable input, or a request that Sprag refuses.
    Refused = 2,
    Inconclusive = 3,
}

/// An error's text names its cause and its remedy.
type Outcome = Result<Status, Box<dyn std::error::Error + Send + Sync>>;

pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    match command {
        Command::Serve(_) | Command::Worker(_) => {}
        Command::Action(_) => progress::log_for_runner(),
        _ => progress::log_to_standard_error(),
    }
    let outcome = match command {
        Command::Serve(args) => serve::run(Role::Server, args),
        Command::Worker(args) => serve::run(Role::Worker, args),
        Command::Action(args) => action::run(args),
        Command::Analysis { socket } => crate::app::serve_task(&socket).map(|()| Status::Fine).map_err(Into::into),
        Command::Doctor(args) => doctor::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Review(args) => review::run(args),
        Command::Scan(args) => scan::run(args),
        Command::Map(args) => map::run(args),
        Command::History(args) => history::run(args),
        Command::Bisect(args) => bisect::run(args),
        Command::Analyze(args) => analyze::run(args),
        Command::Risk(args) => risk::run(args),
        Command::Curate(args) => curate::run(args),
        Command::Endpoints(args) => inventory::endpoints(args),
        Command::Tests(args) => inventory::tests(args),
        Command::Guard(args) => guard::run(args),
        Command::Mutants(args) => mutants::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Scope(args) => scope::run(args),
    };
    let status = outcome.unwrap_or_else(|error| {
        output::print_error(&*error);
        Status::Refused
    });
    ExitCode::from(status as u8)
}

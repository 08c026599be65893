//! `sprag action`: the review in a job of GitHub Actions.

mod checkout;
mod token;

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use secrecy::{ExposeSecret, SecretString};
use url::Url;

use self::checkout::JobCheckout;
use super::execution::ExecutionArgs;
use super::options::RepoArgs;
use super::{Outcome, Status, output};
use crate::app::action::{ActionReview, Api, Event, Options};
use crate::config::server::api_url;
use crate::engine::guard::GuardReport;
use crate::report;
use crate::report::action::{command, log_text};
use crate::sandbox::Mode;
use crate::workflow::{Comparison, WorkflowError};

/// Through the files that these name, a test could set the outputs, or the variables of later steps.
const RUNNER_FILES: [&str; 5] = ["GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"];

#[derive(clap::Args)]
#[command(after_help = "The token for comments and private repositories is read from GITHUB_TOKEN.")]
pub struct Args {
    #[command(flatten)]
    repo: RepoArgs,
    #[command(flatten)]
    execution: ExecutionArgs,
    /// Tells this job's comments from those of other jobs that review the same pull request
    #[arg(long, value_name = "TEXT", default_value = "")]
    name: String,
    #[command(flatten, next_help_heading = "Set by GitHub's runner")]
    runner: Runner,
}

#[derive(clap::Args)]
struct Runner {
    /// The event's name
    #[arg(long, value_name = "NAME", env = "GITHUB_EVENT_NAME")]
    event_name: String,
    /// The event's payload
    #[arg(long, value_name = "FILE", env = "GITHUB_EVENT_PATH")]
    event_path: PathBuf,
    /// The repository
    #[arg(long, value_name = "OWNER/NAME", env = "GITHUB_REPOSITORY")]
    repository: String,
    /// GitHub's API
    #[arg(long, value_name = "URL", env = "GITHUB_API_URL", value_parser = api_url)]
    api_url: Url,
    /// GitHub's web and git address
    #[arg(long, value_name = "URL", env = "GITHUB_SERVER_URL", value_parser = api_url)]
    server_url: Url,
    /// The workflow run's number
    #[arg(long, value_name = "N", env = "GITHUB_RUN_ID")]
    run_id: Option<u64>,
    /// The number of its attempt, starting at 1
    #[arg(long, value_name = "N", env = "GITHUB_RUN_ATTEMPT", default_value_t = 1)]
    run_attempt: u32,
    /// Where to add the job's summary
    #[arg(long, value_name = "FILE", env = "GITHUB_STEP_SUMMARY")]
    summary: Option<PathBuf>,
    /// Where to add the step's outputs
    #[arg(long, value_name = "FILE", env = "GITHUB_OUTPUT")]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> Outcome {
    review(&args).or_else(|error| {
        output::print(&command("error", &[("title", "Sprag")], &error.to_string()))?;
        eprint!("{}", log_text(&format!("error: {error}")));
        Ok(Status::Refused)
    })
}

fn review(args: &Args) -> Outcome {
    let runner = &args.runner;
    Event::check_name(&runner.event_name)?;
    let token = token::take()?;
    let unreadable = |cause| WorkflowError::Io { action: format!("read {}", runner.event_path.display()), cause };
    let Some(event) = Event::read(&runner.event_name, &std::fs::read(&runner.event_path).map_err(unreadable)?)? else {
        append(runner.output.as_deref(), "verdict=skipped\nregressions=0\n")?;
        output::print("This push has no earlier commit to compare with.")?;
        return Ok(Status::Fine);
    };

    let checkout = JobCheckout::open(args.repo.folder(), &runner.server_url, token.as_ref())?;
    let base = checkout.fetch(&event)?;
    let context = args.repo.context_with(checkout.git_variables())?;
    let settings = args.repo.settings();
    let comparison = Comparison::of_commits(context.clone(), &event.base_branch, base, event.head, &settings)?;
    let executor = args.execution.executor_with(&args.repo, &context, Mode::None, |sandbox| {
        let holds_token = |value: &str| token.as_ref().is_some_and(|token| value.contains(token.expose_secret()));
        sandbox.host.variables.retain(|name, value| {
            !RUNNER_FILES.contains(&name.as_str()) && !name.starts_with("ACTIONS_") && !holds_token(value)
        });
        sandbox.secrets.extend(token.clone());
    })?;
    let print = |first: &GuardReport| _ = output::print(&log_text(&report::guard::first_failure(first).terminal()));
    let is_rerun = runner.run_attempt > 1;
    let options = Options { max_settings_bytes: settings.largest_bytes, is_rerun, on_first_failure: &print };
    let review = ActionReview::run(event, comparison, &executor, &options)?;

    let results = review.results();
    append(runner.summary.as_deref(), &results.summary())?;
    append(runner.output.as_deref(), &results.outputs())?;
    output::print(&(results.log() + &results.annotations().join("\n")))?;
    if let Some(token) = token {
        comment(&review, args, token)?;
    }
    Ok(match results.verdict() {
        "fail" => Status::Failing,
        "inconclusive" => Status::Inconclusive,
        _ => Status::Fine,
    })
}

/// The verdict stands even if GitHub cannot be reached.
fn comment(review: &ActionReview, args: &Args, token: SecretString) -> std::io::Result<()> {
    let Args { runner, name, .. } = args;
    let Runner { server_url, repository, .. } = runner;
    let run_page =
        runner.run_id.map(|id| format!("{}/{repository}/actions/runs/{id}", server_url.as_str().trim_end_matches('/')));
    let api = Api { url: runner.api_url.clone(), token, repository: repository.clone(), job: name.clone(), run_page };
    match tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(review.publish(api)) {
        Ok(true) => Ok(()),
        Ok(false) => output::print(
            "The token may not comment, so the report is only in the job's summary. \
            Unless this is a fork's pull request, give the job `pull-requests: write`.",
        ),
        Err(error) => output::print(&command("warning", &[("title", "Sprag could not comment")], &error.to_string())),
    }
}

fn append(file: Option<&Path>, text: &str) -> Result<(), WorkflowError> {
    let Some(file) = file else { return Ok(()) };
    let written =
        OpenOptions::new().append(true).create(true).open(file).and_then(|mut it| it.write_all(text.as_bytes()));
    written.map_err(|cause| WorkflowError::Io { action: format!("write {}", file.display()), cause })
}

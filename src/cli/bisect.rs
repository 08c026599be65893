use std::sync::Arc;
use std::time::Duration;

use super::execution::ExecutionArgs;
use super::options::{Format, RepoArgs};
use super::{Outcome, Status, output};
use crate::engine::repo::Commit;
use crate::report::json::Versioned;
use crate::workflow::analyst::{BisectTarget, Effort};
use crate::{report, workflow};

#[derive(clap::Args)]
pub struct Args {
    /// A commit on which the test passes
    #[arg(long, value_name = "REF")]
    good: String,
    /// A later commit on which the test fails
    #[arg(long, value_name = "REF", default_value = "HEAD")]
    bad: String,
    /// The test's id as `sprag tests` prints it, or a unique suffix of it
    #[arg(long, value_name = "ID", required_unless_present = "metric")]
    test: Option<String>,
    /// Take the test from this commit, such as a later one that adds it [default: the bad commit]
    #[arg(long, value_name = "REF")]
    test_from: Option<String>,
    /// Run the whole suite each time, for a test that fails only when run with the others
    #[arg(long)]
    whole_suite: bool,
    /// Bisect this metric from `benchmarks` in the settings, instead of a test
    #[arg(long, value_name = "NAME", conflicts_with_all = ["test", "test_from", "whole_suite"])]
    metric: Option<String>,
    #[command(flatten)]
    effort: EffortArgs,
    /// How to print the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    repo: RepoArgs,
    #[command(flatten)]
    execution: ExecutionArgs,
}

#[derive(clap::Args)]
pub struct EffortArgs {
    /// The confidence required when the test fails only sometimes
    #[arg(long, value_name = "FRACTION", default_value_t = Effort::default().confidence, value_parser = confidence)]
    confidence: f64,
    /// Start no new run after this many minutes, and report what is known
    #[arg(long, value_name = "N")]
    minutes: Option<u32>,
}

fn confidence(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value| (0.5..=0.9999).contains(value))
        .ok_or("give a fraction from 0.5 to 0.9999, such as 0.99")
}

impl EffortArgs {
    pub fn effort(&self) -> Effort {
        let time = self.minutes.map(|minutes| Duration::from_mins(minutes.into()));
        let on_culprit = |commit: &Commit| output::print_early(&report::analyst::culprit(commit));
        Effort { confidence: self.confidence, time, preemption: Default::default(), on_culprit: Arc::new(on_culprit) }
    }
}

pub fn run(args: Args) -> Outcome {
    let context = args.repo.context()?;
    let range = (context.repository.resolve(&args.good)?, context.repository.resolve(&args.bad)?);
    context.repository.fetch_range(range.0, range.1)?;
    let from = args.test_from.map(|name| context.repository.resolve(&name)).transpose()?;
    let target = match args.metric {
        Some(name) => BisectTarget::Metric(name),
        None => BisectTarget::Test { id: args.test.unwrap_or_default(), needs_suite: args.whole_suite, from },
    };
    let (settings, _) = args.repo.settings().load(&context.repository.snapshot(range.1)?)?;
    let executor = args.execution.executor(&args.repo, &context, range.1)?;
    let found = workflow::analyst::bisect(&context, range, &target, &settings, &executor, args.effort.effort())?;
    output::print_as(
        args.format,
        || Versioned::new(report::analyst::json::bisection(&found), &found.gaps),
        || report::analyst::bisection(&found),
    )?;
    Ok(if found.culprit().is_some() { Status::Fine } else { Status::Inconclusive })
}

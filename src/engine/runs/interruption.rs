//! A run that hung or crashed: how far it got, and where it stopped.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use rustc_hash::FxHashSet;

use super::{Attempt, SuiteRun, Unit, join};
use crate::engine::index::Index;
use crate::engine::model::RepoPath;
use crate::engine::model::test_run::{Failure, TestResult, TestRun};
use crate::engine::tools::executor::{Ending, Limit};
use crate::engine::tools::{Runner, ToolContext, ToolError};

const MAX_FRAMES: usize = 8;

/// `cart.js:12`, `"cart.py", line 12`.
static FRAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([^\s"'():]+\.[a-zA-Z]+)(?::|", line )[0-9]+"#).expect("a valid pattern"));

/// How long a suite may make no progress before a hang is suspected, given the longest stall of a normal run. A false
/// alarm costs only time, since the test is then run alone.
pub fn suspicion_limit(usual_stall: Duration) -> Duration {
    Duration::from_secs(5).max(usual_stall * 3)
}

/// How long a test that runs alone may go without progress before it counts as hung.
pub fn confirmation_limit(usual_stall: Duration, usual_seconds: f64) -> Duration {
    let own = Duration::try_from_secs_f64(usual_seconds * 10.0).unwrap_or_default();
    Duration::from_secs(10).max(usual_stall * 4).max(own)
}

pub struct Watched {
    pub result: Attempt<SuiteRun>,
    pub interruption: Option<Interruption>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// It made no progress for this long.
    Stalled(Duration),
    /// It reached the time-out of a whole run.
    TimedOut(Duration),
    /// The runner crashed. The text says how its process ended, such as "exited with status 139".
    Crashed(String),
}

pub struct Interruption {
    pub cause: Cause,
    pub finished: Vec<TestResult>,
    pub running: Vec<TestResult>,
    pub open_files: Vec<RepoPath>,
    /// The stack frames that lie in the repository, or else the end of the output.
    evidence: String,
}

impl Interruption {
    /// The failure of the test that is to blame.
    pub fn failure(&self) -> Failure {
        let summary = match &self.cause {
            Cause::Stalled(_) | Cause::TimedOut(_) => "The test hangs, and was stopped.".to_owned(),
            Cause::Crashed(ending) => format!("The test kills its runner, which {ending}."),
        };
        Failure::new(&format!("{summary}\n{}", self.evidence), &self.evidence)
    }
}

pub(super) fn find(
    ran: &Result<TestRun, ToolError>,
    runner: &dyn Runner,
    context: &ToolContext,
    unit: &Unit,
    index: &Index,
) -> Option<Interruption> {
    let command = context.last_failed_run();
    let ending = command.as_ref().map_or(Ending::Exited(0), |command| command.ending);
    let is_stopped = matches!(ran, Err(ToolError::Stopped { .. }));
    let cause = match (ran, ending) {
        (Err(_), Ending::Stalled(limit)) => Cause::Stalled(limit),
        (Err(_), Ending::TimedOut(limit)) => Cause::TimedOut(limit),
        (Err(_), Ending::OverLimit(Limit::Memory { .. })) => Cause::Crashed(ending.to_string()),
        (Err(ToolError::Unreadable { .. }), Ending::Exited(_)) => Cause::Crashed(ending.to_string()),
        (Ok(run), Ending::Exited(_)) if run.cut_short.is_some() => Cause::Crashed(ending.to_string()),
        _ => return None,
    };
    let partial = runner.partial_run(context);
    let has_begun =
        partial.as_ref().is_some_and(|partial| !partial.running.is_empty() || !partial.open_files.is_empty());
    // A runner that could not start, or that shut down cleanly, has not crashed.
    if !is_stopped && !has_begun && (ran.is_err() || partial.is_none()) {
        return None;
    }
    let partial = partial.unwrap_or_default();
    let joined = |results| {
        let mut run = TestRun { results, ..TestRun::default() };
        join::tidy(&mut run, context, &unit.opaque_below);
        join::to_parsed_tests(&mut run, index);
        run.results
    };
    let output = command.as_ref().map(|command| format!("{}\n{}", command.stderr, command.stdout)).unwrap_or_default();
    let mut evidence = own_frames(&join::without_checkout(&format!("{}\n{output}", partial.stacks), context), index);
    if let (Cause::Crashed(_), Some(command)) = (&cause, &command) {
        let last_words = command.stderr.lines().filter(|line| is_fatal_error_line(line)).take(2);
        evidence = last_words.chain(evidence.lines()).collect::<Vec<_>>().join("\n");
    }
    Some(Interruption {
        cause,
        finished: joined(partial.finished),
        running: joined(partial.running),
        open_files: partial.open_files,
        evidence: join::without_checkout(&evidence, context),
    })
}

/// Whether a line of standard error is a runtime's fatal error message.
fn is_fatal_error_line(line: &str) -> bool {
    let line = line.to_lowercase();
    ["fatal", "overflow", "segmentation", "(signal: "].iter().any(|sign| line.contains(sign))
}

/// The lines of a stack dump that name a file of the repository. Paths are relative to its root, or bare names.
fn own_frames(dump: &str, index: &Index) -> String {
    let names: FxHashSet<&str> = index.snapshot().files().map(|entry| entry.path.file_name()).collect();
    let is_own = |line: &&str| {
        FRAME.captures(line).is_some_and(|frame| {
            let path = frame[1].trim_start_matches("./");
            index.snapshot().contains(path) || names.contains(path)
        })
    };
    let mut frames: Vec<&str> = dump.lines().filter(is_own).map(str::trim).collect();
    // Recursion repeats frames, and so do several dumps of one process.
    let mut seen = FxHashSet::default();
    frames.retain(|frame| seen.insert(*frame));
    frames.truncate(MAX_FRAMES);
    frames.join("\n")
}

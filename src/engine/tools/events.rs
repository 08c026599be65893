//! The report that Sprag's own plugins and reporters write: one JSON object a line, so that it survives a crash.

use std::io::BufRead;
use std::path::PathBuf;

use serde::Deserialize;

use super::context::parse_json;
use super::executor::{Finished, Watch};
use super::{PartialRun, ToolContext, ToolError};
use crate::engine::model::test_run::{Failure, LoadFailure, Outcome, TestResult, TestRun};
use crate::engine::model::{RepoPath, TestId};

/// Tells a reporter where to write.
pub(super) const VARIABLE: &str = "SPRAG_EVENTS";

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    /// A test begins.
    Started,
    /// A test has ended, and its result comes later or in another report.
    Finished,
    /// A test file begins to load or run.
    Opened,
    Closed,
    /// A heartbeat, with no other information.
    Progress,
    Passed,
    Failed,
    Errored,
    Skipped,
    Unloadable,
    /// The run may be incomplete.
    Stopped,
    /// Something failed outside any test.
    Stray,
    Ended,
}

#[derive(Deserialize)]
struct Event {
    event: Kind,
    #[serde(default)]
    file: String,
    /// The groups, then the test's own name.
    #[serde(default)]
    titles: Vec<String>,
    case: Option<String>,
    #[serde(default)]
    native: String,
    line: Option<u32>,
    seconds: Option<f64>,
    #[serde(default)]
    message: String,
    #[serde(default)]
    trace: String,
    #[serde(default)]
    retried: bool,
}

pub(super) fn file(context: &ToolContext) -> PathBuf {
    context.scratch().join("events.jsonl")
}

/// The report grows with each test, so it shows progress.
pub(super) fn watch(context: &ToolContext) -> Watch {
    Watch::file(file(context))
}

pub(super) fn read(context: &ToolContext, finished: &Finished) -> Result<TestRun, ToolError> {
    let report = Report::open(context).and_then(|report| report.into_run(&finished.ending.to_string()));
    report.map_err(|cause| ToolError::unreadable(finished, cause))
}

pub(super) fn partial_run(context: &ToolContext) -> Option<PartialRun> {
    let report = Report::open(context).ok()?;
    let is_unfinished = !report.has_ended || !report.running.is_empty() || !report.open_files.is_empty();
    is_unfinished.then(|| PartialRun {
        finished: report.run.results,
        running: report.running,
        open_files: report.open_files,
        stacks: String::new(),
    })
}

#[derive(Default)]
struct Report {
    run: TestRun,
    running: Vec<TestResult>,
    open_files: Vec<RepoPath>,
    has_ended: bool,
}

impl Report {
    fn open(context: &ToolContext) -> Result<Self, String> {
        let report = context.workspace.open(&file(context)).map_err(|_| "none was written")?;
        Self::parse(report, |file| context.repo_path(file).unwrap_or_else(|| context.package.root.clone()))
    }

    fn parse(lines: impl BufRead, locate: impl Fn(&str) -> RepoPath) -> Result<Self, String> {
        let mut report = Self::default();
        for line in lines.split(b'\n') {
            let line = line.map_err(|cause| cause.to_string())?;
            // Only a crash leaves a truncated line, and then the final event is missing too.
            let Ok(event) = parse_json::<Event>(&line) else { break };
            report.add(locate(&event.file), event);
        }
        Ok(report)
    }

    fn add(&mut self, file: RepoPath, event: Event) {
        match event.event {
            Kind::Started => {
                let test = event.into_result(file, Outcome::Errored);
                self.running.retain(|running| running.id != test.id);
                self.running.push(test);
            }
            Kind::Finished => _ = self.finish(event.into_result(file, Outcome::Skipped)),
            Kind::Passed => self.conclude(event.into_result(file, Outcome::Passed)),
            Kind::Failed => self.conclude(event.into_result(file, Outcome::Failed)),
            Kind::Errored => self.conclude(event.into_result(file, Outcome::Errored)),
            Kind::Skipped => self.conclude(event.into_result(file, Outcome::Skipped)),
            Kind::Opened => self.open_files.push(file),
            Kind::Closed => {
                self.open_files.retain(|open| *open != file);
                self.running.retain(|running| running.id.file != file);
            }
            Kind::Unloadable => self.run.load_failures.push(LoadFailure { scope: file, failure: event.failure() }),
            Kind::Stopped => self.run.cut_short = Some(event.failure().message),
            Kind::Progress => {}
            Kind::Stray => self.run.has_stray_error = true,
            Kind::Ended => self.has_ended = true,
        }
    }

    fn finish(&mut self, test: TestResult) -> TestResult {
        self.running.retain(|running| running.id != test.id);
        test
    }

    fn conclude(&mut self, test: TestResult) {
        let test = self.finish(test);
        self.run.results.push(test);
    }

    fn into_run(self, ending: &str) -> Result<TestRun, String> {
        let mut run = self.run;
        match self.running.last() {
            _ if self.has_ended => {}
            Some(test) => run.cut_short = Some(format!("it {ending} during `{}`", test.id)),
            None if run == TestRun::default() => return Err("it holds no test".into()),
            None => run.cut_short = Some(format!("it {ending} before the last test")),
        }
        Ok(run)
    }
}

impl Event {
    fn failure(&self) -> Failure {
        Failure::new(&self.message, &self.trace)
    }

    fn into_result(mut self, file: RepoPath, outcome: Outcome) -> TestResult {
        let failure = outcome.is_failure().then(|| self.failure());
        let name = self.titles.pop().unwrap_or_default();
        TestResult {
            id: TestId { file, groups: self.titles, name, case: self.case },
            native_name: self.native,
            line: self.line,
            outcome,
            seconds: self.seconds.unwrap_or_default(),
            failure,
            passed_on_retry: self.retried && outcome == Outcome::Passed,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const REPORT: &str = r#"{"event":"started","file":"t.py","titles":["Cart","a"],"case":"é"}
{"event":"passed","file":"t.py","titles":["Cart","a"],"case":"é"}
{"event":"unloadable","file":"u.py","message":"no module"}
{"event":"started","file":"t.py","titles":["b"]}
{"event":"failed","file":"t.py","titles":["b"],"message":"3 != 4"}
{"event":"ended"}"#;

    fn parse_bytes(report: &[u8]) -> Result<TestRun, String> {
        Report::parse(report, |file| file.into())?.into_run("exited with status 139")
    }

    #[test]
    fn a_whole_report_has_every_test() {
        let run = parse_bytes(REPORT.as_bytes()).unwrap();
        let ids: Vec<String> = run.results.iter().map(|result| result.id.to_string()).collect();
        assert_eq!(ids, ["t.py::Cart::a[é]", "t.py::b"]);
        assert_eq!((run.load_failures.len(), run.cut_short), (1, None));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_cut_report_never_reads_as_whole(length in 0..REPORT.len()) {
            let run = parse_bytes(&REPORT.as_bytes()[..length]);
            prop_assert!(run.ok().is_none_or(|run| run.cut_short.is_some()));
        }
    }
}

//! The report that Sprag's own plugins and reporters write: one JSON object a line, so that it survives a crash.

use std::io::BufRead;
use std::path::PathBuf;

use serde::Deserialize;

use super::executor::Finished;
use super::site::parse_json;
use super::{Site, ToolError};
use crate::engine::model::test_run::{Failure, LoadFailure, Outcome, TestResult, TestRun};
use crate::engine::model::{RepoPath, TestId};

/// Tells a reporter where to write.
pub(super) const VARIABLE: &str = "SPRAG_EVENTS";

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    /// A test begins.
    Started,
    Passed,
    Failed,
    Errored,
    Skipped,
    Unloadable,
    /// The run cannot be trusted to be whole.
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

pub(super) fn file(site: &Site) -> PathBuf {
    site.scratch().join("events.jsonl")
}

pub(super) fn read(site: &Site, finished: &Finished) -> Result<TestRun, ToolError> {
    let report = site.workspace.open(&file(site)).map_err(|_| ToolError::unreadable(finished, "none was written"))?;
    let locate = |file: &str| site.repo_path(file).unwrap_or_else(|| site.package.root.clone());
    parse(report, locate, &finished.ending.to_string()).map_err(|cause| ToolError::unreadable(finished, cause))
}

fn parse(report: impl BufRead, locate: impl Fn(&str) -> RepoPath, ending: &str) -> Result<TestRun, String> {
    let mut run = TestRun::default();
    let (mut has_ended, mut running) = (false, None);
    for line in report.split(b'\n') {
        let line = line.map_err(|cause| cause.to_string())?;
        // Only a crash leaves a broken line, and then the last event is missing too.
        let Ok(mut event) = parse_json::<Event>(&line) else { break };
        let failure = Failure::new(&event.message, &event.trace);
        let outcome = match event.event {
            Kind::Passed => Outcome::Passed,
            Kind::Failed => Outcome::Failed,
            Kind::Errored => Outcome::Errored,
            Kind::Skipped => Outcome::Skipped,
            other => {
                match other {
                    Kind::Started => running = Some(event.native),
                    Kind::Unloadable => run.load_failures.push(LoadFailure { scope: locate(&event.file), failure }),
                    Kind::Stopped => run.cut_short = Some(failure.message),
                    Kind::Stray => run.has_stray_error = true,
                    _ => has_ended = true,
                }
                continue;
            }
        };
        let name = event.titles.pop().unwrap_or_default();
        running = None;
        run.results.push(TestResult {
            id: TestId { file: locate(&event.file), groups: event.titles, name, case: event.case },
            native_name: event.native,
            line: event.line,
            outcome,
            seconds: event.seconds.unwrap_or_default(),
            failure: outcome.is_failure().then_some(failure),
            passed_on_retry: event.retried && outcome == Outcome::Passed,
        });
    }
    match running {
        _ if has_ended => {}
        Some(test) => run.cut_short = Some(format!("it {ending} during `{test}`")),
        None if run == TestRun::default() => return Err("it holds no test".into()),
        None => run.cut_short = Some(format!("it {ending} before the last test")),
    }
    Ok(run)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const REPORT: &str = r#"{"event":"started","native":"a"}
{"event":"passed","file":"t.py","titles":["Cart","a"],"case":"é"}
{"event":"unloadable","file":"u.py","message":"no module"}
{"event":"started","native":"b"}
{"event":"failed","file":"t.py","titles":["b"],"message":"3 != 4"}
{"event":"ended"}"#;

    fn parse_bytes(report: &[u8]) -> Result<TestRun, String> {
        parse(report, |file| file.into(), "exited with status 139")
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

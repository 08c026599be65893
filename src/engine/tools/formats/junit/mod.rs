//! JUnit XML, as real tools write it. It has no schema, so the reader goes by the `testcase` elements alone.

mod attempts;
mod naming;
mod reader;
mod text;

use std::io;
use std::path::Path;
use std::sync::Arc;

pub use reader::read;

use crate::engine::model::TestId;
use crate::engine::model::test_run::{Failure, Outcome, TestResult, TestRun};
use crate::engine::tools::executor::Finished;
use crate::engine::tools::{ToolContext, ToolError};

/// One test, however often it was tried, under the names that the report gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// The names of the `testsuite` elements around it, outermost first.
    pub suites: Arc<[String]>,
    pub class: String,
    pub name: String,
    /// Its own `file`, or that of the nearest suite.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub outcome: Outcome,
    pub seconds: Option<f64>,
    pub failure: Option<Failure>,
    /// It failed, and passed when the runner tried again.
    pub passed_on_retry: bool,
}

impl Case {
    pub fn into_result(self, id: TestId) -> TestResult {
        let Self { line, outcome, seconds, failure, passed_on_retry, .. } = self;
        let seconds = seconds.unwrap_or(0.0);
        TestResult { line, seconds, failure, passed_on_retry, ..TestResult::new(id, outcome) }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum JunitError {
    #[error("it is empty: the tool that should write it stopped before it did")]
    Empty,
    #[error("it is not XML. Have the test runner write JUnit XML")]
    NotXml,
    #[error("it is not a JUnit test report: its top element is `{0}`, not `testsuites` or `testsuite`")]
    Foreign(String),
    #[error("it is cut off: the tool that wrote it stopped before the end")]
    Truncated,
    #[error("it is not well-formed XML near byte {at}: {cause}")]
    Malformed { at: u64, cause: String },
    #[error("it has {0}, which is more than Sprag reads. Split it")]
    TooBig(&'static str),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// The tests in a report that a finished command wrote, or in all `.xml` files below a folder.
pub fn results(context: &ToolContext, report: &Path, finished: &Finished) -> Result<TestRun, ToolError> {
    let mut files = context.workspace.files(report);
    files.retain(|file| file.ends_with(report) || file.extension().is_some_and(|extension| extension == "xml"));
    if files.is_empty() {
        files.push(report.to_owned());
    }
    let mut run = TestRun::default();
    for file in files {
        cases(context, &file, finished)?.into_iter().for_each(|case| naming::add(context, case, &mut run));
    }
    Ok(run)
}

/// The cases in one report that a finished command wrote.
pub fn cases(context: &ToolContext, file: &Path, finished: &Finished) -> Result<Vec<Case>, ToolError> {
    context.workspace.open(file).map_err(JunitError::from).and_then(read).map_err(|cause| {
        ToolError::unreadable(finished, format!("`{}`: {cause}", file.file_name().unwrap_or_default().display()))
    })
}

#[cfg(test)]
mod tests;

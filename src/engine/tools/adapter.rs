//! What Sprag needs to know of a test runner, a type checker or a linter.

use rustc_hash::FxHashSet;

use super::package::shell_words;
use super::warm::WarmPlugin;
use super::{Finding, Package, ToolContext, ToolError};
use crate::engine::model::test_run::{TestResult, TestRun};
use crate::engine::model::{RepoPath, TestId};

pub trait Tool: Sync {
    /// The tool's usual name, such as `pytest` or `cargo test`.
    fn name(&self) -> &str;

    /// The program whose identity goes into the keys of cached results.
    fn program(&self) -> &str;

    /// Whether the package is set up for this tool, installed or not.
    fn detect(&self, package: &Package) -> bool;
}

/// A test to run. With no case in its id, all its cases are meant.
#[derive(Clone, Copy, Debug)]
pub struct Chosen<'a> {
    /// The id from the index, or from the runner's report if no parsed test matched.
    pub id: &'a TestId,
    /// The name from the runner's report. Empty for a test that was parsed but never run.
    pub native_name: &'a str,
}

/// The files of these tests that still exist in the package, in order and without duplicates, relative to it.
pub(super) fn files_of<'a>(package: &Package, chosen: &[Chosen<'a>]) -> Vec<&'a str> {
    let mut seen = FxHashSet::default();
    let files = chosen.iter().map(|test| &test.id.file).filter(|file| seen.insert(*file));
    files.filter(|file| package.snapshot.contains(file.as_str())).map(|file| package.relative(file)).collect()
}

/// A line that runs one command for each group of tests, or a single one for the whole suite if none is chosen.
pub(super) fn line_for_each<'a>(
    package: &Package,
    chosen: &[Chosen<'a>],
    group_of: impl Fn(&Chosen<'a>) -> &'a str,
    words: impl Fn(&[Chosen<'a>]) -> Vec<String>,
) -> String {
    if chosen.is_empty() {
        return package.shell_line(&words(chosen));
    }
    let mut sorted = chosen.to_vec();
    sorted.sort_by_key(&group_of);
    let commands = sorted.chunk_by(|a, b| group_of(a) == group_of(b)).map(|tests| shell_words(&words(tests)));
    package.in_root(&commands.collect::<Vec<_>>().join(" && "))
}

/// How far a run got before it hung or crashed.
#[derive(Debug, Default)]
pub struct PartialRun {
    pub finished: Vec<TestResult>,
    /// The tests that started and did not end. Their outcomes mean nothing.
    pub running: Vec<TestResult>,
    /// The test files that were loading or running, for a runner that does not name single tests in time.
    pub open_files: Vec<RepoPath>,
    /// Stack dumps that are not in the command's output.
    pub stacks: String,
}

pub trait Runner: Tool {
    /// Runs the chosen tests, or all if `None`. Continues after failures, and uses the same order each time. It may run
    /// more tests than were chosen. A failed build is a result, not an error.
    fn run(&self, context: &ToolContext, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError>;

    /// Reads what a run in this context left behind after it hung or crashed. `None` if the run ended normally.
    fn partial_run(&self, context: &ToolContext) -> Option<PartialRun>;

    /// Whether it can run one test alone, which tracking down a hang or a crash needs.
    fn can_isolate(&self) -> bool {
        true
    }

    /// A shell command for a user to run these tests from the repository's root. With no tests, it runs the whole
    /// suite.
    fn command_line(&self, package: &Package, chosen: &[Chosen]) -> String;

    /// Whether it is judged only by its exit status, and so does not report which tests it ran.
    fn is_opaque(&self) -> bool {
        false
    }

    /// The plugin with which this runner tests many mutants in a single start, if it has one.
    fn warm_plugin(&self) -> Option<&'static WarmPlugin> {
        None
    }

    /// Whether the package's tests drive a browser, which Sprag does not download.
    fn needs_browser(&self, _package: &Package) -> bool {
        false
    }

    /// The checks in the package's test command that Sprag does not run. Each is a clause that includes the remedy.
    fn leaves_out(&self, _package: &Package) -> Vec<String> {
        Vec::new()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum CheckKind {
    Types,
    Lint,
}

pub trait Checker: Tool {
    fn kind(&self) -> CheckKind;

    /// Whether the file is of a kind that this tool checks.
    fn reads(&self, path: &RepoPath) -> bool;

    /// Whether a file's findings depend on no other source file, so that checking the changed ones is enough.
    fn works_file_by_file(&self, _package: &Package) -> bool {
        false
    }

    /// Whether the file may hold this tool's settings, so that changing it affects every file.
    fn is_set_by(&self, _path: &RepoPath) -> bool {
        false
    }

    /// Whether it takes seconds on one core, so that it is worth a checkout of its own beside the tests.
    fn is_slow(&self) -> bool {
        false
    }

    /// Whether it keeps a cache in [`ToolContext::cache_folder`] that also speeds up the check of another commit.
    fn is_incremental(&self) -> bool {
        false
    }

    /// Whether checking also generates files that the tests may need.
    fn builds(&self, _package: &Package) -> bool {
        false
    }

    /// Whether this finding, such as a syntax error, keeps the tool from checking the rest of the package.
    fn stops_at(&self, _finding: &Finding) -> bool {
        false
    }

    /// Returns all findings, with no cap, and changes no source file. `files` is passed only to a per-file tool.
    fn check(&self, context: &ToolContext, files: Option<&[RepoPath]>) -> Result<Vec<Finding>, ToolError>;
}

//! What Sprag needs to know of a test runner, a type checker or a linter.

use rustc_hash::FxHashSet;

use super::package::shell_words;
use super::{Finding, Package, ToolContext, ToolError};
use crate::engine::model::test_run::{TestResult, TestRun};
use crate::engine::model::{RepoPath, TestId};

pub trait Tool: Sync {
    /// As people know it: `pytest`, `cargo test`.
    fn name(&self) -> &str;

    /// The program whose identity goes into the keys of cached results.
    fn program(&self) -> &str;

    /// Whether the package is set up for this tool, installed or not.
    fn detect(&self, package: &Package) -> bool;
}

/// A test to run. With no case in its id, all its cases are meant.
#[derive(Clone, Copy, Debug)]
pub struct Chosen<'a> {
    /// As the index has it; or as the runner's reader gave it, where no parsed test matched.
    pub id: &'a TestId,
    /// As the runner's reader gave it. Empty for a test that was only parsed, never run.
    pub native_name: &'a str,
}

/// The files of these tests that the package still has, each once and in order, as its tools name them.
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
    /// Runs the chosen tests, or with `None` all of them, on past failures and in the same order each time.
    /// Running more than was chosen is allowed. A failed build is a result, not an error.
    fn run(&self, context: &ToolContext, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError>;

    /// Reads what a run at this site left behind after it hung or crashed. `None` if it shows that the run ended in order.
    fn partial_run(&self, context: &ToolContext) -> Option<PartialRun>;

    /// Whether it can run one test alone, which tracking down a hang or a crash needs.
    fn can_isolate(&self) -> bool {
        true
    }

    /// One line that runs these tests, or with none the whole suite, for a person's shell in the repository's root.
    fn command_line(&self, package: &Package, chosen: &[Chosen]) -> String;

    /// Whether it is judged by its exit status alone, and so does not say what it ran.
    fn is_opaque(&self) -> bool {
        false
    }

    /// What the package's test command checks and Sprag does not run. Each is a clause, with its remedy.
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

    /// Whether the file may hold its settings, so that a change there concerns every file.
    fn is_set_by(&self, _path: &RepoPath) -> bool {
        false
    }

    /// Whether checking also writes what the tests may need.
    fn builds(&self, _package: &Package) -> bool {
        false
    }

    /// Whether this finding, such as a syntax error, keeps the tool from checking the rest of the package.
    fn stops_at(&self, _finding: &Finding) -> bool {
        false
    }

    /// All findings, uncapped, changing no source file. `files` is given only to a tool that works file by file.
    fn check(&self, context: &ToolContext, files: Option<&[RepoPath]>) -> Result<Vec<Finding>, ToolError>;
}

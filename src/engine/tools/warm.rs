//! Tries many mutants after one start of a runner.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::coverage::appended;
use super::executor::Ending;
use super::{Chosen, Runner, ToolContext, ToolError};
use crate::engine::model::TestId;

/// A test counts as hung after this many times the slowest test's usual time, plus the margin.
const STALL_FACTOR: f64 = 3.0;
const STALL_MARGIN_SECONDS: f64 = 2.0;

/// A runner's plugin that reads the file `SPRAG_MUTANTS`, and appends its results to `SPRAG_MUTANT_RESULTS`.
pub struct WarmPlugin {
    /// The names and texts of its files. The runner loads the first.
    pub(super) files: &'static [(&'static str, &'static str)],
    pub(super) loading: Loading,
    /// Whether the mutants must be written into the checkout's files, behind runtime switches. If not, the plugin forks
    /// a process for each mutant, and can also run the curator's proofs.
    pub uses_switches: bool,
}

pub(super) enum Loading {
    /// The option takes the file's path.
    ByPath { option: &'static str },
    /// The option names a module, which is looked for in the folders that this variable lists.
    ByName { option: &'static str, search_path: &'static str },
}

#[derive(Serialize)]
pub struct WarmRequest {
    /// Empty for a plugin that uses switches, which finds the mutants as the tests reach them.
    mutants: Vec<WarmMutant>,
    /// The text of each mutated file, by its path as commands see it.
    sources: BTreeMap<PathBuf, String>,
    /// The tests' ids, with their files as commands see them.
    tests: Vec<String>,
    /// One test counts as hung after this long.
    stall_seconds: f64,
}

#[derive(Serialize)]
pub struct WarmMutant {
    pub id: usize,
    /// As commands see it.
    pub file: PathBuf,
    pub line: u32,
    /// The bytes that `text` replaces.
    #[serde(flatten)]
    pub bytes: Range<usize>,
    pub text: String,
    /// Positions among the request's tests, the likeliest killer first.
    pub tests: Vec<usize>,
    /// Those that are already known to kill it.
    pub killers: Vec<usize>,
}

impl WarmRequest {
    /// `slowest` is the usual time of the slowest test, in seconds.
    pub fn new<'a>(context: &ToolContext, tests: impl Iterator<Item = &'a TestId>, slowest: f64) -> Self {
        let name = |id: &TestId| {
            let file = context.absolute(&id.file).display().to_string();
            TestId { file: file.as_str().into(), ..id.clone() }.to_string()
        };
        let stall_seconds = (slowest * STALL_FACTOR + STALL_MARGIN_SECONDS).min(1e6);
        Self { mutants: Vec::new(), sources: BTreeMap::new(), tests: tests.map(name).collect(), stall_seconds }
    }

    pub fn add(&mut self, mutant: WarmMutant, source: &str) {
        self.sources.entry(mutant.file.clone()).or_insert_with(|| source.to_owned());
        self.mutants.push(mutant);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WarmResult {
    /// A test failed with the mutant, and passed without it.
    Killed,
    Hung,
    /// The tests passed with the mutant. This does not prove that the mutant survives, since it was activated in a
    /// process where the code had already run.
    Passed,
}

impl WarmPlugin {
    /// Returns the plugin's records. If the runner fails or is stopped, those that it had written by then.
    pub fn try_mutants<Record: DeserializeOwned>(
        &self,
        context: &ToolContext,
        runner: &dyn Runner,
        request: &impl Serialize,
        chosen: &[Chosen],
    ) -> Result<Vec<Record>, ToolError> {
        let request = context.write("mutants.json", serde_json::to_vec(request).map_err(std::io::Error::from)?)?;
        let results = context.write("results.jsonl", "")?;
        for (name, text) in self.files {
            context.write(name, text)?;
        }
        let mut environment = context.environment.clone();
        environment.set("SPRAG_MUTANTS", request.display());
        environment.set("SPRAG_MUTANT_RESULTS", results.display());
        let option = match self.loading {
            Loading::ByPath { option } => format!("{option}={}", context.scratch().join(self.files[0].0).display()),
            Loading::ByName { option, search_path } => {
                let folder = context.scratch().display().to_string();
                environment.set(search_path, appended(context, search_path, ":", &folder));
                option.to_owned()
            }
        };
        let ran = runner.run(&context.with(&environment, vec![option])?, Some(chosen));
        if let Err(error @ (ToolError::Executor(_) | ToolError::Stopped { ending: Ending::Cancelled, .. })) = ran {
            return Err(error);
        }
        let lines = context.workspace.text(&results).unwrap_or_default();
        Ok(lines.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
    }
}

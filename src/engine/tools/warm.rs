//! Tries many mutants after one start of a runner.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::coverage::appended;
use super::executor::Ending;
use super::{Chosen, Runner, ToolContext, ToolError};

/// A runner's plugin that reads the file `SPRAG_MUTANTS`, and appends its results to `SPRAG_MUTANT_RESULTS`.
pub struct WarmPlugin {
    /// The names and texts of its files. The runner loads the first.
    pub(super) files: &'static [(&'static str, &'static str)],
    pub(super) loading: Loading,
    /// Whether the mutants must be in the checkout's files, behind switches. Otherwise it loads each one's source.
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
    pub mutants: Vec<WarmMutant>,
    /// The tests' ids, with their files as commands see them.
    pub tests: Vec<String>,
    /// One test counts as hung after this long.
    #[serde(rename = "stall_seconds", serialize_with = "as_seconds")]
    pub stall_limit: Duration,
}

#[derive(Serialize)]
pub struct WarmMutant {
    pub id: usize,
    /// As commands see it.
    pub file: PathBuf,
    pub line: u32,
    /// The whole file with the mutant in it.
    pub source: String,
    /// Positions among the request's tests, the likeliest killer first.
    pub tests: Vec<usize>,
}

/// A mutant is turned on in code that is already loaded, so passing there does not prove that it survives. Such a
/// mutant has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WarmResult {
    /// A test failed with the mutant, and passed without it.
    Killed,
    Hung,
}

impl WarmPlugin {
    /// Returns the results by the mutants' ids. If the runner fails or is stopped, those that it had by then.
    pub fn try_mutants(
        &self,
        context: &ToolContext,
        runner: &dyn Runner,
        request: &WarmRequest,
        chosen: &[Chosen],
    ) -> Result<Vec<(usize, WarmResult)>, ToolError> {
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

fn as_seconds<S: serde::Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(time.as_secs_f64())
}

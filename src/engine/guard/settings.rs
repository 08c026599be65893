use std::collections::BTreeMap;
use std::num::{NonZeroU8, NonZeroU32};
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::engine::plan::{PlanSettings, WorkflowSetting};
use crate::engine::runs::Setup;
use crate::engine::tools::custom::CustomCommand;

/// How tests, type checkers and linters are run.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Variables for the tools. Never secrets: a pull request's code can read them.
    pub env: BTreeMap<String, String>,
    /// Commands that install dependencies. If unset, they are detected. If empty, the tools on `PATH` are used.
    pub setup: Option<Vec<String>>,
    /// Seconds that one run of a tool may take, up to the server's limit. The default is 300.
    pub timeout: Option<NonZeroU32>,
    /// How many times a test is rerun on the base and on the head if its results differ.
    pub reruns: NonZeroU8,
    /// How many more times an added or edited test is run, to see whether it is flaky.
    pub new_test_reruns: u8,
    /// Tests whose failures are shown but do not fail the guard, each by its id or the end of it.
    pub quarantine: Vec<String>,
    /// Where results come from.
    pub source: Source,
    /// Which tests run.
    pub select: Select,
    /// The share of the changed lines that passing tests must run, such as 0.8. A smaller share fails the guard.
    #[serde(deserialize_with = "share")]
    #[schemars(range(min = 0, max = 1))]
    pub require_tested: Option<f64>,
    /// Whether the App tries mutants of the changed lines after a guard that passes.
    pub mutants: bool,
    /// Commands that write JUnit XML, in place of the detected test runners.
    pub tests: Option<Vec<CustomCommand>>,
    /// Commands that write SARIF, in place of the detected type checkers.
    pub types: Option<Vec<CustomCommand>>,
    /// Commands that write SARIF, in place of the detected linters.
    pub lint: Option<Vec<CustomCommand>>,
    /// Versions of toolchains by name, in place of those that the repository's files name.
    pub toolchains: BTreeMap<String, String>,
    /// Images such as `postgres:16`, in place of the workflow's or Compose file's services. They get `env`.
    pub services: Option<Vec<String>>,
    /// The workflow and job to follow, or `false` for none. Absent, the job that runs the tests is found.
    pub workflow: Option<WorkflowSetting>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// Sprag runs the tools.
    Sandbox,
    /// The JUnit artifacts of the repository's own workflows. Sprag executes nothing.
    Ci,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Select {
    /// The whole suite.
    All,
    /// Only the files that contain a test that the scan selects.
    Scan,
}

fn share<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    match Option::<f64>::deserialize(deserializer)? {
        Some(share) if !(0.0..=1.0).contains(&share) => {
            Err(D::Error::custom("it must be from 0 to 1, such as 0.8 for 80%"))
        }
        share => Ok(share),
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            env: BTreeMap::new(),
            setup: None,
            timeout: None,
            reruns: NonZeroU8::new(3).expect("3 is not 0"),
            new_test_reruns: 5,
            quarantine: Vec::new(),
            source: Source::Sandbox,
            select: Select::All,
            require_tested: None,
            mutants: true,
            tests: None,
            types: None,
            lint: None,
            toolchains: BTreeMap::new(),
            services: None,
            workflow: None,
        }
    }
}

impl Settings {
    /// The time allowed for rerunning tests with mixed results. It equals the timeout of one tool run.
    pub(super) fn rerun_budget(&self) -> Duration {
        Duration::from_secs(self.timeout.map_or(300, NonZeroU32::get).into())
    }

    pub fn for_runs(&self) -> Setup {
        Setup {
            variables: self.env.clone(),
            install: self.setup.clone(),
            tests: self.tests.clone(),
            types: self.types.clone(),
            lint: self.lint.clone(),
            plan: PlanSettings {
                toolchains: self.toolchains.clone(),
                services: self.services.clone(),
                workflow: self.workflow.clone(),
            },
            timeout: self.timeout.map(|seconds| Duration::from_secs(seconds.get().into())),
        }
    }
}

//! What a repository's settings say about the plan.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize)]
pub struct PlanSettings {
    pub toolchains: BTreeMap<String, String>,
    /// Images, in place of those that the repository's files name.
    pub services: Option<Vec<String>>,
    pub workflow: Option<WorkflowSetting>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "`false`, or a mapping with `file` and `job`")]
pub enum WorkflowSetting {
    Enabled(bool),
    Only(WorkflowJob),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkflowJob {
    /// The workflow's name in `.github/workflows`, such as `ci.yml`.
    pub file: String,
    /// The job's id. Absent, any job of the file.
    pub job: Option<String>,
}

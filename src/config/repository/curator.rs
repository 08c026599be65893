use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CuratorSettings {
    /// Labels that protect a test, in addition to `@critical` and `@regression-guard`.
    pub protect: Vec<String>,
    /// Ids of tests that await a rewrite.
    pub flagged: Vec<String>,
    /// The thresholds for reporting a test that never fails.
    pub dead_signal: DeadSignal,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DeadSignal {
    /// Days without a failure.
    pub days: u32,
    /// Commits in that time to the files that the test covers.
    pub churn: u32,
}

impl Default for DeadSignal {
    fn default() -> Self {
        Self { days: 180, churn: 10 }
    }
}

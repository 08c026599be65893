use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Benchmark {
    /// A shell command, run at the repository's root.
    pub command: String,
    /// What the command prints.
    #[serde(default)]
    pub format: BenchmarkFormat,
    /// How much worse a metric must get to count as a regression, as a fraction: 0.1 is 10%.
    #[serde(default = "default_threshold", deserialize_with = "fraction")]
    #[schemars(range(min = 0))]
    pub threshold: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum BenchmarkFormat {
    #[default]
    Json,
    PytestBenchmark,
    Go,
    Criterion,
    Hyperfine,
}

fn default_threshold() -> f64 {
    0.1
}

fn fraction<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let value = f64::deserialize(deserializer)?;
    let is_valid = value.is_finite() && value >= 0.0;
    if is_valid { Ok(value) } else { Err(D::Error::custom("it must be a fraction from 0, such as 0.1 for 10%")) }
}

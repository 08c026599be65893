//! `.github/sprag.yml`. The file is untrusted, so parsing has limits. Every error has a line number.

mod benchmarks;
mod curator;
mod location;
mod mistake;
mod outline;
mod pull_requests;
mod register;
#[cfg(test)]
mod tests;

pub use benchmarks::{Benchmark, BenchmarkFormat};
pub use curator::CuratorSettings;
pub use location::{ignored_settings, settings_path};
pub use pull_requests::{CommentPolicy, Skip, Stage, Stages};
pub use register::RegisterSettings;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::{Deserialize, Deserializer};

use crate::engine::model::decode_text;
use crate::engine::{guard, scan, scope};

/// The largest file that is read, unless the operator raises it.
pub const DEFAULT_SETTINGS_BYTES: usize = 256 << 10;

/// Sprag's settings for one repository. Every key is optional.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = ".github/sprag.yml")]
pub struct RepoSettings {
    /// The checks that run on a pull request.
    pub stages: Stages,
    /// When the pull request gets a comment. The checks run either way.
    #[serde(deserialize_with = "default_if_empty")]
    pub comment: CommentPolicy,
    /// Pull requests to leave alone.
    pub skip: Skip,
    /// How tests, type checkers and linters are run.
    pub guard: guard::Settings,
    /// How a change's reach is worked out.
    pub scan: scan::Settings,
    /// How requirements are traced to code and tests.
    pub scope: scope::Settings,
    /// Which tests curation must leave alone.
    pub curator: CuratorSettings,
    /// Commands whose metrics are compared between two commits.
    pub benchmarks: Vec<Benchmark>,
    /// Where explained regressions are written down.
    pub register: RegisterSettings,
}

fn default_if_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<CommentPolicy, D::Error> {
    Ok(Option::<CommentPolicy>::deserialize(deserializer)?.unwrap_or_default())
}

/// The first error in a settings file. The message puts text from the file in backticks.
#[derive(Clone, Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct SettingsError {
    pub line: u32,
    pub message: String,
}

impl RepoSettings {
    pub fn parse(bytes: &[u8]) -> Result<Self, SettingsError> {
        Self::parse_within(bytes, DEFAULT_SETTINGS_BYTES)
    }

    /// Parses a file of at most `limit` bytes. YAML aliases may not expand it far beyond that either.
    pub fn parse_within(bytes: &[u8], limit: usize) -> Result<Self, SettingsError> {
        if bytes.len() > limit {
            let message = format!(
                "the file is over the limit of {} KB. Shorten it, or have whoever runs Sprag raise `SPRAG_MAX_SETTINGS_KB`",
                limit >> 10
            );
            return Err(SettingsError { line: 1, message });
        }
        let text = decode_text(bytes);
        let options = serde_saphyr::options! {
            with_snippet: false,
            // Among other things, this reads a section with nothing in it as an empty one.
            null_as_string: true,
            budget: serde_saphyr::budget! {
                max_nodes: limit,
                max_total_scalar_bytes: limit.saturating_mul(4),
                enforce_alias_anchor_ratio: false,
            },
        };
        serde_saphyr::from_str_with_options::<Option<Self>>(&text, options)
            .map(Option::unwrap_or_default)
            .map_err(|error| mistake::explain(&error, &text))
    }

    pub fn runs(&self, stage: Stage) -> bool {
        self.stages.contains(stage)
    }

    /// A JSON Schema for editors, in the draft that most of them read.
    pub fn schema() -> schemars::Schema {
        SchemaSettings::draft07()
            .with(|settings| settings.inline_subschemas = true)
            .into_generator()
            .into_root_schema_for::<Self>()
    }
}

//! `.github/sprag.yml`

use crate::engine::{guard, scan, scope};

pub const SETTINGS_PATH: &str = ".github/sprag.yml";

#[derive(Clone, Debug, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct RepoSettings {
    pub guard: guard::Settings,
    pub scan: scan::Settings,
    pub scope: scope::Settings,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct SettingsError {
    pub line: u32,
    pub message: String,
}

impl RepoSettings {
    pub fn parse(bytes: &[u8]) -> Result<Self, SettingsError> {
        serde_saphyr::from_slice(bytes).map_err(|error| SettingsError { line: 1, message: error.to_string() })
    }
}

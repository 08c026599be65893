use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::engine::model::RepoPath;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RegisterSettings {
    /// The folder of the `REG-NNN.yaml` files.
    #[serde(deserialize_with = "folder")]
    #[schemars(with = "String")]
    pub path: RepoPath,
    /// Whether the App proposes new and resolved entries by pull request.
    pub propose: bool,
}

impl Default for RegisterSettings {
    fn default() -> Self {
        Self { path: RepoPath::new(".sprag/regressions"), propose: false }
    }
}

fn folder<'de, D: Deserializer<'de>>(deserializer: D) -> Result<RepoPath, D::Error> {
    let path = String::deserialize(deserializer)?;
    let inside = RepoPath::root().join(&path).filter(|inside| !inside.is_root() && !path.starts_with('/'));
    inside.ok_or_else(|| D::Error::custom("it must be a folder inside the repository, such as `.sprag/regressions`"))
}

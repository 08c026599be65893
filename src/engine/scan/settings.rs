//! The `scan` section of a repository's settings.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Category;
use crate::engine::model::Globs;
use crate::engine::selection::Depends;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "ScanSettings")]
pub struct Settings {
    /// Globs that add to each category's usual folders.
    pub categories: BTreeMap<Category, Globs>,
    /// Links that no analysis can see: for a glob of test files, the globs of the files that those tests depend on.
    #[schemars(with = "BTreeMap<String, Globs>")]
    pub depends: Depends,
}

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Category;
use crate::engine::model::Globs;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "ScanSettings")]
pub struct Settings {
    /// Globs that add to each category's usual folders.
    pub categories: BTreeMap<Category, Globs>,
    /// Links that no analysis can see: for a glob of test files, the globs of the files that those tests depend on.
    #[schemars(with = "BTreeMap<String, Globs>")]
    pub depends: BTreeMap<TestFiles, Globs>,
}

/// A valid glob, as a key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct TestFiles(String);

impl TestFiles {
    pub(super) fn globs(&self) -> Globs {
        Globs::new([&self.0]).unwrap_or_default()
    }
}

impl TryFrom<String> for TestFiles {
    type Error = globset::Error;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        Globs::new([&pattern]).map(|_| Self(pattern))
    }
}

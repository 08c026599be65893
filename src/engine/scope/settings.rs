//! The `scope` section of a repository's settings.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::engine::model::Globs;
use crate::engine::requirements::{AreaSettings, Conventions, IdPattern, TierPaths};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Regular expressions for further ids, beside `REQ-1`, `TC-1`, `FEAT-1` and `F-1`.
    pub id_patterns: Vec<IdPattern>,
    /// The Markdown files that declare requirements. By default `project/requirements` and `project/features`.
    pub index: Option<Globs>,
    /// The documents that link test cases to requirements. By default `tests/cases`.
    pub test_cases: Option<Globs>,
    /// Areas by name. They add to those of the index.
    pub areas: BTreeMap<String, AreaSettings>,
    /// The test files of each tier.
    pub tiers: TierPaths,
    /// Whether a `blocked` verdict fails a pull request's check.
    pub block_on_gaps: bool,
}

impl Settings {
    pub fn conventions(&self) -> Conventions<'_> {
        Conventions {
            id_patterns: &self.id_patterns,
            index: self.index.as_ref(),
            test_cases: self.test_cases.as_ref(),
            areas: &self.areas,
            tiers: &self.tiers,
        }
    }
}

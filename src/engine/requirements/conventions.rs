//! A repository's settings for how its requirements are written, where they differ from the defaults.

use std::collections::BTreeMap;

use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::engine::model::Globs;

#[derive(Clone, Copy)]
pub struct Conventions<'a> {
    pub id_patterns: &'a [IdPattern],
    pub index: Option<&'a Globs>,
    pub test_cases: Option<&'a Globs>,
    pub areas: &'a BTreeMap<String, AreaSettings>,
    pub tiers: &'a TierPaths,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AreaSettings {
    /// The ids that belong to the area.
    pub requirements: Vec<String>,
    /// The files that belong to the area.
    pub paths: Globs,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TierPaths {
    pub unit: Globs,
    pub component: Globs,
    pub integration: Globs,
    pub contract: Globs,
    pub e2e: Globs,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct IdPattern(#[schemars(with = "String")] pub(super) Regex);

impl TryFrom<String> for IdPattern {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        // Strip `^` and `$`: ids are matched as whole tokens within a line, which is what the anchors are meant to say.
        let inner = pattern.strip_prefix('^').unwrap_or(&pattern);
        let inner = inner.strip_suffix('$').filter(|rest| !rest.ends_with('\\')).unwrap_or(inner);
        match RegexBuilder::new(inner).size_limit(1 << 20).build() {
            Ok(regex) if regex.is_match("") => Err(format!("`{pattern}` matches empty text. Use `+` in place of `*`")),
            Ok(regex) => Ok(Self(regex)),
            Err(error) => {
                let error = error.to_string();
                let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                Err(format!("`{pattern}` is not a regular expression: {cause}"))
            }
        }
    }
}

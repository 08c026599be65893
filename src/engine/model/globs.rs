use std::borrow::Cow;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};

use super::RepoPath;

/// Patterns for paths from the repository's root. `*` stays within a folder, `**` crosses folders, and a folder's
/// name stands for all that it holds. A pattern that starts with `!` excludes, and the last pattern that matches
/// decides. A list of only such patterns matches everything else.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Globs {
    patterns: Vec<String>,
    set: GlobSet,
}

impl Globs {
    pub fn new(patterns: impl IntoIterator<Item = impl Into<String>>) -> Result<Self, globset::Error> {
        let patterns: Vec<String> = patterns.into_iter().map(Into::into).collect();
        let mut set = GlobSetBuilder::new();
        for pattern in &patterns {
            let pattern = pattern.strip_prefix('!').unwrap_or(pattern).trim_start_matches("./").trim_matches('/');
            for form in [pattern, &format!("{pattern}/**")] {
                set.add(GlobBuilder::new(form).literal_separator(true).build()?);
            }
        }
        Ok(Self { patterns, set: set.build()? })
    }

    pub fn matches(&self, path: &RepoPath) -> bool {
        let excludes = |pattern: &String| pattern.starts_with('!');
        if !self.patterns.iter().any(excludes) {
            return self.set.is_match(path.as_str());
        }
        // The set holds two globs for each pattern, so halving a glob's index gives its pattern.
        match self.set.matches(path.as_str()).into_iter().max() {
            Some(last) => !excludes(&self.patterns[last / 2]),
            None => self.patterns.iter().all(excludes),
        }
    }

    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns
    }
}

impl Eq for Globs {}

impl TryFrom<Vec<String>> for Globs {
    type Error = globset::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        Self::new(patterns)
    }
}

impl From<Globs> for Vec<String> {
    fn from(globs: Globs) -> Self {
        globs.patterns
    }
}

impl schemars::JsonSchema for Globs {
    fn schema_name() -> Cow<'static, str> {
        "Globs".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        Vec::<String>::json_schema(generator)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn an_exclusion_takes_away_exactly_what_it_matches(
            wanted in "(a|b|a/b|\\*\\*)",
            unwanted in "(a|b|a/b|\\*/a)",
            path in "([ab]/){0,2}[ab]",
        ) {
            let path = RepoPath::new(path);
            let matches = |patterns: &[&str]| Globs::new(patterns.iter().copied()).unwrap().matches(&path);
            let exclusion = format!("!{unwanted}");
            let (wanted, unwanted, exclusion) = (wanted.as_str(), unwanted.as_str(), exclusion.as_str());
            prop_assert_eq!(matches(&[wanted, exclusion]), matches(&[wanted]) && !matches(&[unwanted]));
            prop_assert_eq!(matches(&[exclusion]), !matches(&[unwanted]));
            prop_assert_eq!(matches(&[wanted, exclusion, unwanted]), matches(&[wanted, unwanted]));
        }
    }
}

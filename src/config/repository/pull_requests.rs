//! What the App does on a pull request, and on which.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::engine::model::{Globs, RepoPath};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Scan,
    Guard,
    Scope,
}

// A key with no value means all of them, as no key does: only `[]` turns every check off.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Stages(Option<Vec<Stage>>);

impl Stages {
    pub fn contains(&self, stage: Stage) -> bool {
        self.0.as_ref().is_none_or(|stages| stages.contains(&stage))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CommentPolicy {
    #[default]
    Auto,
    Always,
    OnFailure,
    Never,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Skip {
    /// Skip drafts until they are ready for review.
    pub drafts: bool,
    /// Skip pull requests by these logins, such as `dependabot[bot]`.
    pub authors: Vec<String>,
    /// Skip pull requests with any of these labels.
    pub labels: Vec<String>,
    /// Skip pull requests that change nothing but these paths.
    pub paths: Globs,
}

impl Skip {
    /// Why a pull request is skipped, with names in backticks. GitHub ignores letter case in logins and labels.
    pub fn reason(&self, is_draft: bool, author: &str, labels: &[impl AsRef<str>]) -> Option<String> {
        let lists =
            |names: &[String], name: &str| names.iter().any(|listed| listed.to_lowercase() == name.to_lowercase());
        if self.drafts && is_draft {
            return Some("it is a draft, and `skip.drafts` is set".to_owned());
        }
        if lists(&self.authors, author) {
            return Some(format!("`{author}` is in `skip.authors`"));
        }
        let label = labels.iter().map(AsRef::as_ref).find(|label| lists(&self.labels, label))?;
        Some(format!("the label `{label}` is in `skip.labels`"))
    }

    /// Whether `paths` matches every changed path, and there is at least one. Pass both names of a renamed file.
    pub fn covers<'a>(&self, changed: impl IntoIterator<Item = &'a RepoPath>) -> bool {
        let mut changed = changed.into_iter().peekable();
        changed.peek().is_some() && changed.all(|path| self.paths.matches(path))
    }
}

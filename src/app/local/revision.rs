//! A commit as a person names it in a slash command.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A tag, a branch or a hash, perhaps with steps back, as in `main~3`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub name: String,
    pub steps: String,
}

impl Revision {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), steps: String::new() }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (name, steps) = text.split_at(text.find(['~', '^']).unwrap_or(text.len()));
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "._-/+@".contains(c)) && !name.starts_with('-');
        let is_ref = gix::validate::reference::name(format!("refs/tags/{name}").as_str().into()).is_ok();
        let are_steps = steps.chars().all(|c| c.is_ascii_digit() || "~^".contains(c));
        (is_plain && is_ref && are_steps && text.len() <= 200).then(|| Self { name: name.into(), steps: steps.into() })
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, self.steps)
    }
}

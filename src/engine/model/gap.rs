use serde::{Deserialize, Serialize};

/// Evidence that is missing. What a gap covers was not checked, and is never shown as passed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Gap {
    /// A stable kebab-case name, such as `unparsed-file`.
    pub kind: String,
    /// Plain text: the cause and, where there is one, the remedy. Names from the repository stand in backticks.
    pub message: String,
}

impl Gap {
    pub fn new(kind: &str, message: impl Into<String>) -> Self {
        Self { kind: kind.to_owned(), message: message.into() }
    }
}

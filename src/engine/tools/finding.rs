use serde::{Deserialize, Serialize};

use crate::engine::model::RepoPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Severity {
    Error,
    Warning,
}

/// A problem that a type checker or linter reports.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Finding {
    pub file: RepoPath,
    /// 1 for a finding about a whole file.
    pub line: u32,
    /// The tool's own code, such as `F401`.
    pub rule: String,
    pub severity: Severity,
    pub message: String,
}

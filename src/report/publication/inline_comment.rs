use std::ops::Range;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::engine::model::{CommitId, RepoPath};
use crate::report::document::{Document, plural};

const MARKER: &str = "<!-- sprag:findings ";
const MAX_KEYS: usize = 200;
const LONGEST_TEXT: usize = 6_000;

/// A review comment on the changed line that is to blame for some findings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InlineComment {
    pub file: RepoPath,
    pub line: u32,
    /// The first line of a multi-line comment. `line` is the last.
    #[serde(default)]
    pub start_line: Option<u32>,
    /// Whether its lines are proved to be the cause, and not just suspected.
    #[serde(default)]
    pub is_proved: bool,
    keys: Vec<String>,
    text: String,
    /// An alternative comment text that includes a GitHub suggestion to replace the commented lines.
    #[serde(default)]
    suggestion: Option<String>,
}

impl InlineComment {
    /// Each finding is identified by a key that does not change when lines move.
    pub fn new(file: RepoPath, line: u32, findings: impl IntoIterator<Item = String>, text: &Document) -> Self {
        let mut keys: Vec<String> = findings.into_iter().map(|name| hex::encode(&Sha256::digest(name)[..5])).collect();
        keys.sort();
        keys.dedup();
        keys.truncate(MAX_KEYS);
        Self {
            file,
            line,
            keys,
            text: text.markdown_within(LONGEST_TEXT),
            start_line: None,
            is_proved: false,
            suggestion: None,
        }
    }

    pub fn proved(self) -> Self {
        Self { is_proved: true, ..self }
    }

    /// Moves the comment to the lines that the suggestion replaces, unless the text is too long to show in full.
    pub fn suggesting(self, lines: Range<u32>, text: &Document) -> Self {
        let Some(text) = Some(text.markdown()).filter(|text| text.len() <= LONGEST_TEXT) else { return self };
        Self {
            line: lines.end - 1,
            start_line: (lines.len() > 1).then_some(lines.start),
            suggestion: Some(text),
            ..self
        }
    }

    /// A suggestion replaces the lines that its comment is attached to, so it is omitted if the comment is elsewhere.
    pub fn body(&self, is_in_place: bool) -> String {
        let text = self.suggestion.as_ref().filter(|_| is_in_place).unwrap_or(&self.text);
        format!("{MARKER}{} -->\n{text}", self.keys.join(" "))
    }

    /// Whether this is one of Sprag's inline comments, and is not marked as resolved.
    pub fn is_open(body: &str) -> bool {
        body.starts_with(MARKER)
    }

    /// Whether a comment's body mentions any of this comment's findings.
    pub fn is_told_by(&self, body: &str) -> bool {
        let keys = body.strip_prefix(MARKER).and_then(|rest| rest.lines().next()).unwrap_or_default();
        keys.split(' ').any(|key| self.keys.iter().any(|own| own == key))
    }

    /// The new body of an inline comment whose findings are gone, but which has replies.
    pub fn resolved(body: &str, head: CommitId) -> String {
        let text = body.split_once('\n').map_or("", |(_, text)| text.trim_end()).replace("```suggestion", "```");
        format!(
            "**Resolved:** no longer found at {head}.\n\n<details><summary>What was found</summary>\n\n{text}\n\n</details>\n"
        )
    }

    /// The body of the review that holds the inline comments. GitHub requires one, and it remains after they are
    /// deleted.
    pub fn introduction(remarks: usize) -> String {
        format!("Notes on {} of this commit. Each is removed once it is fixed.", plural(remarks, "line"))
    }
}

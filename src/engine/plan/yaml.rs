//! A workflow or Compose file, and the lines that its parts stand on.

use serde_json::Value;

use crate::engine::model::Gap;
use crate::engine::repo::Snapshot;
use crate::engine::wording::EnvironmentGap;

pub(super) struct YamlFile {
    pub path: String,
    pub value: Value,
    text: String,
}

impl YamlFile {
    /// `None` if there is no such file, or with a gap if it does not parse.
    pub fn read(snapshot: &Snapshot, path: &str, gaps: &mut Vec<Gap>) -> Option<Self> {
        let text = snapshot.text(path)?;
        // Parse `on`, `yes` and `no` as strings and not as booleans, as GitHub does.
        let options = serde_saphyr::options! {
            with_snippet: false,
            strict_booleans: true,
        };
        match serde_saphyr::from_str_with_options::<Value>(&text, options) {
            Ok(value) => Some(Self { path: path.to_owned(), value, text }),
            Err(error) => {
                gaps.push(EnvironmentGap::UnparsedYaml { path, error: &error.to_string() }.into());
                None
            }
        }
    }

    /// The first line from `start` on that holds this text, or else `start`.
    pub fn line_of(&self, text: &str, start: usize) -> usize {
        self.find_line(start, |line| line.contains(text)).unwrap_or(start)
    }

    /// The line after `previous` on which a step's command or action begins.
    pub fn line_of_step(&self, first_line: &str, previous: usize) -> usize {
        let is_step = |line: &str| line.contains(first_line) && !line.contains("name:");
        self.find_line(previous + 1, is_step).unwrap_or(previous)
    }

    fn find_line(&self, start: usize, is_wanted: impl Fn(&str) -> bool) -> Option<usize> {
        let mut lines = (1..).zip(self.text.lines()).skip(start.saturating_sub(1));
        lines.find(|(_, line)| !line.trim_start().starts_with('#') && is_wanted(line)).map(|(number, _)| number)
    }

    pub fn source(&self, line: usize) -> String {
        format!("{}:{line}", self.path)
    }
}

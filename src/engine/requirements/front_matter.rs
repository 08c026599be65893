//! The YAML block at the top of a Markdown file.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;
use serde_saphyr::{MessageFormatter, UserMessageFormatter};

/// A block between two `---` lines that is not at the very top counts as front matter only if it has one of these keys.
const KEYS: [&str; 5] = ["area", "id", "path", "paths", "requirement_id"];
/// Keys that may be written by mistake for `paths`.
const LIKE_PATHS: [&str; 14] = [
    "applies_to",
    "code",
    "directories",
    "dirs",
    "file",
    "files",
    "folder",
    "folders",
    "glob",
    "globs",
    "include",
    "modules",
    "sources",
    "src",
];

#[derive(Debug, Default)]
pub struct FrontMatter {
    /// Its 0-based range of lines, including both delimiters.
    pub lines: Range<usize>,
    /// A parse error's 1-based line and cause. Broken front matter has no values.
    pub error: Option<(u32, String)>,
    values: BTreeMap<String, (u32, Value)>,
}

impl FrontMatter {
    pub fn read(lines: &[&str]) -> Self {
        let is_rule = |line: &&str| line.trim().len() >= 3 && line.trim().bytes().all(|c| c == b'-');
        let Some(start) = lines.iter().position(is_rule) else { return Self::default() };
        let above = lines[..start].iter().filter(|line| !line.trim().is_empty()).count();
        let rest = &lines[start + 1..];
        let length = rest.iter().position(|line| is_rule(line) || line.trim_end() == "...");
        let block = &rest[..length.unwrap_or(rest.len())];
        let opens_with_key =
            block.iter().find(|line| !line.trim().is_empty() && !line.starts_with('#')).and_then(|line| key_of(line));
        let has_our_key = block.iter().filter_map(|line| key_of(line)).any(|key| KEYS.contains(&key.as_str()));
        let is_fenced =
            lines[..start].iter().any(|line| line.trim_start().starts_with("```") || line.starts_with("~~~"));
        let is_front_matter = match above {
            0 => opens_with_key.is_some() || (has_our_key && length.is_some()),
            1..=3 => opens_with_key.is_some() && has_our_key && !is_fenced,
            _ => false,
        };
        if !is_front_matter {
            return Self::default();
        }
        let line_of = |at: usize| (start + 2 + at) as u32;
        if length.is_none() {
            return Self { error: Some((start as u32 + 1, "no `---` closes it".to_owned())), ..Self::default() };
        }
        let mut front = Self { lines: start..start + block.len() + 2, ..Self::default() };
        match serde_saphyr::from_str::<Option<BTreeMap<String, Value>>>(&block.join("\n")) {
            Ok(values) => {
                for (key, value) in values.unwrap_or_default() {
                    let key = normal(&key);
                    let at = block.iter().position(|line| key_of(line).as_ref() == Some(&key));
                    front.values.insert(key, (line_of(at.unwrap_or(0)), value));
                }
            }
            Err(error) => {
                let at = error.location().map_or(0, |at| at.line().saturating_sub(1) as usize).min(block.len());
                front.error =
                    Some((line_of(at), UserMessageFormatter.format_message(error.original_error()).into_owned()));
            }
        }
        front
    }

    /// Returns the keys that look like mistakes for a missing `area` or `paths`, each with its line and the key it
    /// resembles. Other keys are ignored, since they belong to other tools.
    pub fn mistaken_keys(&self) -> Vec<(u32, &str, &'static str)> {
        let mut mistaken = Vec::new();
        for (key, (line, _)) in &self.values {
            let texts = self.get(key).and_then(|(_, texts)| texts).unwrap_or_default();
            let holds_glob =
                texts.iter().any(|text| text.contains('*') && text.contains(['/', '.']) && !text.contains(' '));
            let resembles = |known: &str| strsim::damerau_levenshtein(key, known) <= 1;
            let meant = if resembles("area") {
                "area"
            } else if resembles("paths") || key.ends_with("_paths") || LIKE_PATHS.contains(&key.as_str()) || holds_glob
            {
                "paths"
            } else {
                continue;
            };
            if !self.values.contains_key(meant) {
                mistaken.push((*line, key.as_str(), meant));
            }
        }
        mistaken
    }

    /// Returns the key's line, and its value or list entries as strings. The inner `None` means that the value, or
    /// an entry of the list, is not a scalar.
    pub fn get(&self, key: &str) -> Option<(u32, Option<Vec<String>>)> {
        let text = |value: &Value| match value {
            Value::String(text) => Some(text.trim().to_owned()),
            Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
            _ => None,
        };
        match self.values.get(key)? {
            (_, Value::Null) => None,
            (line, Value::Array(entries)) => Some((*line, entries.iter().map(text).collect())),
            (line, value) => Some((*line, text(value).map(|text| vec![text]))),
        }
    }
}

fn key_of(line: &str) -> Option<String> {
    let key = line.split_once(':')?.0.trim().trim_matches(['"', '\'']);
    let is_key = key.starts_with(char::is_alphabetic) && key.chars().all(|c| c.is_alphanumeric() || "_- ".contains(c));
    is_key.then(|| normal(key))
}

fn normal(key: &str) -> String {
    key.trim().to_lowercase().replace(['-', ' '], "_")
}

//! Line coverage as other tools report it: LCOV, Cobertura, JaCoCo and Go's profiles.

mod paths;
#[cfg(test)]
mod tests;
mod text;
mod xml;

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::utf8::Utf8;
use crate::engine::model::coverage::Lines;
use crate::engine::repo::Snapshot;
use crate::engine::tools::coverage::{FileHits, LineHits};

/// How many bytes from the start of a file [`Format::of`] needs.
pub const SIGNATURE_BYTES: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Lcov,
    GoProfile,
    /// Cobertura or JaCoCo.
    Xml,
}

/// The lines of each file, under the path that the report gives it.
#[derive(Debug, Default)]
pub struct CoverageReport {
    files: BTreeMap<String, ReportedLines>,
    /// The folders that its paths may be relative to.
    roots: Vec<String>,
}

#[derive(Debug, Default)]
struct ReportedLines {
    executable: Vec<Range<u32>>,
    ran: Vec<Range<u32>>,
}

#[derive(Debug, thiserror::Error)]
pub enum CoverageError {
    #[error("it is a coverage report that is cut off: the tool that wrote it stopped before the end")]
    Truncated,
    #[error("it is a coverage report that is not well-formed: {0}")]
    Malformed(String),
    #[error("it is not a JUnit test report, and has the coverage of no file of this commit")]
    NoFile,
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Format {
    /// The format of a file that starts with these bytes, if it is a coverage report.
    pub fn of(start: &[u8]) -> Option<Self> {
        static SIGNATURE: LazyLock<Regex> = LazyLock::new(|| {
            let prologue = r"(?:<\?[^>]*>|<!--(?s:.*?)-->|<!DOCTYPE[^>]*>|\s)*";
            let pattern = format!(r"^\s*(?:(TN:|SF:)|(mode: (?:set|count|atomic))|{prologue}<(?:coverage|report)\b)");
            Regex::new(&pattern).expect("a valid pattern")
        });
        let mut start = Utf8::new(start);
        let found = SIGNATURE.captures(start.peek(1).ok()?)?;
        Some(match (found.get(1), found.get(2)) {
            (Some(_), _) => Self::Lcov,
            (_, Some(_)) => Self::GoProfile,
            _ => Self::Xml,
        })
    }

    pub fn read(self, source: impl Read) -> Result<CoverageReport, CoverageError> {
        let source = Utf8::new(source);
        match self {
            Self::Lcov => text::read_lcov(source),
            Self::GoProfile => text::read_go_profile(source),
            Self::Xml => xml::read(source),
        }
    }
}

impl CoverageReport {
    fn file(&mut self, path: &str) -> &mut ReportedLines {
        self.files.entry(path.replace('\\', "/")).or_default()
    }

    /// The lines of the commit's files. A path that fits no file, or several equally well, is left out.
    pub fn of_commit(self, snapshot: &Snapshot) -> Result<LineHits, CoverageError> {
        let reported: Vec<&str> = self.files.keys().map(String::as_str).collect();
        let paths = paths::resolve(&reported, &self.roots, snapshot.files().map(|entry| &entry.path));
        let mut hits = LineHits::new();
        for (path, lines) in paths.into_iter().zip(self.files.into_values()) {
            let Some(path) = path else { continue };
            let (executable, ran) = (Lines::of_ranges(lines.executable), Lines::of_ranges(lines.ran));
            hits.entry(path.clone()).or_default().add(&FileHits { executable, ran, is_partial: false });
        }
        if hits.is_empty() { Err(CoverageError::NoFile) } else { Ok(hits) }
    }
}

impl ReportedLines {
    fn add(&mut self, first: u32, last: u32, has_run: bool) {
        let lines = first..last.saturating_add(1);
        self.ran.extend(has_run.then(|| lines.clone()));
        self.executable.push(lines);
    }
}

/// Counts can be too large for any integer, and some tools let them overflow into negative numbers.
fn has_run(count: &str) -> Option<bool> {
    count.trim().parse::<f64>().ok().map(|count| count != 0.0)
}

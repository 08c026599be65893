use serde::{Deserialize, Serialize};

use super::InlineComment;
use crate::engine::model::{Location, RepoPath, TestId};
use crate::report::document::{Document, Text, code, message, strong};

/// GitHub's limit is 65,535 bytes.
pub(super) const LARGEST_TEXT: usize = 64_000;
pub(super) const LONGEST_HEADLINE: usize = 1_500;
/// Every fifty annotations cost one API call, and nobody reads more than this.
const MAX_ANNOTATIONS: usize = 200;

/// In the order in which the comment lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Check {
    Guard,
    Scan,
    Scope,
}

impl Check {
    pub const ALL: [Self; 3] = [Self::Guard, Self::Scan, Self::Scope];

    pub fn word(self) -> &'static str {
        match self {
            Self::Guard => "guard",
            Self::Scan => "scan",
            Self::Scope => "scope",
        }
    }

    pub fn name(self) -> String {
        format!("sprag / {}", self.word())
    }
}

/// GitHub lets a required check pass on `Success`, `Neutral` and `Skipped`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Conclusion {
    Failure,
    ActionRequired,
    Neutral,
    Success,
    Skipped,
    Cancelled,
}

impl Conclusion {
    pub fn word(self) -> &'static str {
        match self {
            Self::Failure => "failure",
            Self::ActionRequired => "action_required",
            Self::Neutral => "neutral",
            Self::Success => "success",
            Self::Skipped => "skipped",
            Self::Cancelled => "cancelled",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Progress {
    Starting,
    Queued,
    Running,
    /// A failure has been reproduced, and other tests still run.
    Failing(Box<CheckResult>),
    AwaitingCi,
    Done(Box<CheckResult>),
}

impl Progress {
    pub fn result(&self) -> Option<&CheckResult> {
        if let Self::Done(result) = self { Some(result) } else { None }
    }

    /// The result so far, even if the check has not ended.
    pub fn findings(&self) -> Option<&CheckResult> {
        if let Self::Done(result) | Self::Failing(result) = self { Some(result) } else { None }
    }

    /// A check run's title and summary.
    pub fn describe(&self) -> (&str, &str) {
        match self {
            Self::Starting => ("Queued", "Waiting for a worker to fetch and analyse this commit."),
            Self::Queued => ("Waiting for a worker", "The tests start as soon as a worker is free to run them."),
            Self::Running => {
                ("Running", "The tests, type checker and linter run on the merge base and on this commit.")
            }
            Self::AwaitingCi => {
                ("Waiting for CI", "The verdict follows when all workflows of this commit have finished.")
            }
            Self::Failing(result) | Self::Done(result) => (&result.title, &result.report),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Level {
    Failure,
    Warning,
    Notice,
}

impl Level {
    pub fn word(self) -> &'static str {
        match self {
            Self::Failure => "failure",
            Self::Warning => "warning",
            Self::Notice => "notice",
        }
    }
}

/// GitHub shows its title and message as plain text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Annotation {
    pub level: Level,
    pub file: RepoPath,
    pub line: u32,
    /// The last line, if it covers several.
    #[serde(default)]
    pub end_line: Option<u32>,
    pub title: String,
    pub message: String,
}

impl Annotation {
    pub(super) fn new(level: Level, at: &Location, title: &str, message: &str) -> Self {
        let lines: Vec<String> = message.trim().lines().map(|line| Text::from(line).plain()).collect();
        let title = shorten(&Text::from(title).plain(), 200);
        let message = if lines.is_empty() { title.clone() } else { shorten(&lines.join("\n"), 1000) };
        Self { level, file: at.file.clone(), line: at.line.max(1), end_line: None, title, message }
    }
}

/// One check's part of the summary comment, as Markdown. Its size is limited so that all three checks always fit in one
/// comment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Brief {
    /// One line. The comment opens with the headline of the most severe check.
    pub headline: String,
    pub body: String,
    /// Shown if something failed, and collapsed otherwise.
    pub evidence: String,
    pub folded: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub conclusion: Conclusion,
    pub title: String,
    pub report: String,
    pub annotations: Vec<Annotation>,
    /// `None` if the check reached no verdict. Earlier inline comments are then kept.
    #[serde(rename = "remarks")]
    pub inline_comments: Option<Vec<InlineComment>>,
    /// The tests that `/sprag accept` can waive.
    pub acceptable: Vec<TestId>,
    /// The tests that the guard saw fail on the head, for the scope.
    #[serde(default)]
    pub failing: Vec<TestId>,
    /// The quarantined tests that fail, which do not block the scope.
    #[serde(default)]
    pub quarantined: Vec<TestId>,
    /// The guard has never worked on this repository, and is tried again once it has.
    #[serde(default)]
    pub is_not_set_up: bool,
    /// A maintainer can let the code run, with a button.
    #[serde(rename = "awaits_leave")]
    pub awaits_approval: bool,
    /// Set on the scope's result if a missing or failing test blocks it.
    pub is_blocked: bool,
    /// Whether this replaces the result that its check run was completed with.
    #[serde(default)]
    pub is_amended: bool,
    /// Set on the scan's result if only documents, comments or layout changed.
    #[serde(default)]
    pub reaches_no_code: bool,
    /// Whether surviving mutants have been added to it.
    #[serde(default)]
    pub(super) has_survivors: bool,
    /// Set on the guard's result if tests ran on the head.
    #[serde(default)]
    pub(super) has_run_tests: bool,
    pub(super) brief: Brief,
    /// Replaces `brief` once the guard has run the tests.
    #[serde(default)]
    pub(super) brief_after_tests: Option<Box<Brief>>,
}

impl CheckResult {
    pub(super) fn new(conclusion: Conclusion, title: &str, report: &Document) -> Self {
        Self {
            conclusion,
            title: shorten(title.trim_end_matches('.'), 200),
            report: report.markdown_within(LARGEST_TEXT - 2_000),
            annotations: Vec::new(),
            inline_comments: None,
            acceptable: Vec::new(),
            failing: Vec::new(),
            quarantined: Vec::new(),
            is_not_set_up: false,
            awaits_approval: false,
            is_blocked: false,
            is_amended: false,
            reaches_no_code: false,
            has_survivors: false,
            has_run_tests: false,
            brief: Brief::default(),
            brief_after_tests: None,
        }
    }

    pub(super) fn headline(mut self, headline: Text) -> Self {
        self.brief.headline = Document::saying(headline).markdown_within(LONGEST_HEADLINE);
        self
    }

    pub(super) fn body(mut self, body: &Document) -> Self {
        self.brief.body = body.markdown_within(11_000);
        self
    }

    pub(super) fn evidence(mut self, evidence: &Document) -> Self {
        self.brief.evidence = evidence.markdown_within(3_000);
        self
    }

    pub(super) fn folded(mut self, folded: &Document) -> Self {
        self.brief.folded = folded.markdown_within(4_000);
        self
    }

    /// Adds annotations, keeping the most severe and dropping duplicates.
    pub(super) fn annotated(mut self, annotations: impl IntoIterator<Item = Annotation>) -> Self {
        self.annotations.extend(annotations.into_iter().filter(|annotation| !annotation.file.is_root()));
        self.annotations.sort();
        self.annotations.dedup();
        if self.annotations.len() > MAX_ANNOTATIONS {
            self.report += &format!("\n*Only {MAX_ANNOTATIONS} of {} places are annotated.*\n", self.annotations.len());
            self.annotations.truncate(MAX_ANNOTATIONS);
        }
        self
    }

    /// Adapts `newer` so that it can overwrite this result's check run. `None` if the check run has an annotation that
    /// `newer` lacks, since GitHub cannot remove annotations.
    pub fn amended_to(&self, newer: &Self) -> Option<Self> {
        if !self.annotations.iter().all(|note| newer.annotations.contains(note)) {
            return None;
        }
        let added = newer.annotations.iter().filter(|note| !self.annotations.contains(note));
        let annotations = self.annotations.iter().chain(added).cloned().collect();
        let mut amended = Self { annotations, is_amended: self.is_amended, ..newer.clone() };
        amended.is_amended |= amended != *self;
        Some(amended)
    }

    /// Reports an error that the change introduces in the settings file.
    pub fn add_mistake_in_settings(&mut self, file: &str, line: u32, cause: &str) {
        let cause = shorten(cause, 300);
        let warning = strong("Fix the settings before merging,")
            + " or Sprag will use the defaults. "
            + code(format!("{file}:{line}"));
        let warning = Document::saying(warning + ": " + message(&cause) + ".").markdown_within(1_500);
        self.report = format!("{warning}\n{}", self.report);
        for brief in [&mut self.brief].into_iter().chain(self.brief_after_tests.as_deref_mut()) {
            brief.headline = format!("{warning}\n{}", brief.headline);
        }
        self.title = format!("A mistake in {file}. {}", self.title);
        self.annotations
            .insert(0, Annotation::new(Level::Failure, &Location::new(file, line), "Invalid settings", &cause));
        if self.conclusion == Conclusion::Success {
            self.conclusion = Conclusion::Neutral;
        }
    }
}

pub(super) fn shorten(text: &str, most_characters: usize) -> String {
    match text.char_indices().nth(most_characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

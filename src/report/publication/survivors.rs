//! Surviving mutants, as advice on the result of a guard that passed.

use super::{Annotation, CheckResult, Conclusion, Level};
use crate::engine::mutants::{MutantReport, Survivor};
use crate::report::document::{Document, Text, plural};
use crate::report::mutants::{headline, placed_sentence, sentence};

const MAX_SHOWN: usize = 7;
/// The size limit for the section on mutants. A guard's result reserves this much space in the check's report and in
/// the comment.
const LARGEST_SECTION: usize = 2_000;
const LARGEST_LINE: usize = 500;
const TITLE: &str = "Surviving mutant";

/// `None` if there is nothing to add: no mutant survived, the guard did not pass, or it already shows survivors.
pub fn with_survivors(guard: &CheckResult, report: &MutantReport) -> Option<CheckResult> {
    let first = report.survived.first()?;
    let has_passed =
        matches!(guard.conclusion, Conclusion::Success | Conclusion::Neutral) && guard.inline_comments.is_some();
    if !has_passed || guard.has_survivors {
        return None;
    }
    let shown = &report.survived[..report.survived.len().min(MAX_SHOWN)];
    let mut amended = CheckResult { is_amended: true, has_survivors: true, ..guard.clone() };
    // The check run has the earlier annotations already, so the new ones go last.
    amended.annotations.extend(shown.iter().map(annotation));

    let mut section = Document::new();
    section.heading("Mutants").paragraph(headline(report)).list(shown.iter().map(placed_sentence)).gaps(&report.gaps);
    amended.report = format!("{}\n\n{}", guard.report.trim_end(), section.markdown_within(LARGEST_SECTION));

    let survived = plural(report.survived.len(), "mutant");
    let link = if report.survived.len() == 1 { " survived. " } else { " survived, such as this one. " };
    let line = Document::saying(Text::from(survived) + link + placed_sentence(first)).markdown_within(LARGEST_LINE);
    amended.brief.body = format!("{}\n\n{line}", guard.brief.body.trim_end()).trim_start().to_owned();
    Some(amended)
}

fn annotation(survivor: &Survivor) -> Annotation {
    let message = sentence(survivor, |code| format!("`{code}`").into()).plain();
    Annotation::new(Level::Notice, &survivor.location, TITLE, &message)
}

use super::{Annotation, CheckResult, Conclusion, Level};
use crate::engine::scope::{ScopeReport, Verdict};
use crate::report::document::{Document, Text, code};
use crate::report::scope as wording;

pub fn scope(report: &ScopeReport, block_on_gaps: bool) -> CheckResult {
    let (conclusion, level) = match report.verdict {
        Verdict::ShipReady => (Conclusion::Success, Level::Warning),
        Verdict::Blocked if block_on_gaps => (Conclusion::Failure, Level::Failure),
        Verdict::Blocked | Verdict::NotConfigured => (Conclusion::Neutral, Level::Warning),
    };
    let notes = wording::annotations(report).into_iter().map(|(at, text)| Annotation::new(level, &at, "Scope", &text));
    let mut result = CheckResult::new(conclusion, &wording::headline(report).plain(), &wording::document(report));
    result.brief.headline = wording::summary(report).markdown_within(super::result::LONGEST_HEADLINE);
    let areas = Text::some_of(report.selection.impacted_areas().map(|area| code(&area.name)), 10);
    if !areas.is_empty() {
        result = result.folded(&Document::saying(Text::from("Areas in scope: ") + areas + "."));
    }
    result.is_blocked = report.verdict == Verdict::Blocked;
    result.annotated(notes)
}

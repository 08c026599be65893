use crate::engine::analyst::risk::{Area, Factor, Month, RECENT_DAYS, RiskReport};
use crate::report::document::{Document, Text, code, message, plural, strong};

const MAX_AREAS: usize = 50;
const MAX_MONTHS: usize = 12;

pub fn document(report: &RiskReport) -> Document {
    let mut document = Document::new();
    let counts = match report.areas.len() {
        0 => format!("None of {} is at risk", plural(report.modules, "module")),
        some => format!("At risk: {some} of {}", plural(report.modules, "module")),
    };
    document.paragraph(strong(counts) + " at " + code(report.commit.short()) + ".");
    let row = |area: &Area| {
        [
            code(&area.path),
            Text::join(area.factors().into_iter().map(Factor::name), ", "),
            message(recommendation(area)),
        ]
    };
    document.table(["Module", "Factors", "What to do"], report.areas.iter().take(MAX_AREAS).map(row));
    if report.areas.len() > MAX_AREAS {
        document.paragraph(
            Text::from(format!("These are the first {MAX_AREAS}. ")) + code("sprag risk --format json") + " lists all.",
        );
    }
    let months = &report.months[report.months.len().saturating_sub(MAX_MONTHS)..];
    let name = |month: &Month| month.first_day.strftime("%Y-%m").to_string();
    let row = |month: &Month| {
        let [to_detect, to_fix] =
            [month.to_detect, month.to_fix].map(|days| days.map_or("-".into(), |days| days.to_string()));
        [name(month), month.regressions.to_string(), to_detect, to_fix].map(Text::from)
    };
    document.section("Median days to detect and to fix", |section| {
        section.table(["Detected in", "Regressions", "To detect", "To fix"], months.iter().map(row));
        section.chart("Days to detect", months.iter().filter_map(|month| Some((name(month), month.to_detect?))));
        section.chart("Days to fix", months.iter().filter_map(|month| Some((name(month), month.to_fix?))));
    });
    document.gaps(&report.gaps);
    document
}

/// The advice for one high-risk module. Names from the repository are in backticks.
pub(super) fn recommendation(area: &Area) -> String {
    let advice = |factor| match (factor, &area.most_complex) {
        (Factor::LowCoverage, _) => {
            format!("Add tests: they run {}% of its lines.", area.coverage.unwrap_or_default().floor())
        }
        (Factor::HighComplexity, Some(function)) if !function.name.is_empty() => {
            format!("Split `{}` (line {}, complexity {}).", function.name, function.line, function.complexity)
        }
        (Factor::HighComplexity, function) => {
            format!(
                "Split the function at line {} (complexity {}).",
                function.as_ref().map_or(1, |at| at.line),
                area.complexity()
            )
        }
        (Factor::FrequentChange, _) => {
            format!("Pin its behaviour with tests: {} commits changed it in {RECENT_DAYS} days.", area.commits)
        }
        (Factor::PastRegressions, _) => format!("Look for the common cause of {}.", area.regressions.join(", ")),
    };
    area.factors().into_iter().map(advice).collect::<Vec<_>>().join(" ")
}

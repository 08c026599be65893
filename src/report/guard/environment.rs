//! What the head's tools ran with.

use crate::engine::guard::GuardReport;
use crate::report::document::{Document, Text, code};

/// Says nothing where the repository names no toolchain or service.
pub(super) fn line(document: &mut Document, report: &GuardReport) {
    let programs = report.environment.toolchains.iter().chain(&report.environment.services);
    let programs: Vec<Text> = programs.map(|used| code(format!("{} {}", used.name, used.version))).collect();
    if programs.is_empty() {
        return;
    }
    let tools = report.tests.tools.iter().chain(&report.types.tools).chain(&report.lint.tools);
    let tools = Text::join(tools.map(code), ", ");
    let start = if tools.is_empty() { Text::from("Prepared") } else { Text::from("Ran ") + tools };
    document.paragraph(start + " with " + Text::join(programs, ", ") + ".");
}

//! What type checkers and linters found.

use super::{Room, list_some};
use crate::engine::guard::{GuardReport, ToolFinding};
use crate::engine::tools::Severity;
use crate::report::document::{Document, Text, code, message, plural};

pub(super) fn errors(document: &mut Document, report: &GuardReport, room: Room) {
    for (heading, changes) in [("New type errors", &report.types), ("New lint errors", &report.lint)] {
        document.section(heading, |section| list_some(section, changes.errors().map(line), room.by_name));
    }
}

pub(super) fn warnings(document: &mut Document, report: &GuardReport, room: Room) {
    let new = report.types.new.iter().chain(&report.lint.new);
    list_some(document, new.filter(|new| new.finding.severity == Severity::Warning).map(line), room.by_name);
}

pub(super) fn resolved(document: &mut Document, report: &GuardReport, room: Room) {
    let resolved = || report.types.resolved.iter().chain(&report.lint.resolved);
    document.fold(plural(resolved().count(), "finding") + " resolved", |fold| {
        list_some(fold, resolved().map(line), room.by_name)
    });
}

fn line(found: &ToolFinding) -> Text {
    code(format!("{}:{}", found.finding.file, found.finding.line)) + " " + description(found)
}

pub(super) fn description(ToolFinding { finding, .. }: &ToolFinding) -> Text {
    let first_line = finding.message.lines().next().unwrap_or_default();
    message(first_line.chars().take(400).collect::<String>()) + " (" + code(&finding.rule) + ")"
}

//! Where the results come from, and what history knows of the tests.

use super::{Room, list_some};
use crate::engine::guard::GuardReport;
use crate::engine::model::GapKind;
use crate::report::document::{Document, Text, code, plural};
use crate::report::test_names::test_id;

pub(super) fn sides(report: &GuardReport) -> Text {
    let (head, base) = (code(report.head.short()), code(report.base.short()));
    if let Some(earlier) = report.reused_from {
        let reuse = Text::from(". These are the results of ") + code(earlier.short()) + ", which has the same files.";
        return head + " against its merge base " + base + reuse;
    }
    match report.is_from_ci {
        true => Text::from("The results of CI on ") + head + " against those on " + base + ".",
        false => head + " against its merge base " + base + ".",
    }
}

pub(super) fn notes(document: &mut Document, report: &GuardReport, room: Room) {
    if report.is_from_ci && report.tests.blocking_failures().next().is_some() {
        let older = report.gaps.iter().any(|gap| gap.kind == GapKind::OlderBaseline);
        document.paragraph(
            Text::from("These failures come from CI, and were not reproduced by Sprag.")
                + if older { " The base has no results, so an ancestor's were used." } else { "" },
        );
    }
    let known = report.known_flakes.iter().map(|(test, record)| {
        let (flakes, runs) = (plural(record.flakes as usize, "time"), plural(record.runs as usize, "run"));
        let last = record.last_flake.map(|flake| format!(", last on {}", flake.at.strftime("%F")));
        test_id(test) + format!(" is known to be flaky: it has flaked {flakes} in {runs}{}.", last.unwrap_or_default())
    });
    list_some(document, known, room.in_detail);
}

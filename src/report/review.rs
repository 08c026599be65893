//! The three reports of one change, together.

use serde::Serialize;

use super::document::Document;
use super::json::Versioned;
use super::{guard, scan, scope};
use crate::engine::guard::GuardReport;
use crate::engine::model::Gap;
use crate::engine::scan::ScanReport;
use crate::engine::scope::ScopeReport;

#[derive(Clone, Copy)]
pub struct Reports<'a> {
    pub scan: Option<&'a ScanReport>,
    pub scope: Option<&'a ScopeReport>,
    pub guard: Option<&'a GuardReport>,
}

#[derive(Serialize)]
struct Parts<A, B, C> {
    scan: Option<A>,
    scope: Option<B>,
    guard: Option<C>,
}

impl<'a> Reports<'a> {
    /// Each part is the complete document of its own command. The top-level gaps combine those of all parts.
    pub fn json(self) -> impl Serialize {
        let lists = [
            self.scan.map(|scan| &scan.gaps),
            self.scope.map(|scope| &scope.gaps),
            self.guard.map(|guard| &guard.gaps),
        ];
        let mut gaps: Vec<&'a Gap> = lists.into_iter().flatten().flatten().collect();
        gaps.sort();
        gaps.dedup();
        let parts = Parts {
            scan: self.scan.map(|report| Versioned::new(scan::json(report), &report.gaps)),
            scope: self.scope.map(|report| Versioned::new(scope::json(report), &report.gaps)),
            guard: self.guard.map(|report| Versioned::new(guard::json(report), &report.gaps)),
        };
        Versioned::new(parts, gaps)
    }

    /// The verdict comes first, as on a pull request.
    pub fn markdown(self) -> String {
        let parts = [
            ("Guard", self.guard.map(guard::document)),
            ("Scan", self.scan.map(scan::document)),
            ("Scope", self.scope.map(scope::document)),
        ];
        let titled = parts
            .into_iter()
            .filter_map(|(title, part)| Some(format!("## {title}\n\n{}", part?.markdown().trim_end())));
        titled.collect::<Vec<_>>().join("\n\n")
    }

    /// The verdict comes last, so that it stays visible in a terminal.
    pub fn text(self) -> String {
        let terminal = |document: Document| document.terminal();
        let parts = [
            ("SCAN", self.scan.map(scan::document).map(terminal)),
            ("SCOPE", self.scope.map(scope::document).map(terminal)),
            ("GUARD", self.guard.map(guard::text)),
        ];
        let titled =
            parts.into_iter().filter_map(|(title, part)| Some(format!("==== {title} ====\n\n{}", part?.trim_end())));
        titled.collect::<Vec<_>>().join("\n\n")
    }
}

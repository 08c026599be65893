//! Combines the results of all packages into one report.

use rustc_hash::FxHashMap;

use super::package_pair::PackagePair;
use super::transfers::Transfers;
use super::{Doubt, GuardReport};
use crate::engine::model::test_run::Outcome;
use crate::engine::model::{Gap, GapKind, RepoPath, TestId};
use crate::engine::repo::Change;
use crate::engine::runs::{Obstacle, Pair};
use crate::engine::tools::CheckKind;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Affected {
    Base,
    Head,
    Both,
}

impl Affected {
    /// For a problem on the head, which the base may have too.
    pub fn head_and(base_too: bool) -> Self {
        if base_too { Self::Both } else { Self::Head }
    }
}

pub(super) struct ReportBuilder {
    pub report: GuardReport,
    /// For each test that the head reported, the best outcome among its cases.
    pub outcomes: FxHashMap<TestId, Outcome>,
    /// For each changed file that a linter looked at, its findings on the head.
    pub lint_findings: FxHashMap<RepoPath, usize>,
    pub transfers: Transfers,
}

impl ReportBuilder {
    pub fn new(change: &Change) -> Self {
        let report = GuardReport {
            base: change.base,
            head: change.head,
            tests: Default::default(),
            types: Default::default(),
            lint: Default::default(),
            doubts: Vec::new(),
            gaps: Vec::new(),
            files: Vec::new(),
            is_reached_only_by_failing_tests: false,
            selection: Default::default(),
            environment: Default::default(),
            is_from_ci: false,
            known_flakes: Vec::new(),
            seen_on_base: Default::default(),
            seen_on_head: Default::default(),
        };
        Self {
            report,
            outcomes: FxHashMap::default(),
            lint_findings: FxHashMap::default(),
            transfers: Transfers::default(),
        }
    }

    pub fn gap(&mut self, package: &PackagePair, side: Affected, kind: GapKind, clause: &str) {
        self.add_gap(Gap::new(kind, sentence(package, side, clause)));
    }

    /// Makes the verdict inconclusive, unless the change cannot reach the package. A problem on the head alone proves
    /// that it can.
    pub fn doubt(&mut self, package: &PackagePair, side: Affected, kind: GapKind, clause: &str, output: &str) {
        let gap = Gap::new(kind, sentence(package, side, clause));
        if !package.is_reached && side != Affected::Head {
            self.add_gap(Gap { message: gap.message + " The change does not reach that package.", ..gap });
        } else if self.add_gap(gap.clone()) {
            self.report.doubts.push(Doubt { gap, output: output.to_owned(), is_on_base: side != Affected::Head });
        }
    }

    pub fn obstacle(&mut self, package: &PackagePair, side: Affected, obstacle: &Obstacle) {
        self.doubt(package, side, obstacle.kind.gap_kind(), &obstacle.cause, &obstacle.output);
    }

    /// Skips duplicates: a failed install blocks every tool, but should be reported once.
    pub fn add_gap(&mut self, gap: Gap) -> bool {
        let is_new = !self.report.gaps.contains(&gap);
        self.report.gaps.extend(is_new.then_some(gap));
        is_new
    }

    /// For a problem that belongs to no package.
    pub fn add_doubt(&mut self, gap: Gap) {
        if self.add_gap(gap.clone()) {
            self.report.doubts.push(Doubt { gap, output: String::new(), is_on_base: false });
        }
    }

    pub fn note_outcomes(&mut self, pairs: &[Pair]) {
        for test in pairs.iter().filter_map(|pair| pair.head.as_ref()).filter(|test| !test.id.is_step()) {
            let best = self.outcomes.entry(test.id.definition()).or_insert(test.outcome);
            if test.outcome == Outcome::Passed || *best == Outcome::Skipped {
                *best = test.outcome;
            }
        }
    }

    pub fn note_absent_kinds(&mut self, packages: &[PackagePair]) {
        let units = || packages.iter().flat_map(|package| package.base.iter().chain(&package.head));
        let has = |kind| units().flat_map(|unit| &unit.checkers).any(|checker| checker.kind() == kind);
        let kinds = [
            ("test runner", units().any(|unit| unit.runner.is_some())),
            ("type checker", has(CheckKind::Types)),
            ("linter", has(CheckKind::Lint)),
        ];
        let absent: Vec<&str> = kinds.into_iter().filter(|(_, is_there)| !is_there).map(|(kind, _)| kind).collect();
        let absent = match absent.split_last() {
            Some((last, [])) => (*last).to_owned(),
            Some((last, others)) => format!("{} or {last}", others.join(", ")),
            None => return,
        };
        self.add_gap(Gap::new(GapKind::NoTool, format!("No {absent} is set up.")));
    }
}

fn sentence(package: &PackagePair, side: Affected, clause: &str) -> String {
    let side = match side {
        Affected::Base => "the base",
        Affected::Head => "the head",
        Affected::Both => "both sides",
    };
    let root = &package.latest().package.root;
    let place = if root.is_root() { String::new() } else { format!(" in `{root}`") };
    format!("On {side}{place}, {}.", clause.trim_end_matches('.'))
}

//! Combines the results of all packages into one report.

use rustc_hash::FxHashMap;

use super::package_pair::PackagePair;
use super::transfers::Transfers;
use super::{Doubt, GuardReport};
use crate::engine::model::test_run::Outcome;
use crate::engine::model::{Gap, RepoPath, TestId};
use crate::engine::repo::Change;
use crate::engine::runs::{Obstacle, Pair};
use crate::engine::tools::CheckKind;
use crate::engine::wording::{Affected, GuardGap, PackageGap};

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
            changed_lines: None,
            reused_from: None,
            takes_no_commands: false,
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

    pub fn gap(&mut self, package: &PackagePair, side: Affected, cause: PackageGap) {
        self.add_gap(cause.at(&package.latest().package.root, side));
    }

    /// Records a problem that makes the verdict inconclusive. If the change cannot affect the package, it is only
    /// reported as a gap. A problem that occurs only on the head shows that the change does affect the package.
    pub fn doubt(&mut self, package: &PackagePair, side: Affected, cause: PackageGap, output: &str) {
        let gap = cause.at(&package.latest().package.root, side);
        if !package.is_reached && side != Affected::Head {
            self.add_gap(GuardGap::PackageNotReached { gap: &gap });
        } else if self.add_gap(gap.clone()) {
            self.report.doubts.push(Doubt { gap, output: output.to_owned(), is_on_base: side != Affected::Head });
        }
    }

    pub fn obstacle(&mut self, package: &PackagePair, side: Affected, obstacle: &Obstacle) {
        self.doubt(
            package,
            side,
            PackageGap::Obstacle { kind: obstacle.kind.gap_kind(), cause: &obstacle.cause },
            &obstacle.output,
        );
    }

    /// Skips duplicates: a failed install blocks every tool, but should be reported once.
    pub fn add_gap(&mut self, gap: impl Into<Gap>) -> bool {
        let gap = gap.into();
        let is_new = !self.report.gaps.contains(&gap);
        self.report.gaps.extend(is_new.then_some(gap));
        is_new
    }

    /// Records a problem that belongs to no package, and makes the verdict inconclusive.
    pub fn add_doubt(&mut self, gap: impl Into<Gap>) {
        let gap = gap.into();
        if self.add_gap(gap.clone()) {
            self.report.doubts.push(Doubt { gap, output: String::new(), is_on_base: false });
        }
    }

    /// Adds what the checkers found while the tests ran.
    pub fn add_checks(&mut self, checks: Self) {
        let GuardReport { types, lint, gaps, doubts, .. } = checks.report;
        self.report.gaps.retain(|gap| !gaps.contains(gap));
        self.report.gaps.splice(..0, gaps);
        self.report.doubts.retain(|doubt| doubts.iter().all(|other| other.gap != doubt.gap));
        self.report.doubts.splice(..0, doubts);
        self.report.types = types;
        self.report.lint = lint;
        self.lint_findings = checks.lint_findings;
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
        let runner = units().all(|unit| unit.runner.is_none());
        let type_checker = !has(CheckKind::Types);
        let linter = !has(CheckKind::Lint);
        if runner || type_checker || linter {
            let has_other_checks = units().any(|unit| unit.has_workflow_checks());
            self.add_gap(GuardGap::ToolsAbsent { runner, type_checker, linter, has_other_checks });
        }
    }
}

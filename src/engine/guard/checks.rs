//! Runs one package's type checkers and linters on both sides.

use super::builder::ReportBuilder;
use super::package_pair::PackagePair;
use super::{Sides, ToolFinding, baseline, findings};
use crate::engine::model::RepoPath;
use crate::engine::repo::{Change, FileChange};
use crate::engine::runs::{Attempt, Checkout, ObstacleKind, RunError, Unit};
use crate::engine::tools::{CheckKind, Checker, Finding, Severity};
use crate::engine::wording::{Affected, CheckerStop, MissingBaseline, PackageGap};

type Results = Option<Attempt<Vec<Finding>>>;
type Run<'a> = &'a dyn Fn(&Unit, Option<&[RepoPath]>) -> Result<Attempt<Vec<Finding>>, RunError>;

pub(super) fn judge(
    sides: &Sides,
    package: &PackagePair,
    all: &[PackagePair],
    builder: &mut ReportBuilder,
) -> Result<(), RunError> {
    if package.is_deleted(sides.inputs) {
        return Ok(());
    }
    let mut checkers: Vec<&dyn Checker> = Vec::new();
    for checker in package.head.iter().chain(&package.base).flat_map(|unit| &unit.checkers) {
        checkers.extend(checkers.iter().all(|other| other.name() != checker.name()).then_some(*checker));
    }
    for checker in checkers {
        let root = &package.latest().package.root;
        let inner = all.iter().filter_map(|other| unit_with(&other.head, checker)).map(|unit| &unit.package.root);
        let inner = inner.filter(|inner| *inner != root && inner.is_under(root.as_str())).collect();
        let check = Check { sides, package, checker, inner };
        let (base, head) = check.run()?;
        check.judge(base, head, builder);
    }
    Ok(())
}

fn unit_with<'a, 'u>(unit: &'a Option<Unit<'u>>, checker: &dyn Checker) -> Option<&'a Unit<'u>> {
    unit.as_ref().filter(|unit| unit.checkers.iter().any(|own| own.name() == checker.name()))
}

struct Check<'a> {
    sides: &'a Sides<'a>,
    package: &'a PackagePair<'a>,
    checker: &'a dyn Checker,
    /// Packages below this one that run the same tool themselves.
    inner: Vec<&'a RepoPath>,
}

impl Check<'_> {
    fn change(&self) -> &Change {
        self.sides.inputs.change
    }

    fn is_own(&self, path: &RepoPath) -> bool {
        !self.inner.iter().any(|root| path.is_under(root.as_str()))
    }

    /// The changed files that the tool reads, by their names on one side.
    fn changed_files(&self, unit: &Unit, path_of: fn(&FileChange) -> Option<&RepoPath>) -> Vec<RepoPath> {
        let is_file = |path: &RepoPath| unit.package.snapshot.entry(path.as_str()).is_some_and(|entry| entry.is_file());
        let paths = self.change().files.iter().filter_map(path_of).filter(|path| self.is_own(path) && is_file(path));
        paths.filter(|path| path.is_under(unit.package.root.as_str()) && self.checker.reads(path)).cloned().collect()
    }

    fn run(&self) -> Result<(Results, Results), RunError> {
        let [base, head] = [&self.package.base, &self.package.head].map(|unit| unit_with(unit, self.checker));
        let is_by_file = base.iter().chain(&head).all(|unit| self.goes_by_file(unit));
        let side = |unit: Option<&Unit>, path_of, run: Run| {
            let Some(unit) = unit else { return Ok(None) };
            let files = is_by_file.then(|| self.changed_files(unit, path_of));
            let files = files.as_deref();
            let found: Attempt<Vec<Finding>> = if files == Some(&[]) { Ok(Vec::new()) } else { run(unit, files)? };
            let is_wanted = |at: &Finding| self.is_own(&at.file) && files.is_none_or(|files| files.contains(&at.file));
            Ok::<_, RunError>(Some(
                found.map(|found| self.downgrade_unlinted(found.into_iter().filter(is_wanted).collect())),
            ))
        };
        let Sides { base: old, head: new, .. } = self.sides;
        let on_base =
            side(base, FileChange::old_path, &|unit, files| baseline::findings(old, unit, self.checker, files))?;
        let on_head = side(head, FileChange::new_path, &|unit, files| new.run_checker(unit, self.checker, files))?;
        // Unpinned dependencies may have changed since the base's findings were cached.
        let is_cached = base.is_some_and(|unit| !old.has_checked(unit, self.checker));
        if is_cached && self.has_new_errors(&on_base, &on_head) {
            let afresh =
                |unit: &Unit, files: Option<&[RepoPath]>| baseline::fresh_findings(old, unit, self.checker, files);
            return Ok((side(base, FileChange::old_path, &afresh)?, on_head));
        }
        Ok((on_base, on_head))
    }

    /// A lint error in a file that the project's CI lints on neither side is only a warning.
    fn downgrade_unlinted(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        let scope = |side: &Checkout| side.run_context().lint_scope(self.checker.name(), side.index().snapshot());
        if self.checker.kind() == CheckKind::Lint
            && findings.iter().any(|finding| finding.severity == Severity::Error)
            && let Some((base, head)) = scope(&self.sides.base).zip(scope(&self.sides.head))
        {
            let is_outside = |finding: &&mut Finding| base.leaves_out(&finding.file) && head.leaves_out(&finding.file);
            findings.iter_mut().filter(is_outside).for_each(|finding| finding.severity = Severity::Warning);
        }
        findings
    }

    fn goes_by_file(&self, unit: &Unit) -> bool {
        let sets_it = |path: &RepoPath| self.checker.is_set_by(path) && unit.package.root.is_under(path.folder());
        self.checker.works_file_by_file(&unit.package) && !self.change().files.iter().any(|file| sets_it(file.path()))
    }

    fn has_new_errors(&self, base: &Results, head: &Results) -> bool {
        let (Some(Ok(base)), Some(Ok(head))) = (base, head) else { return false };
        self.difference(base, head).0.iter().any(|finding| finding.severity == Severity::Error)
    }

    /// The new findings, and the resolved ones.
    fn difference(&self, base: &[Finding], head: &[Finding]) -> (Vec<Finding>, Vec<Finding>) {
        let snapshots = [&self.sides.base, &self.sides.head].map(|side| side.index().snapshot());
        findings::difference(base, head, snapshots, self.change())
    }

    fn judge(&self, base: Results, head: Results, builder: &mut ReportBuilder) {
        let (name, package) = (self.checker.name(), self.package);
        let has_run_on_base = matches!(&base, Some(Ok(_)));
        match (base, head) {
            (base, None) if self.may_have_run(&base) => {
                builder.doubt(package, Affected::Head, PackageGap::CheckerRemoved { checker: name }, "");
            }
            (_, None) => {}
            (base, Some(Err(obstacle))) if obstacle.kind == ObstacleKind::Missing && !self.may_have_run(&base) => {
                let cause = PackageGap::Obstacle { kind: obstacle.kind.gap_kind(), cause: &obstacle.cause };
                builder.gap(package, Affected::head_and(base.is_some()), cause);
            }
            (base, Some(Err(obstacle))) => {
                builder.obstacle(package, Affected::head_and(base.is_some() && !has_run_on_base), &obstacle)
            }
            (Some(Ok(base)), Some(Ok(head))) => self.compare(&base, head, builder),
            (None, Some(Ok(head))) if self.is_new_code() => self.compare(&[], head, builder),
            (base, Some(Ok(head))) => {
                let cause = match &base {
                    Some(Err(obstacle)) => MissingBaseline::Obstacle { cause: &obstacle.cause },
                    _ => MissingBaseline::NoChecker { checker: name },
                };
                self.judge_without_baseline(cause, head, builder);
            }
        }
    }

    /// A per-file tool is not started if no file changed, so an empty result does not prove that it is installed.
    fn may_have_run(&self, base: &Results) -> bool {
        let Some(unit) = unit_with(&self.package.base, self.checker).filter(|_| matches!(base, Some(Ok(_)))) else {
            return false;
        };
        let was_started = !self.goes_by_file(unit) || !self.changed_files(unit, FileChange::old_path).is_empty();
        was_started || matches!(baseline::findings(&self.sides.base, unit, self.checker, None), Ok(Ok(_)))
    }

    fn is_new_code(&self) -> bool {
        let unit = self.package.latest();
        !self
            .sides
            .base
            .index()
            .snapshot()
            .under(unit.package.root.as_str())
            .iter()
            .any(|entry| unit.speaks(&entry.path))
    }

    fn compare(&self, base: &[Finding], head: Vec<Finding>, builder: &mut ReportBuilder) {
        let name = self.checker.name();
        let stop_in = |findings: &[Finding]| findings.iter().find(|at| self.checker.stops_at(at)).cloned();
        let (base_stop, head_stop) = (stop_in(base), stop_in(&head));
        if let Some(on_base) = &base_stop {
            let at = head_stop.as_ref().unwrap_or(on_base);
            let stop = CheckerStop { checker: name, file: &at.file, line: at.line, message: &at.message };
            if head_stop.is_none() {
                return self.judge_without_baseline(MissingBaseline::CheckerStopped { stop }, head, builder);
            }
            builder.doubt(self.package, Affected::Both, PackageGap::CheckerStopped { stop }, "");
        }
        let (new, resolved) = self.difference(base, &head);
        self.record(&head, new, if head_stop.is_some() { Vec::new() } else { resolved }, builder);
    }

    /// Without a baseline, an error on a line that the change wrote is new. For any other error, that is unknown.
    fn judge_without_baseline(&self, cause: MissingBaseline, head: Vec<Finding>, builder: &mut ReportBuilder) {
        let is_written = |at: &Finding| self.change().file(&at.file).is_some_and(|file| file.adds_line(at.line));
        let (new, others): (Vec<_>, Vec<_>) = head.iter().cloned().partition(is_written);
        let errors = others.iter().filter(|at| at.severity == Severity::Error);
        let errors: Vec<String> = errors.map(|at| format!("{}:{}: {}", at.file, at.line, at.message)).collect();
        if errors.is_empty() {
            builder.gap(self.package, Affected::Base, PackageGap::NoBaseline { cause });
        } else {
            let gap = PackageGap::NoBaselineForErrors { cause, checker: self.checker.name() };
            builder.doubt(self.package, Affected::Base, gap, &errors[..errors.len().min(10)].join("\n"));
        }
        self.record(&head, new, Vec::new(), builder);
    }

    fn record(&self, head: &[Finding], mut new: Vec<Finding>, resolved: Vec<Finding>, builder: &mut ReportBuilder) {
        let tool = self.checker.name().to_owned();
        if self.checker.kind() == CheckKind::Lint {
            new.retain(|at| at.severity == Severity::Error || self.change().file(&at.file).is_some());
            for file in self.changed_files(self.package.latest(), FileChange::new_path) {
                let count = head.iter().filter(|at| at.file == file).count();
                *builder.lint_findings.entry(file).or_default() += count;
            }
        }
        let changes = match self.checker.kind() {
            CheckKind::Types => &mut builder.report.types,
            CheckKind::Lint => &mut builder.report.lint,
        };
        // Packages that import each other's sources report the same errors.
        for (list, found) in [(&mut changes.new, new), (&mut changes.resolved, resolved)] {
            let known: std::collections::BTreeSet<Finding> = list.iter().map(|at| at.finding.clone()).collect();
            let found = found.into_iter().filter(|finding| !known.contains(finding));
            list.extend(found.map(|finding| ToolFinding { tool: tool.clone(), finding }));
        }
        if !changes.tools.contains(&tool) {
            changes.tools.push(tool);
        }
    }
}

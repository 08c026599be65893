//! Runs one package's tests on both sides, and decides how far the two runs can be trusted.

use std::cell::RefCell;
use std::time::Duration;

use rustc_hash::FxHashSet;

use super::builder::ReportBuilder;
use super::causes::OldCauses;
use super::package_pair::PackagePair;
use super::reproduction::ran;
use super::sorting::{self, Sorted};
use super::{Counts, Mode, Sides, baseline, expected};
use crate::engine::model::test_run::{Outcome, WHOLE_FILE};
use crate::engine::model::{RepoPath, TestId};
use crate::engine::runs::{
    self, Attempt, Checkout, Instance, ObstacleKind, Pair, Reference, RunError, Side, SuiteRun, Unit,
};
use crate::engine::tools::coverage::{LineHits, WantedLines};
use crate::engine::tools::error_line;
use crate::engine::wording::{Affected, MissingBaseline, PackageGap};

type Results = Option<Attempt<SuiteRun>>;

/// What later steps need of one package's runs.
#[derive(Default)]
pub(super) struct SuiteResult {
    pub pairs: Vec<Pair>,
    /// This field and the following ones describe the head's run.
    pub lines: Option<Result<LineHits, String>>,
    pub seconds: f64,
    longest_stall: Duration,
}

impl SuiteResult {
    pub fn head_tests(&self) -> impl Iterator<Item = &Instance> {
        self.pairs.iter().filter_map(|pair| pair.head.as_ref()).filter(|test| !test.id.is_step())
    }

    /// The stall limit for rerunning some of the package's tests. It allows time for compiling first.
    pub fn stall_limit(&self) -> Duration {
        runs::confirmation_limit(self.longest_stall, 0.0)
    }
}

/// One package's results on the base.
#[derive(Default)]
pub(super) struct BaseRun {
    results: Results,
    is_cached: bool,
}

/// Takes the base's results from the cache, or else runs its tests.
pub(super) fn run_base(sides: &Sides, package: &PackagePair) -> Result<BaseRun, RunError> {
    let suite = Suite::new(sides, package);
    if suite.files.as_ref().is_some_and(Vec::is_empty) {
        return Ok(BaseRun::default());
    }
    // With shared services, use cached base results only if they passed and this is not a rerun. A cached failure may
    // come from another job's environment, and the base cannot be rerun to check that once the head has run.
    let Mode { shares_services, is_rerun, .. } = sides.inputs.mode;
    let has_passed = |base: &SuiteRun| {
        base.run.load_failures.is_empty() && !base.run.results.iter().any(|it| it.outcome.is_failure())
    };
    Ok(match suite.cached_base().filter(|base| !shares_services || !is_rerun && base.as_ref().is_ok_and(has_passed)) {
        None => BaseRun { results: suite.run(&sides.base, &package.base, None)?, is_cached: false },
        results => BaseRun { results, is_cached: true },
    })
}

/// Runs the head's tests and compares them with the base's. `lines` are those that the run should record.
pub(super) fn judge(
    sides: &Sides,
    package: &PackagePair,
    BaseRun { results: base, is_cached }: BaseRun,
    lines: Option<WantedLines>,
    builder: &mut ReportBuilder,
) -> Result<SuiteResult, RunError> {
    let suite = Suite::new(sides, package);
    if suite.files.as_ref().is_some_and(Vec::is_empty) {
        builder.gap(package, Affected::Both, PackageGap::NoneSelected);
        suite.record_head(Vec::new(), Counts::default(), builder);
        return Ok(SuiteResult { lines: lines.map(|_| Ok(LineHits::new())), ..SuiteResult::default() });
    }
    // The base timed out, and the change cannot affect this package. Skip the head: it would take as long, and could
    // not change the verdict.
    if let Some(Err(obstacle)) = &base
        && obstacle.kind == ObstacleKind::TimedOut
        && !package.is_reached
    {
        builder.obstacle(package, Affected::Base, obstacle);
        return Ok(SuiteResult::default());
    }
    let head = suite.run_head(&base, lines)?;
    head.iter().flatten().for_each(|head| builder.report.seen_on_head.add(head));
    base.iter().flatten().filter(|_| !is_cached).for_each(|base| builder.report.seen_on_base.add(base));
    let is_stale = !suite.compare(base, &head, is_cached, builder)?;
    if is_stale && sides.inputs.mode.shares_services {
        // Do not rerun the base. It could fail because of data that the head left in the shared services, and the
        // head's failures would then look pre-existing.
        builder.doubt(package, Affected::Base, PackageGap::BaseChangedAfterHead, "");
        suite.record_head(Vec::new(), head.iter().flatten().map(baseline::counts).next().unwrap_or_default(), builder);
    } else if is_stale {
        let base = suite.run(&sides.base, &package.base, None)?;
        base.iter().flatten().for_each(|base| builder.report.seen_on_base.add(base));
        suite.compare(base, &head, false, builder)?;
    }
    let SuiteRun { lines, seconds, longest_stall, .. } = head.and_then(Result::ok).unwrap_or_default();
    Ok(SuiteResult { pairs: suite.pairs.take(), lines, seconds, longest_stall })
}

/// Whether coverage instrumentation may have broken the head's run as a whole, in a way that rerunning single tests
/// would not reveal.
fn may_be_broken_by_instrument(base: Option<&SuiteRun>, head: &Attempt<SuiteRun>) -> bool {
    let head = match head {
        Ok(head) => head,
        Err(obstacle) => return !matches!(obstacle.kind, ObstacleKind::Missing | ObstacleKind::Install),
    };
    let symptoms = |suite: &SuiteRun| {
        let run = &suite.run;
        let has_unexplained_exit = suite.complaint.is_some() && (run.has_stray_error || !run.has_failures());
        [
            run.load_failures.len(),
            run.cut_short.is_some().into(),
            has_unexplained_exit.into(),
            run.results.is_empty().into(),
        ]
    };
    let before = base.map(symptoms).unwrap_or_default();
    head.lines.is_some() && symptoms(head).into_iter().zip(before).any(|(now, before)| now > before)
}

/// `None` means all files, for example if the package's tests can be found only by running it.
fn selected_files(sides: &Sides, package: &PackagePair) -> Option<Vec<RepoPath>> {
    let runs = |file: &RepoPath| package.base.iter().chain(&package.head).any(|unit| unit.runs(file));
    let files =
        sides.inputs.test_files.filter(|_| sides.head.index().tests().iter().any(|test| runs(&test.id.file)))?;
    Some(files.iter().filter(|file| runs(file)).cloned().collect())
}

/// The definitions that hung, crashed or failed outside their cases. Their missing cases did not run.
fn tests_that_stopped_midway(suite: &SuiteRun) -> FxHashSet<TestId> {
    let failed = suite.run.results.iter().filter(|result| result.outcome.is_failure() && result.id.case.is_none());
    failed.map(|result| result.id.clone()).chain(suite.stopped.iter().map(|test| test.id.clone())).collect()
}

struct Suite<'a> {
    sides: &'a Sides<'a>,
    package: &'a PackagePair<'a>,
    files: Option<Vec<RepoPath>>,
    /// The base and head results of each test, from the comparison that was added to the report.
    pairs: RefCell<Vec<Pair>>,
}

impl<'a> Suite<'a> {
    fn new(sides: &'a Sides<'a>, package: &'a PackagePair<'a>) -> Self {
        Self { sides, package, files: selected_files(sides, package), pairs: RefCell::default() }
    }

    fn cached_base(&self) -> Results {
        let (base, unit) = (&self.sides.base, self.package.base.as_ref()?);
        let cached =
            base.recall(unit, unit.runner?, None).or_else(|| base.recall(unit, unit.runner?, self.files.as_deref()));
        Some(cached?.map(|suite| self.selected(suite, base)))
    }

    /// Runs the head's tests, and records line coverage unless the base timed out. Instrumentation must never change a
    /// verdict, so a run that it may have broken is repeated without it.
    fn run_head(&self, base: &Results, lines: Option<WantedLines>) -> Result<Results, RunError> {
        let (checkout, usual) = (&self.sides.head, base.iter().flatten().next());
        let lines = lines.filter(|_| !matches!(base, Some(Err(obstacle)) if obstacle.kind == ObstacleKind::TimedOut));
        let is_instrumented = lines.is_some();
        checkout.record_lines(lines);
        let head = self.run(checkout, &self.package.head, usual)?;
        checkout.record_lines(None);
        if is_instrumented && head.as_ref().is_some_and(|head| may_be_broken_by_instrument(usual, head)) {
            return self.run(checkout, &self.package.head, usual);
        }
        Ok(head)
    }

    /// `base` tells how long the tests usually take.
    fn run(&self, checkout: &Checkout, unit: &Option<Unit>, base: Option<&SuiteRun>) -> Result<Results, RunError> {
        let Some((unit, runner)) = unit.as_ref().and_then(|unit| Some((unit, unit.runner?))) else { return Ok(None) };
        let base = base.filter(|base| base.run.cut_short.is_none() && !baseline::counts(base).is_dead());
        let tests = || base.map(|base| expected::tests(self.sides.inputs, unit, base)).unwrap_or_default();
        let reference =
            base.map(|base| Reference { longest_stall: base.longest_stall, seconds: base.seconds, tests: &tests });
        let fresh = baseline::fresh_tests(checkout, unit, runner, self.files.as_deref(), reference.as_ref())?;
        Ok(Some(fresh.map(|suite| self.selected(suite, checkout))))
    }

    /// Filters the results, since the runner may have run more tests than were chosen, and the cache may hold more.
    fn selected(&self, mut suite: SuiteRun, checkout: &Checkout) -> SuiteRun {
        if let Some(files) = &self.files {
            let known: FxHashSet<&RepoPath> = checkout.index().tests().iter().map(|test| &test.id.file).collect();
            let is_kept = |file: &RepoPath| files.binary_search(file).is_ok() || !known.contains(file);
            suite.run.results.retain(|result| is_kept(&result.id.file));
            suite.run.load_failures.retain(|failure| is_kept(&failure.scope));
            // A partial run would miss any coverage threshold, so drop the runner's complaint about its exit status.
            suite.complaint = suite.complaint.filter(|_| suite.run.has_stray_error);
        }
        suite
    }

    /// Returns false, and records nothing, if the base's cached results are stale.
    fn compare(
        &self,
        base: Results,
        head: &Results,
        is_cached: bool,
        builder: &mut ReportBuilder,
    ) -> Result<bool, RunError> {
        let (package, nothing) = (self.package, SuiteRun::default());
        if let Some(Err(obstacle)) = head {
            builder.report.tests.before += base.iter().flatten().next().map(baseline::counts).unwrap_or_default();
            let is_on_base = base.is_some_and(|base| base.map_or(true, |suite| baseline::counts(&suite).is_dead()));
            builder.obstacle(package, Affected::head_and(is_on_base), obstacle);
            return Ok(true);
        }
        let (old, new) =
            (base.iter().flatten().next().unwrap_or(&nothing), head.iter().flatten().next().unwrap_or(&nothing));
        let sides = [(&self.sides.base, old), (&self.sides.head, new)];
        let [old_side, new_side] = sides.map(|(checkout, suite)| Side { index: checkout.index(), run: &suite.run });
        let pairs = runs::pair(old_side, new_side, self.sides.inputs.change, package.latest());
        let tests = || pairs.iter().filter(|pair| !pair.latest().id.is_step());
        let after = Counts::of(tests().filter_map(|pair| pair.outcomes().1), new.seconds);

        if let Some(Err(obstacle)) = &base {
            if head.is_some() {
                self.without_baseline(
                    MissingBaseline::Obstacle { cause: &obstacle.cause },
                    &obstacle.output,
                    &pairs.iter().collect::<Vec<_>>(),
                    after,
                    builder,
                );
                self.note_ending(&nothing, new, builder);
            }
        } else if base.is_some() || head.is_some() {
            let before = Counts::of(tests().filter_map(|pair| pair.outcomes().0), old.seconds);
            let exited = self.files_that_exited(&pairs);
            let cut_off = tests_that_stopped_midway(new);
            let has_no_baseline = |pair: &&Pair| match pair.outcomes() {
                _ if exited.contains(&&pair.latest().id.file) => true,
                (Some(Outcome::Skipped), Some(now)) if !package.was_tested => now.is_failure(),
                (Some(_), None) if cut_off.contains(&pair.latest().id.definition()) => true,
                (Some(_), None) if pair.latest().id.is_step() && !new.stopped.is_empty() => true,
                (Some(Outcome::Errored), Some(now)) => now.is_failure() && before.mostly_cannot_start(),
                (None, Some(Outcome::Errored)) if before.mostly_cannot_start() => true,
                (None, Some(_)) => old.run.cut_short.is_some(),
                (Some(_), None) => new.run.cut_short.is_some(),
                _ => false,
            };
            let (unknown, known): (Vec<&Pair>, Vec<&Pair>) = pairs.iter().partition(has_no_baseline);
            let causes = OldCauses::of(&known);
            let Some(sorted) = sorting::sort(self.sides, package, &known, new, &causes, is_cached)? else {
                return Ok(false);
            };
            self.note_health(old, &unknown, [before, after], &pairs, builder);
            self.note_ending(old, new, builder);
            self.note_common_cause(&causes, [before, after], builder);
            if let Some(file) = exited.first() {
                builder.doubt(package, Affected::Head, PackageGap::FileExited { file }, "");
            }
            self.note_silence(new, [before, after], &sorted, builder);
            sorted.record(package, builder);
            builder.transfers.note(&known);
            builder.report.tests.before += before;
        }
        self.record_head(pairs, after, builder);
        Ok(true)
    }

    /// The files that now exit successfully without reporting any test, although they still contain tests.
    fn files_that_exited<'p>(&self, pairs: &'p [Pair]) -> Vec<&'p RepoPath> {
        let new = pairs.iter().filter(|pair| pair.outcomes() == (None, Some(Outcome::Passed)));
        let silent = new.map(|pair| &pair.latest().id).filter(|id| id.name == WHOLE_FILE).map(|id| &id.file);
        let keeps_tests = |file: &&RepoPath| {
            let is_kept = |pair: &Pair| pair.head.is_some() || self.sides.inputs.change.file(file).is_none();
            pairs.iter().any(|pair| ran(&pair.base).is_some_and(|test| test.id.file == **file) && is_kept(pair))
        };
        silent.filter(keeps_tests).collect()
    }

    fn record_head(&self, pairs: Vec<Pair>, after: Counts, builder: &mut ReportBuilder) {
        let tests = &mut builder.report.tests;
        tests.after += after;
        let head = self.package.head.as_ref().and_then(|unit| Some((&unit.package, unit.runner?)));
        let name = head.map(|(_, runner)| runner.name().to_owned());
        tests.tools.extend(name.filter(|name| !tests.tools.contains(name)));
        tests.opaque_commands += usize::from(head.is_some_and(|(_, runner)| runner.is_opaque()));
        builder.note_outcomes(&pairs);
        self.pairs.replace(pairs);
        for cause in head.into_iter().flat_map(|(package, runner)| runner.leaves_out(package)) {
            builder.gap(self.package, Affected::Both, PackageGap::LeftOutByRunner { cause: &cause });
        }
    }

    fn note_common_cause(&self, causes: &OldCauses, [before, after]: [Counts; 2], builder: &mut ReportBuilder) {
        // A suite that is unusable on both sides has already been reported.
        let Some(tests) = causes.breaking_the_suite(after.ran()).filter(|_| !before.is_dead()) else { return };
        let message = tests[0].failure.as_ref().map_or("", |failure| &failure.message);
        let cause = PackageGap::CommonCause { failing: tests.len(), ran: after.ran(), failure: message };
        builder.doubt(self.package, Affected::Both, cause, message);
    }

    fn note_health(
        &self,
        old: &SuiteRun,
        unknown: &[&Pair],
        [before, after]: [Counts; 2],
        pairs: &[Pair],
        builder: &mut ReportBuilder,
    ) {
        let first_failure = |side: fn(&Pair) -> Option<&Instance>| {
            pairs.iter().find_map(|pair| side(pair)?.failure.as_ref()).map_or("", |failure| &failure.message)
        };
        if self.package.head.as_ref().is_none_or(|unit| unit.runner.is_none()) {
            return;
        }
        let unit = self.package.latest();
        if before.is_dead() && after.is_dead() && unit.runner.is_some_and(|it| it.needs_browser(&unit.package)) {
            self.note_missing_browser(first_failure(|pair| pair.head.as_ref()), builder);
        } else if before.is_dead() && after.is_dead() && (before.ran() == 0 || after.ran() > 0) {
            let output = first_failure(|pair| pair.head.as_ref());
            let failure = error_line(output);
            let cause = if after.ran() == 0 {
                PackageGap::NoTestsRan
            } else if ["DockerException", "Docker environment", "container runtime"]
                .iter()
                .any(|it| output.contains(it))
            {
                PackageGap::NeedsDocker { failure }
            } else if after.mostly_cannot_start() {
                PackageGap::MostCannotStart { failure }
            } else {
                PackageGap::NoTestPasses { failure }
            };
            builder.doubt(self.package, Affected::Both, cause, output);
        } else if !self.package.was_tested && !unknown.is_empty() {
            self.without_baseline(MissingBaseline::NoRunner, "", unknown, after, builder);
        } else if let Some(cause) = &old.run.cut_short {
            self.without_baseline(MissingBaseline::StoppedEarly { cause }, "", unknown, after, builder);
        } else if before.mostly_cannot_start() {
            self.without_baseline(
                MissingBaseline::MostCannotStart,
                first_failure(|pair| pair.base.as_ref()),
                unknown,
                after,
                builder,
            );
        }
    }

    /// Browser tests are not expected to run here, so a missing browser makes the verdict inconclusive only if the
    /// change touches their package.
    fn note_missing_browser(&self, output: &str, builder: &mut ReportBuilder) {
        let own = &self.package.latest().package;
        if self.sides.inputs.impact.files().iter().any(|file| own.owns(file.path())) {
            builder.doubt(self.package, Affected::Both, PackageGap::NoBrowser, output);
        } else {
            builder.gap(self.package, Affected::Both, PackageGap::NoBrowser);
        }
    }

    /// Without a baseline, the head passes only if it has no failure whose status on the base is unknown.
    fn without_baseline(
        &self,
        cause: MissingBaseline,
        output: &str,
        pairs: &[&Pair],
        after: Counts,
        builder: &mut ReportBuilder,
    ) {
        let mut failing = pairs.iter().filter_map(|pair| pair.head.as_ref()).filter(|test| test.outcome.is_failure());
        let gap = match failing.next() {
            None if after.passed > 0 => {
                return builder.gap(self.package, Affected::Base, PackageGap::NoBaseline { cause });
            }
            None => PackageGap::NoBaselineAndNoPass { cause },
            Some(first) => PackageGap::NoBaselineForFailures { cause, first: &first.id, count: 1 + failing.count() },
        };
        builder.doubt(self.package, Affected::Base, gap, output);
    }

    fn note_ending(&self, old: &SuiteRun, new: &SuiteRun, builder: &mut ReportBuilder) {
        let Some(runner) = self.package.latest().runner.map(|runner| runner.name()) else { return };
        fn unexplained(suite: &SuiteRun) -> Option<&str> {
            let run = &suite.run;
            let has_failures = !run.load_failures.is_empty()
                || run.results.iter().any(|result| result.outcome.is_failure() && !result.id.is_step());
            suite.complaint.as_deref().filter(|_| run.has_stray_error || !has_failures && !run.results.is_empty())
        }
        if let Some(crash) = &new.unreproduced_crash {
            builder.gap(self.package, Affected::Head, PackageGap::CrashedOnce { runner, crash });
        }
        if let Some(cause) = &new.run.cut_short {
            let side = Affected::head_and(old.run.cut_short.is_some());
            let output = new.complaint.as_deref().unwrap_or("");
            builder.doubt(self.package, side, PackageGap::DidNotFinish { runner, cause }, output);
        } else if let Some(complaint) = unexplained(new) {
            let (ending, output) = complaint.split_once('\n').unwrap_or((complaint, ""));
            let cause = PackageGap::UnexplainedExit { runner, ending, has_failures: new.run.has_failures() };
            match unexplained(old) {
                Some(_) => builder.gap(self.package, Affected::Both, cause),
                None => builder.doubt(self.package, Affected::Head, cause, output),
            }
        }
    }

    fn note_silence(&self, new: &SuiteRun, [before, after]: [Counts; 2], sorted: &Sorted, builder: &mut ReportBuilder) {
        let is_whole = new.run.cut_short.is_none() && (self.files.is_none() || sorted.has_newly_skipped());
        if before.ran() > 0 && after.ran() == 0 && is_whole && !self.package.is_deleted(self.sides.inputs) {
            builder.report.tests.silenced.push(self.package.latest().package.root.clone());
        }
    }
}

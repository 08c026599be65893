//! Finds every regression between two commits with the guard, the graph and the benchmarks, and explains each.

use std::cmp::Reverse;

use super::prove::are_akin;
use super::{Effort, Labs, Register};
use crate::engine::analyst::benchmarks::Metric;
use crate::engine::analyst::symptoms::{FailingTest, MissingEndpoint, ScannerError, Symptom};
use crate::engine::analyst::{Analysis, Bisection, Finding, Halt, PassRate, Subject, Surroundings, Workshop};
use crate::engine::guard::{Counts, FailedTest, GuardReport};
use crate::engine::index::EndpointStatus;
use crate::engine::model::{Gap, Location, TestId};
use crate::engine::requirements::Trace;
use crate::engine::tools::executor::Executor;
use crate::workflow::{Comparison, WorkflowError, guard};

/// Of each kind. A bisection costs a dozen runs or more.
const MOST_BISECTED: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    Range,
    /// The head is the default branch's tip, so the entries that it has mended are closed as well.
    DefaultBranch,
    /// Likewise, but nobody asked, so only tests count: an endpoint is removed on purpose, and benchmarks are costly.
    Push,
}

pub fn analyze(
    comparison: &Comparison,
    executor: &dyn Executor,
    mut register: Register,
    occasion: Occasion,
    effort: Effort,
) -> Result<Analysis, WorkflowError> {
    let Comparison { context, settings, change, .. } = comparison;
    let (labs, index) = (Labs::new(context, settings, executor, effort), comparison.impact()?.head());
    let guarded = labs.schedule.resume(&"guard", || guard::run(comparison, executor, &[]))?;
    let trace = Trace::new(index, settings.scope.conventions());
    let earlier = register.entries_of(&context.repository, change.head);
    let surroundings =
        Surroundings { index, traced: trace.tests(), protect: &settings.curator.protect, register: &earlier };

    let mut gaps = guarded.gaps.clone();
    let is_asked = occasion != Occasion::Push;
    let metrics = if is_asked { labs.measure(change.base, change.head, &mut gaps)? } else { Vec::new() };
    let is_incomplete = !guarded.doubts.is_empty() || gaps.iter().any(|gap| gap.kind == "benchmark-failed");
    let mut inquiry = Inquiry {
        comparison,
        labs: &labs,
        workshop: labs.for_tests(),
        surroundings: &surroundings,
        found: Vec::new(),
        gaps,
    };
    if change.base != change.head {
        inquiry.tests(&guarded)?;
    }
    if change.base != change.head && is_asked {
        inquiry.endpoints()?;
        inquiry.scanners(&guarded)?;
        inquiry.metrics(&metrics)?;
    }
    let Inquiry { found, mut gaps, .. } = inquiry;
    let mut regressions: Vec<_> =
        found.into_iter().map(|(subject, bisection)| surroundings.regression(subject, bisection)).collect();
    regressions.sort_by_key(|regression| Reverse(regression.severity));

    let time = jiff::Timestamp::now().as_second();
    let mut entries = if occasion != Occasion::Range { register.close_mended(&labs, index)? } else { Vec::new() };
    for regression in &mut regressions {
        let entry = register.enter(context, regression, time)?;
        regression.id.clone_from(&entry.id);
        gaps.extend(
            regression.bisection.gaps.iter().map(|gap| Gap::new(&gap.kind, format!("{}: {}", entry.id, gap.message))),
        );
        entries.push(entry);
    }
    gaps.append(&mut register.gaps);
    let rate = |counts: Counts| PassRate { passed: counts.passed, failed: counts.failed };
    let folder = context.repository.work_dir().and_then(|folder| folder.file_name());
    Ok(Analysis {
        project: folder.map(|name| name.to_string_lossy().into_owned()).unwrap_or_default(),
        time,
        base_name: comparison.base_name.clone(),
        base: change.base,
        head: change.head,
        regressions,
        metrics,
        pass_rates: [rate(guarded.tests.before), rate(guarded.tests.after)],
        entries,
        is_incomplete,
        gaps,
    })
}

struct Inquiry<'a> {
    comparison: &'a Comparison,
    labs: &'a Labs<'a>,
    workshop: Workshop<'a>,
    surroundings: &'a Surroundings<'a>,
    found: Vec<(Subject, Bisection)>,
    gaps: Vec<Gap>,
}

impl Inquiry<'_> {
    /// Bisects a regression that is already proved, if it is among the first of its kind. It is kept either way.
    fn bisect(
        &self,
        place: usize,
        name: String,
        work: impl FnOnce() -> Result<Bisection, Halt>,
    ) -> Result<Bisection, Halt> {
        let change = &self.comparison.change;
        let reason = match (place < MOST_BISECTED).then(work) {
            None => format!("Only the first {MOST_BISECTED} of a kind are bisected."),
            Some(Err(Halt::OutOfTime)) => "The time ran out before it was bisected.".to_owned(),
            Some(done) => return done,
        };
        Ok(Bisection::not_reproduced(name, change.base, change.head, reason))
    }

    fn endpoints(&mut self) -> Result<(), WorkflowError> {
        let (change, all) = (&self.comparison.change, self.comparison.impact()?.endpoints());
        for (place, removed) in all.iter().filter(|at| at.status == EndpointStatus::Removed).enumerate() {
            let missing = MissingEndpoint { name: removed.endpoint.name(), app: removed.endpoint.app.clone() };
            let work = || self.workshop.bisect(&missing, change.base, change.head);
            let bisection = self.bisect(place, missing.name.clone(), work)?;
            self.found.push((Subject::Endpoint(removed.endpoint.site.clone()), bisection));
        }
        Ok(())
    }

    /// A new test that fails, or one that is unsteady on the head alone, counts only if a commit is shown to break it.
    fn tests(&mut self, guarded: &GuardReport) -> Result<(), Halt> {
        let tests = &guarded.tests;
        let mut bisected: Vec<(&FailedTest, usize)> = Vec::new();
        let mut unbisected = Vec::new();
        for test in &tests.regressions {
            let named = (test.id.clone(), test.line);
            if self.joins_earlier(&test.id, test.line) {
                continue;
            }
            // Where no fix tells otherwise, the cases of one test are one regression.
            let is_unfixed =
                |place: usize| self.found[place].1.cause.fix.as_ref().is_none_or(|fix| fix.passing.is_empty());
            let akin = bisected.iter().find(|(earlier, place)| are_akin(earlier, test) && is_unfixed(*place));
            if let Some(&(_, place)) = akin
                && self.may_share_culprit(test, place)?
            {
                if let Subject::Tests(tests) = &mut self.found[place].0 {
                    tests.push(named);
                }
            } else if bisected.len() < MOST_BISECTED {
                bisected.push((test, self.found.len()));
                let bisection = self.bisect_test(0, &test.id, test.fails_only_in_suite)?;
                let message = if bisection.message.is_empty() { &test.failure.message } else { &bisection.message };
                self.found.push((Subject::Tests(vec![named]), Bisection { message: message.clone(), ..bisection }));
            } else {
                unbisected.push(named);
            }
        }
        unbisected.sort_by_cached_key(|(id, _)| self.surroundings.kind_of(id));
        for of_kind in unbisected.chunk_by(|a, b| self.surroundings.kind_of(&a.0) == self.surroundings.kind_of(&b.0)) {
            let bisection = self.bisect_test(MOST_BISECTED, &of_kind[0].0, false)?;
            self.found.push((Subject::Tests(of_kind.to_vec()), bisection));
        }

        let new = tests.new_failures.iter().map(|test| (&test.id, test.line, test.fails_only_in_suite));
        let unsteady = tests.flaky.iter().filter(|test| test.is_only_on_head).map(|test| (&test.id, test.line, false));
        for (place, (id, line, needs_suite)) in new.chain(unsteady).enumerate() {
            let bisection = self.bisect_new_test(place, id, needs_suite)?;
            match &bisection.finding {
                Finding::NotReproduced(_) if place > MOST_BISECTED => {}
                Finding::NotReproduced(reason) => {
                    let message = format!("`{id}` fails, and no commit was shown to break it. {reason}");
                    self.gaps.push(Gap::new("not-a-regression", message));
                }
                _ if bisection.failure_rate == 1.0 && self.joins_earlier(id, line) => {}
                _ => self.found.push((Subject::Tests(vec![(id.clone(), line)]), bisection)),
            }
        }
        Ok(())
    }

    /// Whether the test begins to fail at the culprit of an earlier finding. Only the first few are tried.
    fn may_share_culprit(&self, test: &FailedTest, place: usize) -> Result<bool, Halt> {
        let (Subject::Tests(joined), bisection) = &self.found[place] else { return Ok(false) };
        let is_tried = test.unloaded.is_none() && joined.len() < MOST_BISECTED;
        let culprit = bisection.culprit().filter(|_| is_tried);
        let Some((culprit, &parent)) = culprit.and_then(|culprit| Some((culprit, culprit.parents.first()?))) else {
            return Ok(true);
        };
        let symptom = FailingTest::new(test.id.clone(), self.surroundings.index, test.fails_only_in_suite);
        let passes = |commit| self.workshop.is_free_of(&symptom, commit, false);
        match passes(culprit.id).and_then(|is_later| Ok(!is_later && passes(parent)?)) {
            Err(Halt::OutOfTime) => Ok(true),
            other => other,
        }
    }

    /// A test that cannot run on the base may still have passed since it came.
    fn bisect_new_test(&self, place: usize, id: &TestId, needs_suite: bool) -> Result<Bisection, Halt> {
        let (change, whole) = (&self.comparison.change, self.bisect_test(place, id, needs_suite)?);
        if place >= MOST_BISECTED || !matches!(whole.finding, Finding::NotReproduced(_)) || whole.message.is_empty() {
            return Ok(whole);
        }
        let first = self.workshop.first_with(id, change.base, change.head)?;
        let test = FailingTest::new(id.clone(), self.surroundings.index, needs_suite);
        let since = || self.bisect(place, id.to_string(), || self.workshop.bisect(&test, first, change.head));
        let since = (first != change.head).then(since).transpose()?;
        Ok(since.filter(|since| !matches!(since.finding, Finding::NotReproduced(_))).unwrap_or(whole))
    }

    fn bisect_test(&self, place: usize, id: &TestId, needs_suite: bool) -> Result<Bisection, Halt> {
        let change = &self.comparison.change;
        let test = || FailingTest::new(id.clone(), self.surroundings.index, needs_suite);
        self.bisect(place, id.to_string(), || self.workshop.bisect(&test(), change.base, change.head))
    }

    /// A test that an earlier fix mends has the same cause. One of another kind is a regression of its own.
    fn joins_earlier(&mut self, id: &TestId, line: u32) -> bool {
        let (surroundings, mut same_cause) = (self.surroundings, None);
        for (subject, bisection) in &mut self.found {
            let Subject::Tests(tests) = subject else { continue };
            let is_mended = bisection.cause.mends(id);
            if is_mended && surroundings.kind_of(&tests[0].0) == surroundings.kind_of(id) {
                tests.push((id.clone(), line));
                return true;
            }
            same_cause = same_cause.or(is_mended.then(|| bisection.clone()));
        }
        let Some(bisection) = same_cause else { return false };
        let message = format!("The fix for `{}` mends it too.", bisection.symptom);
        self.found.push((
            Subject::Tests(vec![(id.clone(), line)]),
            Bisection { symptom: id.to_string(), message, ..bisection },
        ));
        true
    }

    /// A detected linter's errors are the guard's business; the commands of the settings count as scanners.
    fn scanners(&mut self, guarded: &GuardReport) -> Result<(), Halt> {
        let (change, workshop) = (&self.comparison.change, &self.workshop);
        let errors = guarded.lint.errors().filter(|_| self.comparison.settings.guard.lint.is_some());
        let mut errors: Vec<_> = errors.filter(|error| is_about_security(&error.tool, &error.finding.rule)).collect();
        errors.sort_by_key(|error| (&error.finding.file, &error.finding.rule));
        errors.dedup_by_key(|error| (error.finding.file.clone(), error.finding.rule.clone()));
        for (place, error) in errors.into_iter().enumerate() {
            let symptom = ScannerError::new(error.tool.clone(), error.finding.clone());
            let name = symptom.name();
            let work = || workshop.bisect(&symptom.beyond(workshop, change.base)?, change.base, change.head);
            let bisection = self.bisect(place, name, work)?;
            self.found
                .push((Subject::Scanner(Location::new(error.finding.file.clone(), error.finding.line)), bisection));
        }
        Ok(())
    }

    fn metrics(&mut self, metrics: &[Metric]) -> Result<(), Halt> {
        let change = &self.comparison.change;
        for (place, metric) in metrics.iter().filter(|metric| metric.is_regression()).enumerate() {
            let bisection =
                self.bisect(place, metric.name.clone(), || self.labs.bisect_metric(metric, change.base, change.head))?;
            self.found.push((Subject::Metric(Box::new(metric.clone())), bisection));
        }
        Ok(())
    }
}

/// Any command but a known general linter is a scanner, and such a linter's rules on security count too.
fn is_about_security(command: &str, rule: &str) -> bool {
    const LINTERS: [&str; 7] = ["eslint", "ruff", "pylint", "flake8", "clippy", "golangci", "rubocop"];
    let is_numbered = rule.strip_prefix(['S', 'G']).is_some_and(|number| number.parse::<u16>().is_ok());
    let has_word = |text: &str, wanted: &[&str]| {
        text.to_lowercase().split(|letter: char| !letter.is_alphanumeric()).any(|word| wanted.contains(&word))
    };
    !has_word(command, &LINTERS) || is_numbered || has_word(rule, &["security", "gosec", "secret", "secrets"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_general_linters_other_rules_are_not_about_security() {
        let errors =
            [("sh trufflehog.sh", "AWS"), ("ruff check", "S105"), ("ruff check", "F401"), ("eslint", "bisect")];
        assert_eq!(errors.map(|(command, rule)| is_about_security(command, rule)), [true, true, false, false]);
    }
}

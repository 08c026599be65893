//! The conditions that need no further run.

use std::collections::BTreeSet;

use super::{Judge, Verdict};
use crate::engine::curator::decision::Pass;
use crate::engine::curator::finding::{Basis, Class};
use crate::engine::curator::pass::survey::Standing;
use crate::engine::curator::{FEWEST_DAYS, FEWEST_RUNS, has_long_record};
use crate::engine::model::history::{Sighting, TestRecord};

const DAYS_A_FAILURE_COUNTS: u32 = 365;

impl Judge<'_> {
    pub(super) fn label(&self, test: usize) -> Verdict {
        self.inputs
            .label_of(test)
            .map_or_else(|| Ok("It has no protective label.".into()), |label| Err(format!("It is labelled `{label}`.")))
    }

    pub(super) fn flag(&self, test: usize) -> Verdict {
        match self.survivors.is_flagged(test) {
            true => Err("`curator.flagged` holds it for a rewrite.".into()),
            false => Ok("It is not flagged for a rewrite.".into()),
        }
    }

    pub(super) fn exemption(&self, test: usize, is_guess: bool, leaving: &BTreeSet<usize>) -> Verdict {
        let (tests, own) = (self.inputs.index.tests(), &self.inputs.index.tests()[test]);
        if is_guess
            || self.library.subject(test).is_none()
            || tests.iter().filter(|at| at.symbol == own.symbol).count() > 1
        {
            return Err("It is inherited, generated or in a framework that Sprag does not edit.".into());
        }
        let cleared = "It covers no critical code, and guards no requirement or register entry alone.";
        self.exemptions.reason(test, leaving).map_or_else(|| Ok(cleared.into()), Err)
    }

    fn record(&self, test: usize) -> Option<&TestRecord> {
        self.inputs.history.of(&self.inputs.index.tests()[test].id)
    }

    fn passes_now(&self, test: usize) -> Result<(), String> {
        match self.survey.standings[test] {
            Standing::Passing => Ok(()),
            Standing::Failing => Err("It fails now.".into()),
            Standing::Flaky => Err("It is flaky.".into()),
            Standing::NotRun => Err("It was skipped or did not run, so nothing is known of it.".into()),
        }
    }

    fn length(&self, test: usize) -> String {
        let (runs, days) = self.record(test).map_or((0, 0), |record| (record.runs, record.days()));
        let plural = |count: u32| if count == 1 { "" } else { "s" };
        format!("{runs} run{} over {days} day{} on record", plural(runs), plural(days))
    }

    /// Condition 1.
    pub(super) fn history(&self, test: usize, class: Class, basis: &Basis) -> Verdict {
        let failures = self.record(test).map_or(&[][..], |record| &record.failed_on);
        let failed =
            |at: &Sighting| format!("It failed on {}, at commit {}.", at.at.strftime("%Y-%m-%d"), at.commit.short());
        if let Basis::Deleted { commit, time, .. } = *basis {
            let repository = self.inputs.index.snapshot().repository();
            let is_before = |failure: &&Sighting| match repository.merge_base(commit, failure.commit) {
                Ok(shared) => shared != commit,
                Err(_) => failure.at.as_second() < time,
            };
            let cleared = || format!("No failure before {}; {}.", commit.short(), self.length(test));
            return failures.iter().find(is_before).map_or_else(|| Ok(cleared()), |failure| Err(failed(failure)));
        }
        failures.last().map_or(Ok(()), |failure| Err(failed(failure)))?;
        self.passes_now(test)?;
        let may_be_short = self.brief.pass == Pass::Sprint && matches!(class, Class::Duplicate | Class::Trivial);
        if !may_be_short && !self.record(test).is_some_and(has_long_record) {
            return Err(format!("It has {}, and needs {FEWEST_RUNS} over {FEWEST_DAYS} days.", self.length(test)));
        }
        Ok(format!("No failure in {}, nor in the two runs of this pass.", self.length(test)))
    }

    pub(super) fn history_of_member(&self, test: usize) -> Verdict {
        self.passes_now(test)?;
        let since = self.inputs.days_ago(DAYS_A_FAILURE_COUNTS);
        match self.brief.pass == Pass::Quarterly
            && self.record(test).is_some_and(|record| record.has_failed_since(since))
        {
            true => Err("It failed within the last year.".into()),
            false => Ok("It passed both runs of this pass.".into()),
        }
    }

    /// The quarterly pass folds no test that alone covers something.
    pub(super) fn shares_all_lines(&self, test: usize) -> Verdict {
        let footprint = self.survey.footprint(test).ok_or("There is no coverage map for it.")?;
        self.survivors.cover(test, footprint, None).map(|_| "Other tests run all that it runs.".into())
    }

    /// Condition 2. The tests that it rests on are added to `witnesses`.
    pub(super) fn coverage(
        &self,
        test: usize,
        class: Class,
        twin: Option<(usize, bool)>,
        witnesses: &mut Vec<usize>,
    ) -> Verdict {
        if self.survivors.is_pinned(test) {
            return Err("The removal of another test rests on it.".into());
        }
        let footprint = self.survey.footprint(test).filter(|_| self.survey.is_measured(test));
        let (footprint, is_exact) =
            (footprint.ok_or("There is no coverage map for it.")?, matches!(twin, Some((_, true))));
        let (twin, lines) = (twin.map(|(twin, _)| twin), self.survey.production_lines(footprint));
        if let Some(twin) = twin.filter(|&twin| !self.survivors.stays_and_passes(twin)) {
            return Err(format!(
                "Its twin {} does not pass steadily, or may not stay.",
                self.survivors.name(twin, test)
            ));
        }
        let opens_data = footprint.opened.first();
        match (is_exact, opens_data) {
            (true, _) => {}
            _ if self.survivors.has_namesake(test) => {
                return Err("Another test has the same id, so their results cannot be told apart.".into());
            }
            _ if footprint.is_partial => return Err("It starts a program, or could not be measured in full.".into()),
            (_, Some(file)) => return Err(format!("It reads `{file}`, and no fault is seeded into data.")),
            _ if lines == 0 && class != Class::Trivial => {
                return Err("It covers no production line: it may work through a subprocess, a browser or data.".into());
            }
            _ => {}
        }
        *witnesses = self.survivors.cover(test, footprint, twin)?;
        let evidence = match lines {
            0 => "It covers no production line.".into(),
            1 => format!("Its one line is covered by {}.", self.survivors.names(witnesses, test)),
            _ => format!(
                "Its {lines} lines and their branches are covered by {}.",
                self.survivors.names(witnesses, test)
            ),
        };
        if twin.is_none() {
            witnesses.extend(self.vocabulary.shared(test, class == Class::Trivial, &self.survivors, witnesses)?);
        }
        Ok(evidence)
    }
}

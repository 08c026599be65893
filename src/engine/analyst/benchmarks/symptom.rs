//! Bisects a benchmark's metric.

use super::statistics::{Judgement, MIN_ROUNDS};
use super::{Benchmark, Metric};
use crate::engine::analyst::Bisection;
use crate::engine::analyst::investigator::{InvestigationError, Investigator};
use crate::engine::analyst::symptoms::{Observation, Symptom};
use crate::engine::model::CommitId;
use crate::engine::runs::{Overlay, PatchedCheckout};
use crate::engine::wording::{NoResult, NotBisected, SymptomMessage};

/// This many rounds are enough if the values measured on the good and the bad commit do not overlap.
const MIN_CLEAR_ROUNDS: usize = 3;

impl Investigator<'_> {
    /// Bisects a metric that `benchmarks` measured on these two commits. `self` runs the tests that verify a fix.
    pub fn bisect_metric(
        &self,
        benchmarks: &Investigator,
        metric: &Metric,
        good: CommitId,
        bad: CommitId,
    ) -> Result<Bisection, InvestigationError> {
        let Some(judgement) = metric.judgement().filter(Judgement::is_regression) else {
            let reason = NotBisected::NotWorseOnBad.to_string();
            return Ok(Bisection::not_reproduced(metric.name.clone(), good, bad, reason));
        };
        benchmarks.with_checkout(good, Overlay::default(), |reference| {
            self.bisect(&WorseMetric { metric, judgement, investigator: benchmarks, reference, good, bad }, good, bad)
        })
    }
}

/// A commit has this symptom if the metric is closer to its regressed value than to its baseline.
struct WorseMetric<'a> {
    metric: &'a Metric,
    judgement: Judgement,
    investigator: &'a Investigator<'a>,
    /// A checkout of the good commit. A machine's speed drifts, so each commit is measured alternately with this one.
    reference: &'a PatchedCheckout<'a>,
    good: CommitId,
    bad: CommitId,
}

impl WorseMetric<'_> {
    fn among<'m>(&self, metrics: &'m [Metric]) -> Option<&'m Metric> {
        metrics.iter().find(|other| (&other.name, &other.unit) == (&self.metric.name, &self.metric.unit))
    }

    /// Compares a checkout with the good commit, using half of the regression as the threshold.
    fn measure(&self, patched: &PatchedCheckout) -> Result<Result<Judgement, String>, InvestigationError> {
        let metric = self.metric;
        let whole = self.judgement.worsening;
        let is_worse = |value: &f64| {
            (*value > self.judgement.baseline.midpoint(self.judgement.current)) != metric.bigger_is_better
        };
        let least = match metric.head.iter().all(is_worse) && !metric.base.iter().any(is_worse) {
            true if self.judgement.noise() == 0.0 => 1,
            true => MIN_CLEAR_ROUNDS,
            false => MIN_ROUNDS,
        };
        let is_settled = |metrics: &[Metric]| {
            let judgement = self.among(metrics).and_then(Metric::judgement);
            judgement.is_none_or(|at| if at.is_over_threshold() { at.least > 0.0 } else { at.most < whole })
        };
        let benchmark = Benchmark { threshold: whole / 2.0, ..metric.benchmark.clone() };
        let (metrics, failure) = benchmark.run_interleaved([self.reference, patched], least, is_settled)?;
        Ok(match failure {
            Some((_, cause)) => Err(cause),
            None => self.among(&metrics).and_then(Metric::judgement).ok_or(NoResult::MetricNotReported.to_string()),
        })
    }
}

impl Symptom for WorseMetric<'_> {
    fn name(&self) -> String {
        self.metric.name.clone()
    }

    fn investigator(&self) -> Option<&Investigator<'_>> {
        Some(self.investigator)
    }

    fn observe(&self, _: &Investigator, patched: &PatchedCheckout) -> Result<Observation, InvestigationError> {
        let worse = Observation::Present(SymptomMessage::Worse { worsening: self.judgement.worsening }.to_string());
        Ok(match patched.plain_commit() {
            Some(commit) if commit == self.good => Observation::Absent,
            Some(commit) if commit == self.bad => worse,
            _ => match self.measure(patched)? {
                Ok(judgement) if judgement.is_over_threshold() => worse,
                Ok(_) => Observation::Absent,
                Err(cause) => Observation::Unknown(cause),
            },
        })
    }

    /// The metric may have worsened gradually, so the culprit must also be measurably worse than its parent.
    fn confirm(&self, parent: CommitId, culprit: CommitId) -> Result<bool, InvestigationError> {
        let benchmark = Benchmark { threshold: self.judgement.worsening / 4.0, ..self.metric.benchmark.clone() };
        let (metrics, _) = benchmark.compare(self.investigator, parent, culprit)?;
        Ok(self.among(&metrics).is_some_and(Metric::is_regression))
    }
}

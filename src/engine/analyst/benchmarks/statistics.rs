//! Decides whether two sets of measurements differ by more than their noise.
//!
//! It uses the Mann-Whitney confidence interval for the shift. That depends only on ranks, so a few slow runs on a busy
//! machine have little effect.

pub const MIN_ROUNDS: usize = 6;
pub const MAX_ROUNDS: usize = 200;
/// The interval's half-width in standard deviations. It is high because the test is repeated after every round.
const Z_SCORE: f64 = 3.0;
/// With enough rounds, any shift becomes significant. One below this fraction of the jitter still counts as noise.
const MIN_SHARE_OF_JITTER: f64 = 0.35;

/// The comparison of one metric. Changes are fractions of the baseline, and positive means worse.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Judgement {
    /// The median on the base. `current` is the median on the head.
    pub baseline: f64,
    pub current: f64,
    pub worsening: f64,
    /// `least` and `most` bound the confidence interval of `worsening`.
    pub least: f64,
    pub most: f64,
    /// The median difference between consecutive runs of one side. Unlike the variance, it ignores slow drift.
    jitter: f64,
    rounds: usize,
    pub threshold: f64,
}

impl Judgement {
    /// Returns `None` if a side has no values or the baseline is zero.
    pub fn of(base: &[f64], head: &[f64], bigger_is_better: bool, threshold: f64) -> Option<Self> {
        let baseline = median(base).filter(|&baseline| baseline != 0.0)?;
        let current = median(head)?;
        let worse = |old: f64, new: f64| (if bigger_is_better { old - new } else { new - old }) / baseline.abs();
        let mut shifts: Vec<f64> = base.iter().flat_map(|&old| head.iter().map(move |&new| worse(old, new))).collect();
        shifts.sort_by(f64::total_cmp);
        let pairs = shifts.len() as f64;
        let runs = (base.len() + head.len()) as f64;
        let outer = (pairs / 2.0 - Z_SCORE * (pairs * (runs + 1.0) / 12.0).sqrt()).max(0.0) as usize;
        let least = shifts[outer];
        let most = shifts[shifts.len() - 1 - outer];
        let steps = [base, head].into_iter().flat_map(|runs| runs.windows(2).map(|two| worse(two[0], two[1]).abs()));
        let jitter = median(&Vec::from_iter(steps)).unwrap_or(0.0);
        let rounds = base.len();
        Some(Self { baseline, current, worsening: worse(baseline, current), least, most, jitter, rounds, threshold })
    }

    pub fn is_over_threshold(&self) -> bool {
        self.worsening > self.threshold
    }

    pub fn is_regression(&self) -> bool {
        self.is_over_threshold() && self.least > 0.0 && self.stands_out()
    }

    fn stands_out(&self) -> bool {
        self.worsening > MIN_SHARE_OF_JITTER * self.jitter
    }

    /// Half the width of the interval.
    pub fn noise(&self) -> f64 {
        (self.most - self.least) / 2.0
    }

    /// Whether more rounds are unlikely to change the answer.
    pub fn is_settled(&self) -> bool {
        let is_hopeless = self.rounds >= MAX_ROUNDS / 2 && !self.stands_out();
        self.most <= self.threshold || is_hopeless || self.is_regression() && self.least > self.threshold / 2.0
    }
}

pub fn median(values: &[f64]) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    Some(sorted.get(sorted.len() / 2)?.midpoint(sorted[(sorted.len() - 1) / 2]))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_few_stretched_runs_neither_raise_nor_hide_an_alarm() {
        let runs = |usual: f64, stretched: f64| [[usual; 17].as_slice(), &[stretched; 3]].concat();
        assert!(!Judgement::of(&runs(1.0, 1.0), &runs(1.0, 9.0), false, 0.1).unwrap().is_regression());
        assert!(Judgement::of(&runs(1.0, 9.0), &runs(1.25, 1.25), false, 0.1).unwrap().is_regression());
    }

    #[test]
    fn no_number_of_rounds_lifts_a_shift_out_of_a_far_larger_jitter() {
        let runs = |shift: f64| [100.0, 400.0, 250.0].map(|run| run + shift).repeat(60);
        assert!(!Judgement::of(&runs(0.0), &runs(30.0), false, 0.1).unwrap().is_regression());
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn runs_never_regress_against_themselves(runs in prop::collection::vec(0.1..9.0, 1..40), is_rate: bool) {
            prop_assert!(!Judgement::of(&runs, &runs, is_rate, 0.0).unwrap().is_regression());
        }

        #[test]
        fn a_clear_shift_is_a_regression_in_one_direction(runs in prop::collection::vec(1.0..1.1, 6..40), is_rate: bool) {
            let higher: Vec<f64> = runs.iter().map(|run| run * 1.3).collect();
            prop_assert_eq!(Judgement::of(&runs, &higher, is_rate, 0.1).unwrap().is_regression(), !is_rate);
        }
    }
}

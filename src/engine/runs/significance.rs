//! Whether a test fails more often on one commit than on another.

use super::Rate;

/// Fisher's exact test, one-sided: how likely the head is to get this many of the failures, or more, by chance.
pub(super) fn p_value(base: Rate, head: Rate) -> f64 {
    let failures = base.failures + head.failures;
    let ways = |on_head: u32| choose(head.runs, on_head) * choose(base.runs, failures - on_head);
    let as_extreme: f64 = (head.failures..=failures.min(head.runs)).map(ways).sum();
    as_extreme / choose(base.runs + head.runs, failures)
}

fn choose(all: u32, some: u32) -> f64 {
    if some > all {
        return 0.0;
    }
    (0..some).map(|taken| f64::from(all - taken) / f64::from(taken + 1)).product()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn it_agrees_with_the_tea_tasting_experiment() {
        let rate = |failures| Rate { failures, runs: 4 };
        assert!((p_value(rate(0), rate(4)) - 1.0 / 70.0).abs() < 1e-12);
        assert!((p_value(rate(1), rate(3)) - 17.0 / 70.0).abs() < 1e-12);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn another_failure_on_the_head_never_weakens_the_evidence(base in 0..30u32, head in 0..30u32) {
            let rate = |failures| Rate { failures, runs: 30 };
            let before = p_value(rate(base), rate(head));
            prop_assert!((0.0..=1.0 + 1e-9).contains(&before));
            prop_assert!(p_value(rate(base), rate(head + 1)) <= before + 1e-9);
        }
    }
}

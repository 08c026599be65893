use proptest::prelude::*;

use super::*;

const PULL: ReviewSubject = ReviewSubject::Pull(1);

fn observe(review: &mut Review, head: u8, labels: &[&str]) {
    let target = ReviewTarget { head: CommitId([head; 20]), head_ref: "refs/pull/1/head".into(), base: None };
    let labels = labels.iter().map(ToString::to_string).collect();
    review.observe(target, Some(PullFacts { labels, is_untrusted: true, ..PullFacts::default() }), &Check::ALL);
}

fn round(review: &mut Review) -> &mut Round {
    review.round.as_mut().unwrap()
}

fn guard_attempt(review: &mut Review) -> String {
    round(review).attempts[&Check::Guard].id.clone()
}

#[test]
fn only_a_label_that_skips_starts_the_checks_again() {
    let mut review = Review::default();
    observe(&mut review, 1, &[]);
    round(&mut review).skip_labels = Some(vec!["wip".into()]);
    let first = guard_attempt(&mut review);
    observe(&mut review, 1, &["bug"]);
    assert_eq!(guard_attempt(&mut review), first);
    observe(&mut review, 1, &["bug", "WIP"]);
    assert_ne!(guard_attempt(&mut review), first);
}

#[test]
fn a_label_that_arrives_during_the_analysis_supersedes_it_within_the_same_check_runs() {
    let mut review = Review::default();
    observe(&mut review, 1, &[]);
    let first = guard_attempt(&mut review);
    let serial = review.serial;
    observe(&mut review, 1, &["wip"]);
    assert_eq!(guard_attempt(&mut review), first);
    assert!(review.round_at(serial).is_none());
}

#[test]
fn a_request_that_is_made_twice_runs_once() {
    let mut review = Review::default();
    let attempts = [(); 2].map(|()| {
        review.request(PULL, "comment-7", &[Check::Guard]);
        observe(&mut review, 1, &[]);
        guard_attempt(&mut review)
    });
    assert_eq!(attempts[0], attempts[1]);
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn neither_results_nor_approval_pass_to_another_head(heads in prop::collection::vec(0..3u8, 1..12)) {
        let mut review = Review::default();
        let mut earlier: Option<(u8, String)> = None;
        for head in heads {
            observe(&mut review, head, &[]);
            if let Some((earlier_head, attempt)) = &earlier {
                prop_assert_eq!(review.advance(Check::Guard, attempt, Progress::Running), *earlier_head == head);
                prop_assert_eq!(round(&mut review).needs_approval(), *earlier_head != head);
            }
            round(&mut review).allowed_by = Some("maintainer".into());
            earlier = Some((head, guard_attempt(&mut review)));
        }
        review.close();
        prop_assert!(round(&mut review).attempts.values().all(|attempt| attempt.result().is_some()));
    }

    #[test]
    fn a_run_id_reads_back(number: u64, head: [u8; 20], kind in 0..3usize, check in 0..3usize, attempt in "[0-9a-f]{32}") {
        let subject = [ReviewSubject::Pull(number), ReviewSubject::MergeGroup(CommitId(head)), ReviewSubject::Release(number)][kind];
        let id = RunId { subject, check: Check::ALL[check], attempt };
        prop_assert_eq!(id.to_string().parse(), Ok(id));
    }
}

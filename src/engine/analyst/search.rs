//! Probabilistic bisection: chooses the next commit to run, and decides when the results identify the culprit.
//!
//! Each commit is a hypothesis: "the failure was introduced here". A failing run rules out every commit except the
//! tested commit and its ancestors. A passing run only makes those commits less likely, and it counts for more the more
//! reliably the failure has reproduced. The same rule therefore gives a plain binary search for a reliable failure, and
//! repeated runs for an intermittent one.

/// The prior probability that a failure reproduces in every run. The remaining probability is spread evenly over all
/// failure rates.
const ALWAYS_FAILS: f64 = 0.9;
/// Once a failure is known to be intermittent, the allowed error probability (1 - confidence) is multiplied by this.
/// Failure rates differ from commit to commit, and blaming the wrong commit costs more than a few extra runs.
pub const MARGIN: f64 = 0.01;
const MAX_RUNS: u32 = 600;
/// The lowest failure rate that is reliably detected. A rarer failure may be mistaken for no failure.
pub const RAREST_RATE: f64 = 0.2;

/// One commit in the search. Parents come before their children in the list, and the last commit is a descendant of all
/// the others.
#[derive(Clone, Debug)]
pub struct Node {
    pub parents: Vec<usize>,
    /// The commit's prior weight, above 0. It decides the order of the runs. Whatever its weight, a commit is blamed
    /// only if it fails and its parents pass.
    pub suspicion: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Good,
    Bad,
    /// The run gave no answer, for example because the commit does not build.
    Skipped,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    Run(usize),
    Found { culprit: usize, confidence: f64 },
    Ambiguous(Vec<usize>),
}

#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    passes: u32,
    failures: u32,
    is_skipped: bool,
}

pub struct Search<'a> {
    nodes: &'a [Node],
    confidence: f64,
    tallies: Vec<Tally>,
    /// The earliest commit that has failed. It and its ancestors are the candidates.
    earliest_bad: usize,
    is_candidate: Vec<bool>,
    /// For each commit, the number of passing runs on that commit and on its descendants.
    excuses: Vec<u32>,
    failures: u32,
    runs: u32,
}

impl<'a> Search<'a> {
    pub fn new(nodes: &'a [Node], confidence: f64) -> Self {
        Self {
            nodes,
            confidence,
            tallies: vec![Tally::default(); nodes.len()],
            earliest_bad: nodes.len() - 1,
            is_candidate: vec![true; nodes.len()],
            excuses: vec![0; nodes.len()],
            failures: 0,
            runs: 0,
        }
    }

    pub fn record(&mut self, node: usize, reading: Reading) {
        self.runs += 1;
        match reading {
            Reading::Skipped => self.tallies[node].is_skipped = true,
            Reading::Good => {
                self.tallies[node].passes += 1;
                self.ancestors(node).into_iter().for_each(|ancestor| self.excuses[ancestor] += 1);
            }
            Reading::Bad if self.is_candidate[node] => {
                self.tallies[node].failures += 1;
                self.failures += 1;
                self.earliest_bad = node;
                self.is_candidate.fill(false);
                self.ancestors(node).into_iter().for_each(|ancestor| self.is_candidate[ancestor] = true);
            }
            Reading::Bad => {}
        }
    }

    /// Whether the commit or one of its descendants has passed.
    pub fn is_excused(&self, node: usize) -> bool {
        self.excuses[node] > 0
    }

    fn is_intermittent(&self) -> bool {
        self.tallies.iter().zip(&self.excuses).any(|(tally, &passes)| tally.failures > 0 && passes > 0)
    }

    fn doubt(&self) -> f64 {
        (1.0 - self.confidence) * if self.is_intermittent() { MARGIN } else { 1.0 }
    }

    /// The smallest set of most likely commits that contains the culprit with the required confidence, oldest first.
    pub fn candidates(&self) -> Vec<usize> {
        let belief = self.belief(|_| 1.0);
        let mut order: Vec<usize> = (0..belief.len()).collect();
        order.sort_by(|&a, &b| belief[b].total_cmp(&belief[a]));
        let (mut left, doubt) = (1.0, self.doubt());
        order.retain(|&node| {
            let is_needed = left > doubt;
            left -= belief[node];
            is_needed
        });
        order.sort_unstable();
        order
    }

    pub fn next(&self) -> Next {
        let (hidden, runnable_ancestors) = self.frontier();
        let belief = self.verdict();
        let confidence: f64 = hidden.iter().map(|&node| belief[node]).sum();
        if confidence >= 1.0 - self.doubt() {
            return match (runnable_ancestors.iter().find(|&&node| self.tallies[node].passes == 0), &hidden[..]) {
                (Some(&unseen), _) => Next::Run(unseen),
                (None, &[culprit]) => Next::Found { culprit, confidence },
                (None, _) => Next::Ambiguous(hidden),
            };
        }
        match self.most_informative_run().filter(|_| self.runs < MAX_RUNS) {
            Some(node) => Next::Run(node),
            None => Next::Ambiguous(self.candidates()),
        }
    }

    /// Returns two lists. The first holds the earliest bad commit and the skipped commits before it that no run can
    /// distinguish from it. The second holds their nearest ancestors that can be run.
    fn frontier(&self) -> (Vec<usize>, Vec<usize>) {
        let mut is_reached = vec![false; self.nodes.len()];
        let mut is_covered = is_reached.clone();
        let (mut hidden, mut runnable_ancestors) = (Vec::new(), Vec::new());
        is_reached[self.earliest_bad] = true;
        for node in (0..=self.earliest_bad).rev() {
            let is_silent = node == self.earliest_bad || self.tallies[node].is_skipped;
            let is_hidden = is_reached[node] && is_silent && !is_covered[node];
            if is_hidden {
                hidden.push(node);
            } else if is_reached[node] && !is_silent {
                runnable_ancestors.push(node);
            }
            if is_reached[node] || is_covered[node] {
                let marks = if is_hidden { &mut is_reached } else { &mut is_covered };
                self.nodes[node].parents.iter().for_each(|&parent| marks[parent] = true);
            }
        }
        hidden.reverse();
        (hidden, runnable_ancestors)
    }

    /// The run that is expected to give the most information.
    fn most_informative_run(&self) -> Option<usize> {
        let belief = self.hinted_belief();
        let rate: f64 = belief.iter().zip(&self.excuses).map(|(share, &passes)| share * self.rate(passes)).sum();
        let skipped: Vec<usize> = (0..self.nodes.len()).filter(|&node| self.tallies[node].is_skipped).collect();
        let is_intermittent = self.is_intermittent();
        let (mut below, mut best) = (vec![0.0; self.nodes.len()], None);
        for node in (0..self.earliest_bad).filter(|&node| self.is_candidate[node]) {
            below[node] = match self.nodes[node].parents[..] {
                [parent] => belief[node] + below[parent],
                _ => self.ancestors(node).iter().map(|&ancestor| belief[ancestor]).sum(),
            };
            // A commit near one that does not build is unlikely to build either, so it is worth less.
            let distance = skipped.iter().map(|other| other.abs_diff(node)).min().unwrap_or(1) as f64;
            let builds = distance / (distance + skipped.len() as f64);
            let gain = builds * (entropy(below[node] * rate) - below[node] * entropy(rate));
            // The culprit must be seen to fail in any case. So unless the failure is intermittent, recheck a commit
            // that has passed (or whose descendant has) only when no other candidate is left.
            let rank = (!is_intermittent && !self.is_excused(node), gain);
            if !self.tallies[node].is_skipped && best.is_none_or(|(_, most)| rank >= most) {
                best = Some((node, rank));
            }
        }
        best.map(|(node, _)| node)
    }

    /// The probabilities used to decide the result. Once a bad commit has passed, the failure is intermittent and no
    /// single pass proves anything, so the prior weights are ignored and only the runs count.
    fn verdict(&self) -> Vec<f64> {
        if self.is_intermittent() { self.belief(|_| 1.0) } else { self.hinted_belief() }
    }

    /// The probabilities with the prior weights applied. Weights are capped at the highest weight of any candidate that
    /// no passing run contradicts. Otherwise a highly suspected commit that passed would be rerun again and again.
    fn hinted_belief(&self) -> Vec<f64> {
        let standing = (0..self.nodes.len()).filter(|&node| self.is_candidate[node] && !self.is_excused(node));
        let most = standing.map(|node| self.nodes[node].suspicion).reduce(f64::max).unwrap_or(f64::INFINITY);
        self.belief(|node| node.suspicion.min(most))
    }

    /// The posterior probability that each commit is the culprit. `before` gives each commit's prior weight.
    fn belief(&self, before: impl Fn(&Node) -> f64) -> Vec<f64> {
        let mut likelihoods = vec![self.intermittent_likelihood()];
        for passes in 1..=self.excuses.iter().copied().max().unwrap_or(0) {
            likelihoods
                .push(likelihoods[passes as usize - 1] * f64::from(passes) / f64::from(self.failures + passes + 1));
        }
        likelihoods[0] += ALWAYS_FAILS;
        let weigh = |(at, node)| match self.is_candidate[at] {
            true => before(node) * likelihoods[self.excuses[at] as usize],
            false => 0.0,
        };
        let weights: Vec<f64> = (0usize..).zip(self.nodes).map(weigh).collect();
        let total: f64 = weights.iter().sum();
        weights.iter().map(|weight| weight / total).collect()
    }

    /// The probability that the failure is intermittent and yet all runs on bad commits so far have failed.
    fn intermittent_likelihood(&self) -> f64 {
        (1.0 - ALWAYS_FAILS) / f64::from(self.failures + 1)
    }

    /// Estimates how often a bad commit fails, assuming that `passes` of the passing runs were on bad commits.
    fn rate(&self, passes: u32) -> f64 {
        let intermittent = f64::from(self.failures + 1) / f64::from(self.failures + passes + 2);
        let reliable = if passes == 0 { ALWAYS_FAILS / (ALWAYS_FAILS + self.intermittent_likelihood()) } else { 0.0 };
        reliable + (1.0 - reliable) * intermittent
    }

    /// The commit's ancestors, including the commit itself.
    fn ancestors(&self, node: usize) -> Vec<usize> {
        let mut is_ancestor = vec![false; node + 1];
        is_ancestor[node] = true;
        let visit = |&at: &usize| {
            is_ancestor[at] && {
                self.nodes[at].parents.iter().for_each(|&parent| is_ancestor[parent] = true);
                true
            }
        };
        (0..=node).rev().filter(visit).collect()
    }
}

fn entropy(chance: f64) -> f64 {
    [chance, 1.0 - chance].iter().filter(|&&part| part > 0.0).map(|part| -part * part.ln()).sum()
}

/// The number of consecutive passes needed to show, with this confidence, that a failure of this rate is gone.
pub fn runs_to_clear(rate: f64, confidence: f64) -> u32 {
    if rate >= 1.0 { 1 } else { ((1.0 - confidence).ln() / (1.0 - rate).ln()).ceil().clamp(1.0, 100.0) as u32 }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Builds a commit graph. Each commit is a child of the previous one, unless it forks from an earlier commit. In
    /// that case the next commit merges the two branches.
    fn history(forks: &[(Option<usize>, f64)]) -> Vec<Node> {
        let mut nodes = vec![Node { parents: Vec::new(), suspicion: 0.01 }];
        for &(fork, suspicion) in forks {
            let tip = nodes.len() - 1;
            nodes.push(Node { parents: vec![fork.map_or(tip, |fork| fork % nodes.len())], suspicion });
            nodes.extend(fork.map(|_| Node { parents: vec![tip, tip + 1], suspicion }));
        }
        nodes
    }

    fn conclude(nodes: &[Node], culprit: usize, mut read: impl FnMut(usize, bool) -> Reading) -> (Next, u32) {
        let mut search = Search::new(nodes, 0.95);
        search.record(0, Reading::Good);
        while search.runs < 4 || search.failures == 0 {
            search.record(nodes.len() - 1, read(nodes.len() - 1, true));
        }
        loop {
            match search.next() {
                Next::Run(node) => search.record(node, read(node, search.ancestors(node).contains(&culprit))),
                end => return (end, search.runs),
            }
        }
    }

    fn steadily(_: usize, is_bad: bool) -> Reading {
        if is_bad { Reading::Bad } else { Reading::Good }
    }

    #[test]
    fn a_good_hint_leaves_two_runs_for_a_thousand_commits() {
        let nodes = history(&(1..1000).map(|at| (None, if at == 700 { 1.0 } else { 1e-5 })).collect::<Vec<_>>());
        let mut tried = std::collections::BTreeSet::new();
        conclude(&nodes, 700, |node, is_bad| {
            tried.insert(node);
            steadily(node, is_bad)
        });
        assert_eq!(Vec::from_iter(tried), [699, 700, 999]);
    }

    #[test]
    fn no_pass_is_repeated_before_the_culprit_has_run() {
        let suspicion = |at| {
            if at < 60 {
                1.0
            } else if at == 60 {
                0.05
            } else {
                1e-4
            }
        };
        let nodes = history(&Vec::from_iter((1..64).map(|at| (None, suspicion(at)))));
        let mut tried = Vec::new();
        conclude(&nodes, 60, |node, is_bad| {
            tried.extend((node != 63).then_some(node));
            steadily(node, is_bad)
        });
        let before = Vec::from_iter(tried.iter().take_while(|&&node| node != 60));
        assert!(before.is_sorted_by(|a, b| a != b), "{tried:?}");
    }

    #[test]
    fn a_failure_in_three_runs_of_ten_is_traced() {
        let (nodes, mut dice) = (history(&[(None, 1.0); 40]), fastrand::Rng::with_seed(1));
        let right = (0..100).filter(|round| {
            let (end, _) = conclude(&nodes, 1 + round % 40, |node, is_bad| steadily(node, is_bad && dice.f64() < 0.3));
            matches!(end, Next::Found { culprit, .. } if culprit == 1 + round % 40)
        });
        assert!(right.count() >= 95);
    }

    fn forks() -> impl Strategy<Value = Vec<(Option<usize>, f64)>> {
        prop::collection::vec((prop::option::weighted(0.3, 0..99usize), 0.001..1.0), 1..30)
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_steady_failure_is_found_whatever_the_hints(forks in forks(), pick: usize) {
            let nodes = history(&forks);
            let wanted = 1 + pick % (nodes.len() - 1);
            let (end, runs) = conclude(&nodes, wanted, steadily);
            prop_assert!(matches!(end, Next::Found { culprit, .. } if culprit == wanted), "{:?}", end);
            prop_assert!(runs <= 24, "{} runs", runs);
        }

        #[test]
        fn skips_never_lose_the_culprit(forks in forks(), pick: usize, skips: u64) {
            let nodes = history(&forks);
            let wanted = 1 + pick % (nodes.len() - 1);
            let is_skipped = |node: usize| node > 0 && node < nodes.len() - 1 && skips >> node & 1 == 1;
            let read = |node, is_bad| if is_skipped(node) { Reading::Skipped } else { steadily(node, is_bad) };
            match conclude(&nodes, wanted, read).0 {
                Next::Found { culprit, .. } => prop_assert_eq!(culprit, wanted),
                Next::Ambiguous(candidates) => {
                    prop_assert!(candidates.contains(&wanted));
                    prop_assert_eq!(candidates.iter().filter(|&&node| !is_skipped(node)).count(), 1);
                }
                Next::Run(_) => unreachable!(),
            }
        }
    }
}

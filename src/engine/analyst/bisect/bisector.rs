//! Reproduces a symptom, then runs the commits that the search asks for.

use rustc_hash::{FxHashMap, FxHashSet};

use super::range::Range;
use super::visit::PortedTest;
use super::{BisectOutcome, Step};
use crate::engine::analyst::investigator::{InvestigationError, Investigator};
use crate::engine::analyst::search::{Next, RAREST_RATE, Reading, Search, runs_to_clear};
use crate::engine::analyst::symptoms::{Observation, PortStrategy, Similarity, Symptom, similarity};
use crate::engine::model::{CommitId, Gap};
use crate::engine::repo::Commit;
use crate::engine::wording::{AnalystGap, NotBisected};

const MIN_RUNS_ON_BAD: usize = 3;
const RECHECKS_OF_A_PARENT: usize = 3;

pub(super) struct Bisector<'a> {
    pub investigator: &'a Investigator<'a>,
    pub symptom: &'a dyn Symptom,
    pub range: Range,
    /// For each commit that was run, how the test was ported to it.
    pub ports: FxHashMap<usize, PortedTest>,
    /// For each strategy that was tried on the bad commit, whether it shows the failure there.
    pub checked_strategies: Vec<(PortStrategy, bool)>,
    /// The first failure of the bad commit.
    pub target_failure: Option<Observation>,
    /// The runs that the search takes into account. Runs in which the ported test was incompatible with the commit are
    /// left out.
    pub trail: Vec<(usize, Observation)>,
    /// All runs.
    pub steps: Vec<Step>,
    /// Commits on branches that forked while an older bug existed. That bug is already fixed in the good commit, so
    /// these commits count as good.
    outdated: FxHashSet<usize>,
    /// An earlier commit at which the test began to fail with a different message, and kept failing up to the culprit.
    pub earlier: Option<BisectOutcome>,
    /// The culprit that the user was last told of.
    announced: Option<CommitId>,
    /// Some commits were run with the bad commit's dependencies.
    pub has_pinned: bool,
    pub gaps: Vec<Gap>,
}

impl<'a> Bisector<'a> {
    pub(super) fn new(investigator: &'a Investigator<'a>, symptom: &'a dyn Symptom, range: Range) -> Self {
        Self {
            investigator,
            symptom,
            range,
            ports: FxHashMap::default(),
            checked_strategies: Vec::new(),
            target_failure: None,
            trail: Vec::new(),
            steps: Vec::new(),
            outdated: FxHashSet::default(),
            earlier: None,
            announced: None,
            has_pinned: false,
            gaps: Vec::new(),
        }
    }

    /// How the test was ported to a commit that was run.
    pub(super) fn strategy(&self, commit: CommitId) -> PortStrategy {
        self.ports
            .iter()
            .find(|(node, _)| self.range.id(**node) == commit)
            .map_or(PortStrategy::Own, |(_, port)| port.strategy)
    }

    pub(super) fn last_observation(&self) -> &Observation {
        &self.trail[self.trail.len() - 1].1
    }

    /// Searches first without running the workflow's steps that precede the tests, and with the bad commit's
    /// dependencies. That result is accepted if it holds without these shortcuts. Otherwise the search starts again.
    pub(super) fn locate(&mut self) -> Result<BisectOutcome, InvestigationError> {
        let Some(steps) = self.symptom.test().map(|test| &test.optional_steps) else {
            return self.reproduce_and_find(false);
        };
        let (finding, has_skipped_steps) = steps.provisionally(|| self.reproduce_and_find(true));
        self.unpin_dependencies();
        let finding = finding?;
        if !self.has_pinned && (!has_skipped_steps || self.investigator.schedule.is_out_of_time()) {
            return Ok(finding);
        }
        if let BisectOutcome::Found { culprit, .. } = &finding
            && let node = self.range.node(culprit.id)
            && self.has_shown(node, Similarity::Same)
            && self.has_passing_parents(node)
        {
            self.announce(culprit);
            let holds = match self.has_pinned {
                true => self.holds_unpinned(node),
                false => self.visit(node, |_| false).map(|()| !steps.are_needed()),
            };
            match holds {
                Ok(true) => return Ok(finding),
                Err(InvestigationError::OutOfTime) if !self.has_pinned => return Ok(finding),
                Ok(false) | Err(InvestigationError::OutOfTime) => {}
                Err(other) => return Err(other),
            }
        }
        if self.has_pinned && self.investigator.schedule.is_out_of_time() {
            self.gaps.push(AnalystGap::PinnedDependencies.into());
            return Ok(if matches!(finding, BisectOutcome::Found { .. }) { self.any_commit() } else { finding });
        }
        let fresh = Self::new(self.investigator, self.symptom, self.range.clone());
        *self = Self { steps: std::mem::take(&mut self.steps), announced: self.announced, ..fresh };
        self.reproduce_and_find(false)
    }

    pub(super) fn announce(&mut self, culprit: &Commit) {
        if self.announced.replace(culprit.id) != Some(culprit.id) {
            (self.investigator.on_culprit)(culprit);
        }
    }

    fn reproduce_and_find(&mut self, may_pin: bool) -> Result<BisectOutcome, InvestigationError> {
        match self.reproduce(may_pin) {
            Ok(None) => self.weigh_commits().and_then(|()| self.find()),
            Ok(Some(reason)) => Ok(BisectOutcome::NotReproduced(reason)),
            Err(InvestigationError::OutOfTime) => {
                Ok(BisectOutcome::NotReproduced(NotBisected::NoTimeToReproduce.to_string()))
            }
            Err(other) => Err(other),
        }
    }

    /// Checks that the bad commit has the symptom and the good one does not. If that fails, returns the reason.
    fn reproduce(&mut self, may_pin: bool) -> Result<Option<String>, InvestigationError> {
        let (least, most) = match self.symptom.test() {
            Some(_) => (MIN_RUNS_ON_BAD, runs_to_clear(RAREST_RATE, self.investigator.confidence) as usize),
            None => (1, 1),
        };
        let mut should_continue = true;
        while should_continue {
            self.visit(self.range.bad(), |bisector| {
                let last = bisector.last_observation().clone();
                let has_run = !matches!(last, Observation::Unknown(_));
                if has_run && last != Observation::Absent {
                    bisector.target_failure.get_or_insert(last);
                }
                should_continue =
                    has_run && bisector.trail.len() < if bisector.target_failure.is_some() { least } else { most };
                should_continue
            })?;
        }
        let commit = self.range.id(self.range.bad());
        match self.last_observation() {
            _ if self.target_failure.is_some() => {}
            Observation::Unknown(cause) => return Ok(Some(NotBisected::NotRunOnBad { commit, cause }.to_string())),
            _ => return Ok(Some(NotBisected::PassesOnBad { commit, runs: self.trail.len() }.to_string())),
        }
        if may_pin {
            self.pin_dependencies()?;
        }
        self.visit(self.range.good, |_| false)?;
        Ok((*self.last_observation() != Observation::Absent).then(|| self.not_good()))
    }

    fn not_good(&self) -> String {
        let commit = self.range.id(self.range.good);
        let reason =
            match self.observations_on(self.range.good).find(|observation| **observation != Observation::Absent) {
                Some(Observation::Unknown(cause)) => NotBisected::NotRunOnGood { commit, cause },
                Some(Observation::Broken(message)) => NotBisected::BrokenOnGood { commit, failure: message },
                Some(observation @ Observation::Present(message))
                    if self.similarity(observation) == Some(Similarity::Other) =>
                {
                    NotBisected::FailsDifferentlyOnGood { commit, failure: message }
                }
                _ => NotBisected::FailsOnGood { commit },
            };
        reason.to_string()
    }

    fn weigh_commits(&mut self) -> Result<(), InvestigationError> {
        let is_pinned = self.strategy(self.range.id(self.range.good)) == PortStrategy::Files;
        Ok(self.range.weigh(self.investigator, self.symptom.hints(), is_pinned)?)
    }

    /// How similar a failure must be to the first one to count. It is lowered if the bad commit's own failures differ,
    /// as when they contain a random name.
    pub(super) fn min_similarity(&self) -> Similarity {
        self.observations_on(self.range.bad())
            .filter_map(|observation| self.similarity(observation))
            .fold(Similarity::Similar, Similarity::min)
    }

    /// Records that the supposed culprit passed in a control run.
    pub(super) fn note_pass(&mut self, commit: CommitId) {
        self.trail.push((self.range.node(commit), Observation::Absent));
        self.steps.push(Step { commit, observation: Observation::Absent });
    }

    /// Reruns the parents that passed, in case they passed by chance.
    pub(super) fn recheck_parents(&mut self, commit: CommitId) -> Result<(), InvestigationError> {
        for parent in self.range.nodes[self.range.node(commit)].parents.clone() {
            let end = self.trail.len() + RECHECKS_OF_A_PARENT;
            if self.observations_on(parent).next() == Some(&Observation::Absent) {
                match self.visit(parent, |bisector| {
                    bisector.trail.len() < end && *bisector.last_observation() == Observation::Absent
                }) {
                    Err(InvestigationError::OutOfTime) => break,
                    other => other?,
                }
            }
        }
        Ok(())
    }

    /// Searches first for the bad commit's exact failure. If the parent of the commit that is found also fails, the bug
    /// may be older, so the search is repeated for similar failures and then for any failure.
    pub(super) fn find(&mut self) -> Result<BisectOutcome, InvestigationError> {
        self.earlier = None;
        self.gaps.clear();
        let is_stable = self.failure_rate() == 1.0
            && self
                .observations_on(self.range.bad())
                .all(|observation| self.similarity(observation) == Some(Similarity::Same));
        let mut least = if is_stable { Similarity::Same } else { self.min_similarity() };
        let mut end = self.search(least, false)?;
        while let Next::Found { culprit, .. } = end
            && !self.has_passing_parents(culprit)
        {
            let wider = if least == Similarity::Same { Similarity::Similar } else { Similarity::Other };
            let earlier = if least == wider { None } else { Some(self.search(wider, true)?) };
            least = wider;
            match earlier {
                Some(found @ Next::Found { culprit, .. }) if self.has_shown(culprit, Similarity::Similar) => {
                    end = found
                }
                Some(candidates @ Next::Ambiguous(_)) if wider == Similarity::Similar => end = candidates,
                earlier => {
                    if let Some(Next::Found { culprit, confidence }) = earlier
                        && culprit > self.range.good
                    {
                        self.earlier =
                            Some(BisectOutcome::Found { culprit: self.range.commit(culprit).clone(), confidence });
                    }
                    self.gaps.push(AnalystGap::ParentFails.into());
                    break;
                }
            }
        }
        Ok(match end {
            Next::Found { culprit, .. } if culprit <= self.range.good => BisectOutcome::NotReproduced(self.not_good()),
            Next::Found { culprit, confidence } => self.confirmed(culprit, confidence)?,
            Next::Ambiguous(nodes) if nodes.iter().all(|&node| node <= self.range.good) => {
                BisectOutcome::NotReproduced(self.not_good())
            }
            Next::Ambiguous(nodes) => BisectOutcome::Ambiguous(self.range.commits_of(&nodes)),
            Next::Run(_) => unreachable!("a search ends with a conclusion"),
        })
    }

    fn confirmed(&mut self, node: usize, confidence: f64) -> Result<BisectOutcome, InvestigationError> {
        let culprit = self.range.commit(node).clone();
        let Some(&parent) = culprit.parents.first().filter(|_| self.range.length() > 1) else {
            return Ok(BisectOutcome::Found { culprit, confidence });
        };
        match self.symptom.confirm(parent, culprit.id) {
            Ok(true) => return Ok(BisectOutcome::Found { culprit, confidence }),
            Ok(false) | Err(InvestigationError::OutOfTime) => {}
            Err(other) => return Err(other),
        }
        self.gaps.push(AnalystGap::UnconfirmedCulprit { commit: culprit.id }.into());
        Ok(self.any_commit())
    }

    fn any_commit(&self) -> BisectOutcome {
        BisectOutcome::Ambiguous(self.range.commits_of(&Vec::from_iter(0..self.range.nodes.len())))
    }

    /// Finds the first commit whose failure has at least this similarity.
    fn search(&mut self, least: Similarity, is_widened: bool) -> Result<Next, InvestigationError> {
        let nodes = self.range.nodes.clone();
        let mut search = Search::new(&nodes, self.investigator.confidence);
        let mut readings: Vec<_> =
            self.trail.iter().map(|(node, observation)| (*node, self.reading(*node, observation, least))).collect();
        readings.sort_by_key(|(_, reading)| *reading != Reading::Good);
        for (node, reading) in readings {
            // Ignore an older failure if a later commit passed: it was a different bug.
            if !(is_widened && reading == Reading::Bad && search.is_excused(node) && node + 1 < nodes.len()) {
                search.record(node, reading);
            }
        }
        let mut next = search.next();
        while let Next::Run(node) = next {
            if self.outdated.contains(&node) {
                search.record(node, Reading::Good);
                next = search.next();
                continue;
            }
            let visited = self.visit(node, |bisector| {
                search.record(node, bisector.reading(node, bisector.last_observation(), least));
                next = search.next();
                next == Next::Run(node)
            });
            if let Err(InvestigationError::OutOfTime) = visited {
                self.gaps.push(AnalystGap::SearchOutOfTime.into());
                return Ok(Next::Ambiguous(search.candidates()));
            }
            visited?;
            if node < self.range.good && self.has_shown(node, least) {
                self.outdated.extend(self.range.behind_good(node));
                return self.search(least, is_widened);
            }
        }
        Ok(next)
    }

    pub(super) fn similarity(&self, observation: &Observation) -> Option<Similarity> {
        match (observation, self.target_failure.as_ref()?) {
            (Observation::Present(own), Observation::Present(target_failure))
            | (Observation::Broken(own), Observation::Broken(target_failure)) => Some(similarity(own, target_failure)),
            (Observation::Present(_), _) => Some(Similarity::Other),
            _ => None,
        }
    }

    fn reading(&self, node: usize, observation: &Observation, least: Similarity) -> Reading {
        match (observation, self.similarity(observation)) {
            _ if self.outdated.contains(&node) => Reading::Good,
            (Observation::Broken(_), None | Some(Similarity::Other)) | (Observation::Unknown(_), _) => Reading::Skipped,
            (_, Some(similarity)) if similarity >= least => Reading::Bad,
            _ => Reading::Good,
        }
    }

    fn observations_on(&self, node: usize) -> impl Iterator<Item = &Observation> {
        self.trail.iter().filter(move |(at, _)| *at == node).map(|(_, observation)| observation)
    }

    fn has_shown(&self, node: usize, least: Similarity) -> bool {
        self.observations_on(node).any(|observation| self.reading(node, observation, least) == Reading::Bad)
    }

    fn has_passing_parents(&self, node: usize) -> bool {
        !self.range.nodes[node].parents.iter().any(|&parent| self.has_shown(parent, Similarity::Other))
    }

    pub(super) fn failure_rate(&self) -> f64 {
        let min_similarity = self.min_similarity();
        let on_bad: Vec<_> = self.trail.iter().filter(|(node, _)| self.has_shown(*node, min_similarity)).collect();
        let failures = on_bad.iter().filter(|(_, observation)| *observation != Observation::Absent).count();
        failures as f64 / on_bad.len().max(1) as f64
    }
}

//! Reproduces a symptom, and makes the runs that the search asks for.

use rustc_hash::{FxHashMap, FxHashSet};

use super::range::Range;
use super::visit::Way;
use super::{Finding, Step};
use crate::engine::analyst::search::{Next, RAREST_RATE, Reading, Search, runs_to_clear};
use crate::engine::analyst::symptoms::{Carriage, Likeness, Seen, Symptom, likeness};
use crate::engine::analyst::workshop::{Halt, Workshop};
use crate::engine::model::{CommitId, Gap};

const LEAST_RUNS_ON_BAD: usize = 3;
const RECHECKS_OF_A_PARENT: usize = 3;

pub(super) struct Hunt<'a> {
    pub workshop: &'a Workshop<'a>,
    pub symptom: &'a dyn Symptom,
    pub range: Range,
    /// How each commit that was run got the test.
    pub ways: FxHashMap<usize, Way>,
    /// The first failure of the bad commit.
    pub sought: Option<Seen>,
    /// The runs that count.
    pub trail: Vec<(usize, Seen)>,
    /// All runs.
    pub steps: Vec<Step>,
    /// Commits of branches that forked while an earlier fault stood, which the good commit has mended. They count as good.
    outdated: FxHashSet<usize>,
    /// Where the test began to fail in another way, if it has not passed between there and the culprit.
    pub earlier: Option<Finding>,
    pub gaps: Vec<Gap>,
}

impl<'a> Hunt<'a> {
    pub(super) fn new(workshop: &'a Workshop<'a>, symptom: &'a dyn Symptom, range: Range) -> Self {
        let (ways, sought, trail, steps, outdated, earlier, gaps) = Default::default();
        Self { workshop, symptom, range, ways, sought, trail, steps, outdated, earlier, gaps }
    }

    /// How a commit that was run got the test.
    pub(super) fn carriage(&self, commit: CommitId) -> Carriage {
        self.ways
            .iter()
            .find(|(node, _)| self.range.id(**node) == commit)
            .map_or(Carriage::Own, |(_, way)| way.carriage)
    }

    fn last_seen(&self) -> &Seen {
        &self.trail[self.trail.len() - 1].1
    }

    /// Why there is nothing to search for, if that is so.
    pub(super) fn reproduce(&mut self) -> Result<Option<String>, Halt> {
        let (least, most) = match self.symptom.test() {
            Some(_) => (LEAST_RUNS_ON_BAD, runs_to_clear(RAREST_RATE, self.workshop.confidence) as usize),
            None => (1, 1),
        };
        let mut goes_on = true;
        while goes_on {
            self.visit(self.range.bad(), |hunt| {
                let last = hunt.last_seen().clone();
                let has_run = !matches!(last, Seen::Unknown(_));
                if has_run && last != Seen::Absent {
                    hunt.sought.get_or_insert(last);
                }
                goes_on = has_run && hunt.trail.len() < if hunt.sought.is_some() { least } else { most };
                goes_on
            })?;
        }
        let on_bad = format!("on the bad commit, {}", self.range.id(self.range.bad()).short());
        match self.last_seen() {
            _ if self.sought.is_some() => {}
            Seen::Unknown(cause) => return Ok(Some(format!("It did not run {on_bad}: {cause}."))),
            _ => return Ok(Some(format!("It passes {on_bad}, in {0} of {0} runs.", self.trail.len()))),
        }
        self.visit(self.range.good, |_| false)?;
        Ok((*self.last_seen() != Seen::Absent).then(|| self.not_good()))
    }

    fn not_good(&self) -> String {
        let place = format!("on the good commit, {}", self.range.id(self.range.good).short());
        let first_line = |message: &str| message.lines().next().unwrap_or_default().replace('`', "'");
        match self.seen_on(self.range.good).find(|seen| **seen != Seen::Absent) {
            Some(Seen::Unknown(cause)) => format!("It did not run {place}: {cause}."),
            Some(Seen::Broken(message)) => format!("It cannot run {place}: `{}`. Choose another.", first_line(message)),
            Some(seen @ Seen::Present(message)) if self.likeness(seen) == Some(Likeness::Other) => {
                format!("It also fails {place}, in another way: `{}`. Choose another.", first_line(message))
            }
            _ => format!("It also fails {place}. Choose an earlier one."),
        }
    }

    pub(super) fn weigh_commits(&mut self) -> Result<(), Halt> {
        let is_held = self.carriage(self.range.id(self.range.good)) == Carriage::Files;
        Ok(self.range.weigh(self.workshop, self.symptom.hints(), is_held)?)
    }

    /// The least that a failure must resemble the first. The bad commit's own do not, if they hold a random name.
    pub(super) fn floor(&self) -> Likeness {
        self.seen_on(self.range.bad()).filter_map(|seen| self.likeness(seen)).fold(Likeness::Alike, Likeness::min)
    }

    /// Takes in that the culprit has passed after all.
    pub(super) fn note_pass(&mut self, commit: CommitId) {
        self.trail.push((self.range.node(commit), Seen::Absent));
        self.steps.push(Step { commit, seen: Seen::Absent });
    }

    /// Runs the parents that passed a few more times.
    pub(super) fn recheck_parents(&mut self, commit: CommitId) -> Result<(), Halt> {
        for parent in self.range.nodes[self.range.node(commit)].parents.clone() {
            let end = self.trail.len() + RECHECKS_OF_A_PARENT;
            if self.seen_on(parent).next() == Some(&Seen::Absent) {
                match self.visit(parent, |hunt| hunt.trail.len() < end && *hunt.last_seen() == Seen::Absent) {
                    Err(Halt::OutOfTime) => break,
                    other => other?,
                }
            }
        }
        Ok(())
    }

    /// First the very failure of the bad commit is sought. If the commit before its first appearance fails too, the
    /// fault may be older, with other values or behind another fault, and the search goes on for less.
    pub(super) fn find(&mut self) -> Result<Finding, Halt> {
        (self.earlier, self.gaps) = Default::default();
        let is_steady = self.failure_rate() == 1.0
            && self.seen_on(self.range.bad()).all(|seen| self.likeness(seen) == Some(Likeness::Same));
        let mut least = if is_steady { Likeness::Same } else { self.floor() };
        let mut end = self.search(least, false)?;
        while let Next::Found { culprit, .. } = end
            && !self.has_passing_parents(culprit)
        {
            let wider = if least == Likeness::Same { Likeness::Alike } else { Likeness::Other };
            let earlier = if least == wider { None } else { Some(self.search(wider, true)?) };
            least = wider;
            match earlier {
                Some(found @ Next::Found { culprit, .. }) if self.has_shown(culprit, Likeness::Alike) => end = found,
                Some(candidates @ Next::Ambiguous(_)) if wider == Likeness::Alike => end = candidates,
                earlier => {
                    if let Some(Next::Found { culprit, confidence }) = earlier
                        && culprit > self.range.good
                    {
                        self.earlier = Some(Finding::Found { culprit: self.range.commit(culprit).clone(), confidence });
                    }
                    let message = "The culprit's parent fails too, in another way. This is the first commit with the bad commit's failure.";
                    self.gaps.push(Gap::new("parent-fails", message));
                    break;
                }
            }
        }
        Ok(match end {
            Next::Found { culprit, .. } if culprit <= self.range.good => Finding::NotReproduced(self.not_good()),
            Next::Found { culprit, confidence } => self.confirmed(culprit, confidence)?,
            Next::Ambiguous(nodes) if nodes.iter().all(|&node| node <= self.range.good) => {
                Finding::NotReproduced(self.not_good())
            }
            Next::Ambiguous(nodes) => Finding::Ambiguous(self.range.commits_of(&nodes)),
            Next::Run(_) => unreachable!("a search ends with a conclusion"),
        })
    }

    fn confirmed(&mut self, node: usize, confidence: f64) -> Result<Finding, Halt> {
        let culprit = self.range.commit(node).clone();
        let Some(&parent) = culprit.parents.first().filter(|_| self.range.length() > 1) else {
            return Ok(Finding::Found { culprit, confidence });
        };
        match self.symptom.confirm(parent, culprit.id) {
            Ok(true) => return Ok(Finding::Found { culprit, confidence }),
            Ok(false) | Err(Halt::OutOfTime) => {}
            Err(other) => return Err(other),
        }
        let message =
            format!("The search ended at {}, which was not shown to differ from its parent.", culprit.id.short());
        self.gaps.push(Gap::new("unconfirmed-culprit", message));
        Ok(Finding::Ambiguous(self.range.commits_of(&Vec::from_iter(0..self.range.nodes.len()))))
    }

    /// The first commit with a failure that has at least this likeness.
    fn search(&mut self, least: Likeness, is_widened: bool) -> Result<Next, Halt> {
        let nodes = self.range.nodes.clone();
        let mut search = Search::new(&nodes, self.workshop.confidence);
        let mut readings: Vec<_> =
            self.trail.iter().map(|(node, seen)| (*node, self.reading(*node, seen, least))).collect();
        readings.sort_by_key(|(_, reading)| *reading != Reading::Good);
        for (node, reading) in readings {
            // An earlier failure that was mended since is not the one sought.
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
            let visited = self.visit(node, |hunt| {
                search.record(node, hunt.reading(node, hunt.last_seen(), least));
                next = search.next();
                next == Next::Run(node)
            });
            if let Err(Halt::OutOfTime) = visited {
                self.gaps.push(Gap::new("out-of-time", "The time ran out during the search."));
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

    pub(super) fn likeness(&self, seen: &Seen) -> Option<Likeness> {
        match (seen, self.sought.as_ref()?) {
            (Seen::Present(own), Seen::Present(sought)) | (Seen::Broken(own), Seen::Broken(sought)) => {
                Some(likeness(own, sought))
            }
            (Seen::Present(_), _) => Some(Likeness::Other),
            _ => None,
        }
    }

    fn reading(&self, node: usize, seen: &Seen, least: Likeness) -> Reading {
        match (seen, self.likeness(seen)) {
            _ if self.outdated.contains(&node) => Reading::Good,
            (Seen::Broken(_), None | Some(Likeness::Other)) | (Seen::Unknown(_), _) => Reading::Skipped,
            (_, Some(likeness)) if likeness >= least => Reading::Bad,
            _ => Reading::Good,
        }
    }

    fn seen_on(&self, node: usize) -> impl Iterator<Item = &Seen> {
        self.trail.iter().filter(move |(at, _)| *at == node).map(|(_, seen)| seen)
    }

    fn has_shown(&self, node: usize, least: Likeness) -> bool {
        self.seen_on(node).any(|seen| self.reading(node, seen, least) == Reading::Bad)
    }

    fn has_passing_parents(&self, node: usize) -> bool {
        !self.range.nodes[node].parents.iter().any(|&parent| self.has_shown(parent, Likeness::Other))
    }

    pub(super) fn failure_rate(&self) -> f64 {
        let floor = self.floor();
        let on_bad: Vec<_> = self.trail.iter().filter(|(node, _)| self.has_shown(*node, floor)).collect();
        let failures = on_bad.iter().filter(|(_, seen)| *seen != Seen::Absent).count();
        failures as f64 / on_bad.len().max(1) as f64
    }
}

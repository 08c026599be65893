//! Reproduces a symptom, and makes the runs that the search asks for.

use super::Finding;
use super::range::Range;
use crate::engine::analyst::search::{Next, RAREST_RATE, Reading, Search, runs_to_clear};
use crate::engine::analyst::symptoms::{Carriage, Likeness, Seen, Symptom, likeness};
use crate::engine::analyst::workshop::{Halt, Overlay, Workshop};
use crate::engine::model::Gap;

const LEAST_RUNS_ON_BAD: usize = 3;

pub(super) struct Hunt<'a> {
    workshop: &'a Workshop<'a>,
    symptom: &'a dyn Symptom,
    pub(super) range: Range,
    pub(super) carriage: Carriage,
    /// The first failure of the bad commit.
    pub(super) sought: Option<Seen>,
    pub(super) trail: Vec<(usize, Seen)>,
    pub(super) gaps: Vec<Gap>,
}

impl<'a> Hunt<'a> {
    pub(super) fn new(workshop: &'a Workshop<'a>, symptom: &'a dyn Symptom, range: Range) -> Self {
        Self { workshop, symptom, range, carriage: Carriage::Own, sought: None, trail: Vec::new(), gaps: Vec::new() }
    }

    /// Looks at one commit, and again in the same checkout for as long as `goes_on` says so.
    fn visit(&mut self, node: usize, overlay: Overlay, mut goes_on: impl FnMut(&mut Self) -> bool) -> Result<(), Halt> {
        let workshop = self.symptom.workshop().unwrap_or(self.workshop);
        workshop.with_rig(self.range.id(node), overlay, |rig| {
            loop {
                workshop.check_time()?;
                self.trail.push((node, self.symptom.look(rig)?));
                if !goes_on(self) {
                    return Ok(());
                }
            }
        })
    }

    fn overlay(&self, node: usize) -> Result<Overlay, Halt> {
        self.symptom.overlay(self.workshop, self.range.id(node), self.carriage)
    }

    /// Why there is nothing to search for, if that is so.
    pub(super) fn reproduce(&mut self) -> Result<Option<String>, Halt> {
        let (good, bad) = (self.range.good, self.range.nodes.len() - 1);
        let (least, most) = match self.symptom.may_come_and_go() {
            true => (LEAST_RUNS_ON_BAD, runs_to_clear(RAREST_RATE, self.workshop.confidence) as usize),
            false => (1, 1),
        };
        self.visit(bad, Overlay::default(), |hunt| {
            let last = &hunt.trail[hunt.trail.len() - 1].1;
            if matches!(last, Seen::Present(_) | Seen::Broken(_)) {
                hunt.sought.get_or_insert_with(|| last.clone());
            }
            !matches!(last, Seen::Unknown(_)) && hunt.trail.len() < if hunt.sought.is_some() { least } else { most }
        })?;
        let on_bad = format!("on the bad commit, {}", self.range.id(bad).short());
        match self.trail.last().filter(|_| self.sought.is_none()) {
            Some((_, Seen::Unknown(cause))) => return Ok(Some(format!("It did not run {on_bad}: {cause}."))),
            Some(_) => return Ok(Some(format!("It passes {on_bad}, in {0} of {0} runs.", self.trail.len()))),
            None => {}
        }

        let mut refusals = Vec::new();
        for carriage in self.symptom.carriages(self.workshop, self.range.id(good))? {
            // Where its own version fails, the newer one has nothing to add.
            if matches!(refusals.last(), Some((Carriage::Own, Seen::Present(_)))) {
                break;
            }
            self.carriage = carriage;
            self.visit(good, self.overlay(good)?, |_| false)?;
            match self.trail.pop_if(|(_, seen)| *seen != Seen::Absent) {
                Some((_, seen)) => refusals.push((carriage, seen)),
                None => return Ok(None),
            }
        }
        self.trail.extend(refusals.into_iter().map(|(_, seen)| (good, seen)));
        Ok(Some(self.not_good(good)))
    }

    fn not_good(&self, node: usize) -> String {
        let which = if node == self.range.good { "the good commit" } else { "an ancestor of the good commit" };
        let place = format!("on {which}, {}", self.range.id(node).short());
        let mut own = self.trail.iter().filter(|(at, _)| *at == node).map(|(_, seen)| seen);
        match own.clone().find(|seen| matches!(seen, Seen::Present(_))).or(own.next_back()) {
            Some(Seen::Unknown(cause)) => format!("It did not run {place}: {cause}."),
            Some(Seen::Broken(message)) => {
                format!("It cannot run {place}: `{}`. Choose another.", message.lines().next().unwrap_or_default())
            }
            _ => format!("It also fails {place}. Choose an earlier one."),
        }
    }

    /// First the very failure of the bad commit is sought. If the commit before its first appearance fails too, the
    /// fault may be older, with other values or behind another fault, and the search goes on for less.
    pub(super) fn find(&mut self) -> Result<Finding, Halt> {
        self.range.weigh(self.workshop, &self.symptom.hints())?;
        let is_steady = self
            .trail
            .iter()
            .filter(|(node, _)| *node != self.range.good)
            .all(|(_, seen)| self.likeness(seen) == Some(Likeness::Same));
        let mut least = if is_steady { Likeness::Same } else { Likeness::Alike };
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
                _ => {
                    let message = "The culprit's parent fails too, in another way. This is the first commit with the bad commit's failure.";
                    self.gaps.push(Gap::new("parent-fails", message));
                    break;
                }
            }
        }
        Ok(match end {
            Next::Found { culprit, .. } if culprit <= self.range.good => Finding::NotReproduced(self.not_good(culprit)),
            Next::Found { culprit, confidence } => self.confirmed(culprit, confidence)?,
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
        let mut readings: Vec<_> = self.trail.iter().map(|(node, seen)| (*node, self.reading(seen, least))).collect();
        readings.sort_by_key(|(_, reading)| *reading != Reading::Good);
        for (node, reading) in readings {
            // An earlier failure that was mended since is not the one sought.
            if !(is_widened && reading == Reading::Bad && search.is_excused(node) && node + 1 < nodes.len()) {
                search.record(node, reading);
            }
        }
        let mut next = search.next();
        while let Next::Run(node) = next {
            let visited = self.visit(node, self.overlay(node)?, |hunt| {
                search.record(node, hunt.reading(&hunt.trail[hunt.trail.len() - 1].1, least));
                next = search.next();
                next == Next::Run(node)
            });
            if let Err(Halt::OutOfTime) = visited {
                self.gaps.push(Gap::new("out-of-time", "The time ran out during the search."));
                return Ok(Next::Ambiguous(search.candidates()));
            }
            visited?;
        }
        Ok(next)
    }

    fn likeness(&self, seen: &Seen) -> Option<Likeness> {
        match (seen, self.sought.as_ref()?) {
            (Seen::Present(own), Seen::Present(sought)) | (Seen::Broken(own), Seen::Broken(sought)) => {
                Some(likeness(own, sought))
            }
            (Seen::Present(_), _) => Some(Likeness::Other),
            _ => None,
        }
    }

    fn reading(&self, seen: &Seen, least: Likeness) -> Reading {
        match (seen, self.likeness(seen)) {
            (Seen::Broken(_), None | Some(Likeness::Other)) | (Seen::Unknown(_), _) => Reading::Skipped,
            (_, Some(likeness)) if likeness >= least => Reading::Bad,
            _ => Reading::Good,
        }
    }

    fn seen_on(&self, node: usize) -> impl Iterator<Item = &Seen> {
        self.trail.iter().filter(move |(at, _)| *at == node).map(|(_, seen)| seen)
    }

    fn has_shown(&self, node: usize, least: Likeness) -> bool {
        self.seen_on(node).any(|seen| self.reading(seen, least) == Reading::Bad)
    }

    fn has_passing_parents(&self, node: usize) -> bool {
        let fails = |&parent: &usize| {
            self.seen_on(parent)
                .any(|seen| self.likeness(seen).is_some() && self.reading(seen, Likeness::Other) == Reading::Bad)
        };
        !self.range.nodes[node].parents.iter().any(fails)
    }

    pub(super) fn failure_rate(&self) -> f64 {
        let on_bad: Vec<_> = self.trail.iter().filter(|(node, _)| self.has_shown(*node, Likeness::Alike)).collect();
        let failures = on_bad.iter().filter(|(_, seen)| *seen != Seen::Absent).count();
        failures as f64 / on_bad.len().max(1) as f64
    }
}

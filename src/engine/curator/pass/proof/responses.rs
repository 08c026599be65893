//! What each test makes of each fault. A question is answered from earlier runs where it can be, and else by a new one.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Halt;
use crate::engine::curator::library::Library;
use crate::engine::curator::pass::gate::Survivors;
use crate::engine::curator::pass::survey::Survey;
use crate::engine::mutation::Position;
use crate::engine::mutation::runner::{Response, Seed, Seeder};
use crate::engine::syntax::layout::FileId;

/// One run with a fault answers for this many tests, since starting the runner costs more than most tests do.
const TESTS_A_RUN: usize = 120;
/// After a fault made a run hang, so many survivors are tried one at a time.
const MOST_TRIED_ALONE: usize = 3;

pub struct Responses<'a> {
    library: &'a Library<'a>,
    survey: &'a Survey<'a>,
    pub seeder: Seeder<'a>,
    known: FxHashMap<Seed, BTreeMap<usize, Response>>,
    /// Of a second run, with no other test in it.
    repeated: FxHashMap<(Seed, usize), Option<Response>>,
    /// A run of several tests gave no answer with these.
    unruly: FxHashSet<Seed>,
    reaching: FxHashMap<(FileId, Position), Rc<[usize]>>,
}

impl<'a> Responses<'a> {
    pub fn new(library: &'a Library, survey: &'a Survey, seeder: Seeder<'a>) -> Self {
        let (known, repeated, unruly, reaching) = Default::default();
        Self { library, survey, seeder, known, repeated, unruly, reaching }
    }

    fn source(&self, seed: &Seed) -> &str {
        &self.library.open(seed.file).expect("mutants are made only of parsed files").suite.tree.text
    }

    pub fn faults_seeded(&self) -> usize {
        self.known.values().filter(|known| !known.is_empty()).count()
    }

    pub fn known(&self, seed: &Seed, test: usize) -> Option<Response> {
        self.known.get(seed)?.get(&test).copied()
    }

    /// Whether any test was seen to notice it.
    pub fn is_noticed(&self, seed: &Seed) -> bool {
        self.known.get(seed).is_some_and(|known| known.values().any(|response| response.notices()))
    }

    /// The tests that could notice the fault: those that ran its line, or for one that runs at import, that reach it.
    pub fn reaching(&mut self, seed: &Seed, survivors: &Survivors) -> Rc<[usize]> {
        let (index, at, at_import) = (self.library.index, seed.fault.at, &self.survey.map.at_import);
        let find = || {
            let path = index.path(seed.file);
            let mut tests: Vec<usize> = survivors.running(path, at).collect();
            if at_import.ran(path, &(at.statement_line..at.line + 1)) || tests.is_empty() {
                let reaching = index.tests_reaching(index.symbol_at(path, at.line)).into_iter();
                tests.extend(reaching.filter_map(|(found, _)| index.tests().element_offset(found)));
            }
            tests.sort_unstable();
            tests.dedup();
            tests.into()
        };
        Rc::clone(self.reaching.entry((seed.file, at)).or_insert_with(find))
    }

    /// Those of the test's own runner that stay, the nearest first.
    fn peers(&mut self, seed: &Seed, test: usize, survivors: &Survivors) -> Vec<usize> {
        let mut peers = self.reaching(seed, survivors).to_vec();
        let units = &self.survey.units;
        peers.retain(|&other| other != test && units[other] == units[test] && survivors.stays_and_passes(other));
        peers.sort_by_key(|&other| other.abs_diff(test));
        peers
    }

    pub fn run(&mut self, seed: &Seed, mut tests: Vec<usize>) -> Result<(), Halt> {
        if tests.len() > 1 && self.unruly.contains(seed) {
            return Ok(());
        }
        tests.sort_unstable();
        let responses = self.seeder.seed(seed, self.source(seed), &tests, false)?;
        self.unruly.extend(responses.is_empty().then(|| seed.clone()));
        self.known.entry(seed.clone()).or_default().extend(responses);
        Ok(())
    }

    /// `None` if the test gives no result with it.
    pub fn of(&mut self, seed: &Seed, test: usize, survivors: &Survivors) -> Result<Option<Response>, Halt> {
        if self.known(seed, test).is_none() {
            let peers =
                self.peers(seed, test, survivors).into_iter().filter(|&other| self.known(seed, other).is_none());
            self.run(seed, [test].into_iter().chain(peers).take(TESTS_A_RUN).collect())?;
        }
        if self.known(seed, test).is_none() {
            self.run(seed, vec![test])?;
        }
        Ok(self.known(seed, test))
    }

    /// Survivors that noticed the fault as the test did, those in `preferred` first. It stops at the first run with any.
    pub fn catchers(
        &mut self,
        seed: &Seed,
        test: usize,
        survivors: &Survivors,
        preferred: &[usize],
    ) -> Result<Vec<usize>, Halt> {
        let mut peers = self.peers(seed, test, survivors);
        peers.retain(|&other| survivors.can_stand_in(other, test));
        peers.sort_by_key(|other| (!preferred.contains(other), !survivors.is_pinned(*other)));
        let (own, mut tried_alone) = (self.known(seed, test), 0);
        loop {
            let counts =
                |other: &usize| self.known(seed, *other).is_some_and(|at| at == Response::Caught || Some(at) == own);
            let catchers: Vec<usize> = peers.iter().copied().filter(counts).collect();
            let untried: Vec<usize> =
                peers.iter().copied().filter(|&other| self.known(seed, other).is_none()).collect();
            if !catchers.is_empty() || untried.is_empty() || tried_alone == MOST_TRIED_ALONE {
                return Ok(catchers);
            }
            let count = if self.unruly.contains(seed) { 1 } else { TESTS_A_RUN.min(untried.len()) };
            tried_alone += usize::from(count == 1);
            self.run(seed, untried[..count].to_vec())?;
            peers.retain(|other| {
                count > 1 && self.unruly.contains(seed)
                    || !untried[..count].contains(other)
                    || self.known(seed, *other).is_some()
            });
        }
    }

    /// The first of the catchers whose failure is the fault's doing, and neither chance nor what the test left behind.
    pub fn sure_catcher(&mut self, seed: &Seed, test: usize, catchers: &[usize]) -> Result<Option<usize>, Halt> {
        let failed_first = |other: &usize| *other < test && self.known(seed, *other) == Some(Response::Caught);
        let earlier: Vec<usize> = catchers.iter().copied().filter(failed_first).collect();
        if earlier.len() > 1 && self.seeder.alone(earlier[0])?.is_some() {
            return Ok(Some(earlier[0]));
        }
        for &other in catchers.iter().take(MOST_TRIED_ALONE) {
            let key = (seed.clone(), other);
            if !self.repeated.contains_key(&key) {
                let response =
                    self.seeder.seed(seed, self.source(seed), &[other], true)?.pop().map(|(_, response)| response);
                self.repeated.insert(key.clone(), response);
            }
            let is_sure = match self.repeated[&key] {
                Some(Response::Caught) => self.seeder.alone(other)?.is_some(),
                Some(Response::Hung) => {
                    self.known(seed, test) == Some(Response::Hung) && self.seeder.is_quick(other)?
                }
                _ => false,
            };
            if is_sure {
                return Ok(Some(other));
            }
        }
        Ok(None)
    }
}

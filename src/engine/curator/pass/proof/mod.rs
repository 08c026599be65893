//! The mutation proof: each seeded fault that a test catches, a survivor catches too.

mod seeding;
mod targets;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use self::seeding::{Halt, Response, Seeder};
use super::Brief;
use super::gate::Survivors;
use super::rig::Rig;
use super::survey::Survey;
use crate::engine::curator::library::Library;
use crate::engine::languages::faults::{Fault, faults_in};
use crate::engine::languages::layout::FileId;
use crate::engine::model::Cache;
use crate::engine::runs::RunError;

/// One run with a fault answers for this many tests, since starting the runner costs more than most tests do.
const TESTS_A_RUN: usize = 120;
/// After a fault made a run hang, so many survivors are tried one at a time.
const MOST_TRIED_ALONE: usize = 3;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Seed {
    file: FileId,
    fault: Fault,
}

pub struct Prover<'a> {
    library: &'a Library<'a>,
    survey: &'a Survey<'a>,
    seeder: Seeder<'a>,
    faults: FxHashMap<FileId, Rc<[Fault]>>,
    /// What is known so far. Later proofs mostly find their answers here.
    responses: FxHashMap<Seed, BTreeMap<usize, Response>>,
    unproven: usize,
}

impl<'a> Prover<'a> {
    pub fn new(library: &'a Library, rig: &'a Rig, survey: &'a Survey, brief: &'a Brief, cache: &'a dyn Cache) -> Self {
        let seeder = Seeder::new(library, rig, survey, brief, cache);
        Self { library, survey, seeder, faults: FxHashMap::default(), responses: FxHashMap::default(), unproven: 0 }
    }

    pub fn effort(&self) -> (usize, usize) {
        (self.responses.values().filter(|known| !known.is_empty()).count(), self.unproven)
    }

    /// The evidence for or against. The survivors that it rests on are added to `witnesses`.
    pub fn prove(
        &mut self,
        test: usize,
        is_trivial: bool,
        survivors: &Survivors,
        witnesses: &mut Vec<usize>,
    ) -> Result<Result<String, String>, RunError> {
        match self.try_all_faults(test, is_trivial, survivors, witnesses) {
            Ok(evidence) => Ok(Ok(evidence)),
            Err(Halt::Disproven(against)) => Ok(Err(against)),
            Err(Halt::OutOfTime) => {
                self.unproven += 1;
                Ok(Err("The time budget ended before its proof.".into()))
            }
            Err(Halt::Error(error)) => Err(error),
        }
    }

    fn try_all_faults(
        &mut self,
        test: usize,
        is_trivial: bool,
        survivors: &Survivors,
        witnesses: &mut Vec<usize>,
    ) -> Result<String, Halt> {
        let alone =
            self.seeder.alone(test)?.ok_or_else(|| Halt::Disproven("It does not pass when it is run alone.".into()))?;
        let mut seeds = Vec::new();
        for (file, lines) in targets::of(self.library, test, &alone) {
            let path = self.library.index.path(file);
            let parsed = self
                .library
                .open(file)
                .ok_or_else(|| Halt::Disproven(format!("No fault can be seeded into `{path}`, which it runs.")))?;
            let faults = Rc::clone(self.faults.entry(file).or_insert_with(|| faults_in(&parsed.suite).into()));
            let covered =
                faults.iter().filter(|fault| lines.contains(fault.line) || lines.contains(fault.statement_line));
            seeds.extend(covered.map(|fault| Seed { file, fault: fault.clone() }));
        }
        // What is known costs nothing. Of the rest, a fault in a line that few tests run is likeliest to end the proof.
        seeds.sort_by_cached_key(|seed| (self.response(seed, test).is_none(), self.peers(seed, test, survivors).len()));
        let (mut caught, mut catchers) = (0, BTreeSet::new());
        for seed in &seeds {
            let response = self.respond(seed, test, survivors)?;
            if matches!(response, Response::Caught | Response::Hung) {
                caught += 1;
                let known: Vec<usize> = witnesses.iter().chain(&catchers).copied().collect();
                let catcher = self.catcher(seed, test, response, survivors, &known)?;
                catchers.insert(
                    catcher.ok_or_else(|| Halt::Disproven(format!("It alone notices {}.", self.describe(seed))))?,
                );
            }
        }
        let (catchers, seeded) = (Vec::from_iter(catchers), seeds.len());
        witnesses.extend(&catchers);
        match caught {
            0 if !is_trivial => Err(Halt::Disproven(format!(
                "It catches none of {seeded} seeded faults, so it may guard something else."
            ))),
            0 if seeded == 0 => Ok("It runs no code that a fault could be seeded into.".into()),
            0 => Ok(format!("It catches none of {seeded} seeded faults.")),
            _ => Ok(format!(
                "It catches {caught} of {seeded} seeded faults, and each is caught by {}.",
                survivors.names(&catchers)
            )),
        }
    }

    fn response(&self, seed: &Seed, test: usize) -> Option<Response> {
        self.responses.get(seed)?.get(&test).copied()
    }

    /// The tests of the same runner that could notice the fault. For a line that runs at import, those of its file.
    fn peers(&self, seed: &Seed, test: usize, survivors: &Survivors) -> Vec<usize> {
        let (path, fault) = (self.library.index.path(seed.file), &seed.fault);
        let mut peers: Vec<usize> = survivors.running(path, [fault.line, fault.statement_line]).collect();
        if self.survey.map.at_import.ran(path, &(fault.statement_line..fault.line + 1)) || peers.is_empty() {
            let symbol = self.library.index.symbol_at(path, fault.line);
            let reaching = self.library.index.tests_reaching(symbol);
            let places = reaching.into_iter().filter_map(|(found, _)| self.library.index.tests().element_offset(found));
            peers.extend(places.filter(|&other| survivors.stays_and_passes(other)));
        }
        peers.retain(|&other| other != test && self.survey.units[other] == self.survey.units[test]);
        peers.sort_by_key(|&other| (other.abs_diff(test), other));
        peers.dedup();
        peers
    }

    fn run(&mut self, seed: &Seed, mut tests: Vec<usize>) -> Result<(), Halt> {
        tests.sort_unstable();
        let responses = self.seeder.seed(seed, &tests)?;
        self.responses.entry(seed.clone()).or_default().extend(responses);
        Ok(())
    }

    fn respond(&mut self, seed: &Seed, test: usize, survivors: &Survivors) -> Result<Response, Halt> {
        if self.response(seed, test).is_none() {
            let peers =
                self.peers(seed, test, survivors).into_iter().filter(|&other| self.response(seed, other).is_none());
            self.run(seed, [test].into_iter().chain(peers).take(TESTS_A_RUN).collect())?;
        }
        if self.response(seed, test).is_none() {
            self.run(seed, vec![test])?;
        }
        let unknown = || Halt::Disproven(format!("It gave no result with {}.", self.describe(seed)));
        self.response(seed, test).ok_or_else(unknown)
    }

    /// A survivor that fails with the fault and passes without it. Those in `known` are preferred.
    fn catcher(
        &mut self,
        seed: &Seed,
        test: usize,
        own: Response,
        survivors: &Survivors,
        known: &[usize],
    ) -> Result<Option<usize>, Halt> {
        let mut peers = self.peers(seed, test, survivors);
        peers.retain(|&other| survivors.can_stand_in(other, test));
        peers.sort_by_key(|other| (!known.contains(other), !survivors.is_pinned(*other)));
        let mut tried_alone = 0;
        for (at, &other) in peers.iter().enumerate() {
            let has_catcher =
                |this: &Self| peers[at..].iter().any(|&next| this.response(seed, next) == Some(Response::Caught));
            if self.response(seed, other).is_none() && !has_catcher(self) && own == Response::Caught && tried_alone == 0
            {
                let untried = peers[at..].iter().copied().filter(|&next| self.response(seed, next).is_none());
                self.run(seed, untried.take(TESTS_A_RUN).collect())?;
            }
            if self.response(seed, other).is_none() && !has_catcher(self) && tried_alone < MOST_TRIED_ALONE {
                tried_alone += 1;
                self.run(seed, vec![other])?;
            }
            let counts = match self.response(seed, other) {
                Some(Response::Caught) => self.seeder.alone(other)?.is_some(),
                Some(Response::Hung) if own == Response::Hung => self.seeder.is_quick(other)?,
                _ => false,
            };
            if counts {
                return Ok(Some(other));
            }
        }
        Ok(None)
    }

    fn describe(&self, Seed { file, fault }: &Seed) -> String {
        let old = self.library.open(*file).map_or("", |parsed| &parsed.suite.tree.text[fault.bytes.clone()]);
        let short =
            |text: &str| format!("{:.60}", text.split_whitespace().collect::<Vec<_>>().join(" ").replace('`', "'"));
        let change = if fault.text.is_empty() {
            "being dropped".into()
        } else {
            format!("turning into `{}`", short(&fault.text))
        };
        format!("`{}` {change} at `{}:{}`", short(old), self.library.index.path(*file), fault.line)
    }
}

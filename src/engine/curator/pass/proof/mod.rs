//! The mutation proof: each seeded fault that a test catches, a survivor catches too.

mod likeness;
mod responses;
mod source;
mod targets;

use std::collections::BTreeSet;

use self::responses::Responses;
use self::source::Sources;
use self::targets::Targets;
use super::gate::Survivors;
use super::survey::Survey;
use crate::engine::curator::evidence::{Evidence, MutantSummary};
use crate::engine::curator::library::Library;
use crate::engine::model::coverage::Lines;
use crate::engine::model::{Location, RepoPath};
use crate::engine::mutation::Fault;
use crate::engine::mutation::runner::{MutantError, Seed, Seeder};
use crate::engine::runs::RunError;
use crate::engine::syntax::layout::FileId;

/// Why a proof ended without clearing the test for removal.
pub enum Halt {
    Disproven(Evidence),
    OutOfTime,
    Error(RunError),
}

impl From<MutantError> for Halt {
    fn from(error: MutantError) -> Self {
        match error {
            MutantError::NotUtf8(file) => Self::Disproven(Evidence::NotUtf8(file)),
            MutantError::OutOfTime => Self::OutOfTime,
            MutantError::Run(error) => Self::Error(error),
        }
    }
}

pub struct Prover<'a> {
    library: &'a Library<'a>,
    survey: &'a Survey<'a>,
    sources: Sources<'a>,
    responses: Responses<'a>,
}

impl<'a> Prover<'a> {
    pub fn new(library: &'a Library, survey: &'a Survey, seeder: Seeder<'a>) -> Self {
        Self { library, survey, sources: Sources::new(library), responses: Responses::new(library, survey, seeder) }
    }

    pub fn faults_seeded(&self) -> usize {
        self.responses.faults_seeded()
    }

    /// The evidence. The survivors that it rests on are added to `witnesses`.
    pub fn prove(
        &mut self,
        test: usize,
        is_trivial: bool,
        survivors: &Survivors,
        witnesses: &mut Vec<usize>,
    ) -> Result<Evidence, Halt> {
        // What can be seen without a run comes first.
        let in_suite = self.lines_of(test, &[]);
        self.targets(test, &in_suite)?;
        let alone = self.responses.seeder.alone(test)?.ok_or(Halt::Disproven(Evidence::FailsAlone))?;
        if let Some(file) = alone.opened.first() {
            return Err(Halt::Disproven(Evidence::ReadsDataAlone(file.clone())));
        }
        let ran = self.lines_of(test, &alone.lines);
        let targets = self.targets(test, &ran)?;
        let mut seeds = self.seeds(test, &targets);
        // What is known costs nothing. Of the rest, a fault in a line that few tests run is likeliest to end the proof.
        let responses = &mut self.responses;
        seeds.sort_by_cached_key(|seed| {
            (responses.known(seed, test).is_none(), responses.reaching(seed, survivors).len())
        });
        let mut caught = Vec::new();
        for seed in &seeds {
            let Some(response) = self.responses.of(seed, test, survivors)? else {
                return Err(Halt::Disproven(Evidence::NoResult(self.describe(seed))));
            };
            if response.notices() {
                caught.push(seed);
                if self.responses.catchers(seed, test, survivors, witnesses)?.is_empty() {
                    return Err(Halt::Disproven(Evidence::OnlyKiller(self.describe(seed))));
                }
            }
        }
        if caught.is_empty() && !is_trivial {
            return Err(Halt::Disproven(Evidence::KillsNone { mutants: seeds.len() }));
        }
        // The suite may run a built or installed copy, which no fault reaches.
        let is_noticed = |file: &FileId| seeds.iter().any(|seed| seed.file == *file && self.responses.is_noticed(seed));
        if let Some(&file) = ran.keys().find(|file| !is_noticed(file)) {
            return Err(Halt::Disproven(Evidence::NoMutantKilledIn(self.library.index.path(file).clone())));
        }
        let mut catchers = BTreeSet::new();
        for seed in &caught {
            let preferred: Vec<usize> = witnesses.iter().chain(&catchers).copied().collect();
            let found = self.responses.catchers(seed, test, survivors, &preferred)?;
            let Some(catcher) = self.responses.sure_catcher(seed, test, &found)? else {
                return Err(Halt::Disproven(Evidence::NoReliableKiller(self.describe(seed))));
            };
            catchers.insert(catcher);
        }
        let catchers = Vec::from_iter(catchers);
        witnesses.extend(&catchers);
        Ok(Evidence::Killed { killed: caught.len(), mutants: seeds.len(), also_by: survivors.names(&catchers, test) })
    }

    /// An exact twin catches the same, unless it alone sees what the tests before it have left in the production code.
    pub fn prove_twin(
        &mut self,
        test: usize,
        twin: usize,
        survivors: &Survivors,
        witnesses: &mut Vec<usize>,
    ) -> Result<Evidence, Halt> {
        let tests = self.library.index.tests();
        let before = (twin..test).rev().take_while(|&other| tests[other].id.file == tests[test].id.file);
        let mut company: Vec<usize> = before.chain([twin]).filter(|&other| survivors.stays_and_passes(other)).collect();
        company.dedup();
        let mut seeds = Vec::new();
        for (file, lines) in company.iter().flat_map(|&other| self.lines_of(other, &[])).collect::<Vec<_>>() {
            let source = self.sources.of(file);
            let drops_a_change =
                |fault: &&Fault| fault.at.is_among(&lines) && source.changes.contains(&fault.edit.bytes);
            let found = source.faults.iter().filter(drops_a_change).map(|fault| Seed { file, fault: fault.clone() });
            seeds.extend(found.filter(|seed| !seeds.contains(seed)).collect::<Vec<_>>());
        }
        for seed in &seeds {
            self.responses.run(seed, company.iter().copied().chain([test]).collect())?;
            let notices = |other: &usize| self.responses.known(seed, *other).map(|response| response.notices());
            match (notices(&test), company.iter().copied().find(|other| notices(other) == Some(true))) {
                (Some(false), _) => {}
                (Some(true), Some(catcher)) => witnesses.push(catcher),
                (None, _) => return Err(Halt::Disproven(Evidence::NoResult(self.describe(seed)))),
                (Some(true), None) => {
                    return Err(Halt::Disproven(Evidence::OnlyKillerAfterOthers(self.describe(seed))));
                }
            }
        }
        Ok(Evidence::ExactCopyOf(survivors.name(twin, test)))
    }

    /// The production lines that it ran in the suite, and these.
    fn lines_of(&self, test: usize, more: &[(RepoPath, Lines)]) -> Targets {
        let (index, mut ran) = (self.library.index, Targets::new());
        let in_suite =
            self.survey.footprint(test).into_iter().flat_map(|at| &at.files).map(|(path, ran)| (path, &ran.lines));
        for (path, lines) in in_suite.chain(more.iter().map(|(path, lines)| (path, lines))) {
            if let Some(file) = index.file(path.as_str()).filter(|&file| !index.is_test_code(file) && !lines.is_empty())
            {
                let known = ran.entry(file).or_default();
                *known = known.union(lines);
            }
        }
        ran
    }

    /// Where faults go, unless no fault can speak for some of it.
    fn targets(&mut self, test: usize, ran: &Targets) -> Result<Targets, Halt> {
        let targets = targets::of(self.library, &mut self.sources, test, ran, &self.survey.map.at_import);
        for (&file, lines) in &targets {
            let (path, source) = (self.library.index.path(file), self.sources.of(file));
            if self.library.open(file).is_none() {
                return Err(Halt::Disproven(Evidence::CannotMutate(path.clone())));
            } else if let Some(&(at, what)) = source.blind_spots.iter().find(|(at, _)| at.is_among(lines)) {
                return Err(Halt::Disproven(Evidence::OpaqueCode { at: Location::new(path.clone(), at.line), what }));
            }
        }
        Ok(targets)
    }

    fn seeds(&mut self, test: usize, targets: &Targets) -> Vec<Seed> {
        let (own, mut seeds) =
            (self.library.subject(test).map_or("", |subject| subject.region.whole().text()), Vec::new());
        for (&file, lines) in targets {
            let text = self.library.open(file).map_or("", |parsed| &parsed.suite.tree.text);
            let is_wanted = |Fault { edit, at }: &&Fault| {
                at.is_among(lines) && (!edit.is_of_word || own.contains(&text[edit.bytes.clone()]))
            };
            seeds.extend(
                self.sources.of(file).faults.iter().filter(is_wanted).map(|fault| Seed { file, fault: fault.clone() }),
            );
        }
        seeds.dedup_by(|next, kept| (next.file, &next.fault.edit) == (kept.file, &kept.fault.edit));
        seeds
    }

    fn describe(&self, Seed { file, fault }: &Seed) -> MutantSummary {
        let old = self.library.open(*file).map_or("", |parsed| &parsed.suite.tree.text[fault.edit.bytes.clone()]);
        MutantSummary {
            old: old.to_owned(),
            new: fault.edit.text.clone(),
            meaning: fault.edit.meaning,
            at: Location::new(self.library.index.path(*file).clone(), fault.at.line),
        }
    }
}

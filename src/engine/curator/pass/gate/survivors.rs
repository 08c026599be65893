//! The tests that stay, and which of them can stand in for another.

use std::collections::BTreeSet;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::engine::curator::library::Library;
use crate::engine::curator::pass::Brief;
use crate::engine::curator::pass::survey::{Standing, Survey};
use crate::engine::curator::scan;
use crate::engine::index::Test;
use crate::engine::model::coverage::{Footprint, Ran};
use crate::engine::model::{RepoPath, TestId};

pub struct Survivors<'a> {
    tests: &'a [Test],
    survey: &'a Survey<'a>,
    /// By test, as are the next two.
    asserts: Vec<bool>,
    is_flagged: Vec<bool>,
    is_proposed: Vec<bool>,
    namesakes: FxHashMap<&'a TestId, usize>,
    leaving: BTreeSet<usize>,
    /// Removals rest on these.
    pinned: BTreeSet<usize>,
    /// The tests that run a production file, and what they run of it.
    by_file: FxHashMap<&'a RepoPath, Vec<(usize, &'a Ran)>>,
}

impl<'a> Survivors<'a> {
    pub fn new(library: &'a Library, brief: &Brief, survey: &'a Survey) -> Self {
        let tests = library.index.tests();
        let (mut namesakes, mut by_file) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
        for (place, test) in tests.iter().enumerate() {
            *namesakes.entry(&test.id).or_default() += 1;
            let files = survey.footprint(place).into_iter().flat_map(|footprint| &footprint.files);
            files
                .filter(|(path, _)| survey.is_production(path))
                .for_each(|(path, ran)| by_file.entry(path).or_default().push((place, &**ran)));
        }
        let standings = &survey.standings;
        let is_flagged =
            |test: &Test| brief.flagged.iter().any(|id| *id == test.id.to_string() || id == test.id.file.as_str());
        Self {
            tests,
            survey,
            asserts: (0..tests.len())
                .into_par_iter()
                .map(|at| standings[at] == Standing::Passing && scan::asserts(library, at))
                .collect(),
            is_flagged: tests.iter().map(is_flagged).collect(),
            is_proposed: tests.iter().map(|test| brief.proposed.contains(&test.id.to_string())).collect(),
            namesakes,
            leaving: BTreeSet::new(),
            pinned: BTreeSet::new(),
            by_file,
        }
    }

    pub fn leaving(&self) -> &BTreeSet<usize> {
        &self.leaving
    }

    pub fn remove(&mut self, test: usize) {
        self.leaving.insert(test);
    }

    pub fn pin(&mut self, test: usize) {
        self.pinned.insert(test);
    }

    pub fn is_pinned(&self, test: usize) -> bool {
        self.pinned.contains(&test)
    }

    pub fn is_flagged(&self, test: usize) -> bool {
        self.is_flagged[test]
    }

    pub fn has_namesake(&self, test: usize) -> bool {
        self.namesakes[&self.tests[test].id] > 1
    }

    pub fn stays_and_passes(&self, test: usize) -> bool {
        // An open proposal names tests by id, and so cannot mean the first of two with the same one.
        let is_proposed = self.is_proposed[test] && !self.has_namesake(test);
        self.survey.standings[test] == Standing::Passing
            && !self.leaving.contains(&test)
            && !is_proposed
            && !self.is_flagged[test]
    }

    pub fn can_stand_in(&self, test: usize, for_test: usize) -> bool {
        test != for_test && self.asserts[test] && self.stays_and_passes(test) && !self.has_namesake(test)
    }

    pub fn name(&self, test: usize) -> &str {
        &self.tests[test].id.name
    }

    /// `a`, `b` and 3 more
    pub fn names(&self, tests: &[usize]) -> String {
        let shown: Vec<String> = tests.iter().take(3).map(|&test| format!("`{}`", self.name(test))).collect();
        shown.join(", ") + &if tests.len() > 3 { format!(" and {} more", tests.len() - 3) } else { String::new() }
    }

    /// The tests that are not leaving and ran one of these lines.
    pub fn running(&self, file: &RepoPath, lines: [u32; 2]) -> impl Iterator<Item = usize> {
        let runners = self.by_file.get(file).into_iter().flatten();
        let running = runners.filter(move |(_, ran)| lines.iter().any(|&line| ran.lines.contains(line)));
        running.map(|(test, _)| *test).filter(|&test| self.stays_and_passes(test))
    }

    /// A few survivors that together run all of a footprint, beginning with the twin. Or what only the test runs.
    pub fn cover(&self, test: usize, footprint: &Footprint, twin: Option<usize>) -> Result<Vec<usize>, String> {
        let mut chosen = Vec::from_iter(twin);
        for (path, own) in footprint.files.iter().filter(|(path, _)| self.survey.is_production(path)) {
            let others = self.by_file.get(path).into_iter().flatten();
            let mut others: Vec<_> =
                others.filter(|(at, _)| self.can_stand_in(*at, test) || Some(*at) == twin).collect();
            others.sort_by_key(|(at, ran)| (!self.is_pinned(*at), std::cmp::Reverse(ran.lines.len())));
            let mut choose = |runs: &dyn Fn(&Ran) -> bool| {
                let mut running = others.iter().filter(|(_, ran)| runs(ran)).map(|(at, _)| *at);
                let is_covered = running.clone().any(|at| chosen.contains(&at));
                is_covered || running.next().inspect(|&at| chosen.push(at)).is_some()
            };
            if let Some(line) = own.lines.iter().find(|&line| !choose(&|ran| ran.lines.contains(line))) {
                return Err(format!("No other test that asserts something and stays runs `{path}:{line}`."));
            }
            if let Some(branch) = own.branches.iter().find(|branch| !choose(&|ran| ran.branches.contains(branch))) {
                return Err(format!(
                    "No other test that asserts something and stays takes its branch at `{path}:{}`.",
                    branch.line
                ));
            }
        }
        Ok(chosen)
    }
}

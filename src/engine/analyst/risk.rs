//! The modules most likely to regress, and how quickly regressions are found and fixed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use rayon::prelude::*;

use super::benchmarks::statistics::median;
use super::blast::is_production;
use super::register::Entry;
use crate::engine::index::Index;
use crate::engine::model::coverage::{CoverageMap, Footprint};
use crate::engine::model::{CommitId, Gap, RepoPath};
use crate::engine::repo::{RepoError, Repository, TouchedFile};
use crate::engine::syntax::complexity::{self, Function};
use crate::engine::syntax::layout::FileId;
use crate::engine::tools::package::is_foreign;
use crate::engine::wording::AnalystGap;

const MIN_COVERAGE: f64 = 80.0;
const MAX_COMPLEXITY: u32 = 10;
const MAX_COMMITS: usize = 5;
const MAX_REGRESSIONS: usize = 2;
pub const RECENT_DAYS: i64 = 90;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Factor {
    LowCoverage,
    HighComplexity,
    FrequentChange,
    PastRegressions,
}

impl Factor {
    pub fn name(self) -> &'static str {
        ["low-coverage", "high-complexity", "frequent-change", "past-regressions"][self as usize]
    }
}

#[derive(Clone, Debug)]
pub struct Area {
    pub path: RepoPath,
    /// The percentage of its lines that tests run. `None` if no map measured it.
    pub coverage: Option<f64>,
    pub most_complex: Option<Function>,
    /// In the last [`RECENT_DAYS`].
    pub commits: usize,
    /// The ids of its entries in the register.
    pub regressions: Vec<String>,
}

impl Area {
    pub fn complexity(&self) -> u32 {
        self.most_complex.as_ref().map_or(0, |function| function.complexity)
    }

    pub fn factors(&self) -> Vec<Factor> {
        let factors = [
            (Factor::LowCoverage, self.coverage.is_some_and(|coverage| coverage < MIN_COVERAGE)),
            (Factor::HighComplexity, self.complexity() > MAX_COMPLEXITY),
            (Factor::FrequentChange, self.commits > MAX_COMMITS),
            (Factor::PastRegressions, self.regressions.len() > MAX_REGRESSIONS),
        ];
        factors.into_iter().filter(|(_, applies)| *applies).map(|(factor, _)| factor).collect()
    }
}

/// The regressions that were detected in one month.
#[derive(Clone, Debug, PartialEq)]
pub struct Month {
    pub first_day: Date,
    pub regressions: usize,
    /// Medians, in days.
    pub to_detect: Option<f64>,
    pub to_fix: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct RiskReport {
    pub commit: CommitId,
    pub modules: usize,
    /// The modules with at least one risk factor. Those with the most come first.
    pub areas: Vec<Area>,
    pub months: Vec<Month>,
    pub gaps: Vec<Gap>,
}

pub fn assess(index: &Index, map: Option<&CoverageMap>, register: &[Entry], now: i64) -> Result<RiskReport, RepoError> {
    let repository = index.snapshot().repository();
    let commit = index.snapshot().commit();
    let mut modules: BTreeMap<RepoPath, Vec<FileId>> = BTreeMap::new();
    for file in index.sources().filter(|&file| is_production(index, file) && !is_foreign(index.path(file))) {
        modules.entry(index.module_of(file)).or_default().push(file);
    }
    let touched = recent_commits(repository, commit, now)?;
    let ran = map.map(|map| (map, map.total()));
    let area = |(path, files): (&RepoPath, &Vec<FileId>)| {
        let paths: Vec<&RepoPath> = files.iter().map(|&file| index.path(file)).collect();
        let is_here = |entry: &&Entry| paths.iter().any(|path| entry.files().iter().any(|file| file == path.as_str()));
        Area {
            path: path.clone(),
            coverage: ran.as_ref().and_then(|(map, ran)| coverage(map, ran, &paths)),
            most_complex: files
                .iter()
                .flat_map(|&file| functions(index, file))
                .max_by_key(|function| function.complexity),
            commits: paths.iter().filter_map(|path| touched.get(*path)).flatten().collect::<BTreeSet<_>>().len(),
            regressions: register.iter().filter(is_here).map(|entry| entry.id.clone()).collect(),
        }
    };
    let mut areas: Vec<Area> = modules.par_iter().map(area).collect();
    let unmeasured = areas.iter().filter(|area| area.coverage.is_none() && area.most_complex.is_some()).count();
    areas.retain(|area| !area.factors().is_empty());
    areas.sort_by_cached_key(|area| {
        Reverse((area.factors().len(), area.regressions.len(), area.commits, area.complexity()))
    });

    let mut gaps: Vec<Gap> = modules.values().flatten().filter_map(|&file| index.gap_of(file)).collect();
    if map.is_none() {
        gaps.push(AnalystGap::NoMap.into());
    } else if unmeasured > 0 {
        gaps.push(AnalystGap::UnmeasuredModules { count: unmeasured }.into());
    }
    if repository.is_shallow() {
        gaps.push(AnalystGap::ShallowClone.into());
    }
    Ok(RiskReport { commit, modules: modules.len(), areas, months: months(register), gaps })
}

fn functions(index: &Index, file: FileId) -> Vec<Function> {
    let read = || {
        let text = index.source_text(file).ok().filter(|_| index.unreadable(file).is_none())?;
        Some(complexity::functions(&index.grammar(file)?.parse(&text, index.limits()).ok()?, &text))
    };
    read().unwrap_or_default()
}

fn coverage(map: &CoverageMap, ran: &Footprint, files: &[&RepoPath]) -> Option<f64> {
    let mut executable = 0;
    let mut missed = 0;
    for (file, lines) in files.iter().filter_map(|file| Some((file, map.executable.get(*file)?))) {
        executable += lines.len();
        missed += ran.lines(file).map_or(lines.len(), |ran| lines.without(ran).len());
    }
    (executable > 0).then(|| 100.0 * (executable - missed) as f64 / executable as f64)
}

fn recent_commits(
    repository: &Repository,
    head: CommitId,
    now: i64,
) -> Result<BTreeMap<RepoPath, Vec<CommitId>>, RepoError> {
    let is_recent = |time: i64| time > now - RECENT_DAYS * 86_400;
    let mut most = 128;
    let mut known = 0;
    let changes = loop {
        let changes = repository.recent_changes(head, most)?;
        if changes.len() == known || changes.last().is_some_and(|oldest| !is_recent(oldest.time)) {
            break changes;
        }
        (most, known) = (most * 4, changes.len());
    };
    let mut touched: BTreeMap<RepoPath, Vec<CommitId>> = BTreeMap::new();
    let mut names_today: BTreeMap<&RepoPath, &RepoPath> = BTreeMap::new();
    for change in changes.iter().filter(|change| is_recent(change.time)) {
        for file in &change.files {
            let today = names_today.get(&file.path).copied().unwrap_or(&file.path);
            touched.entry(today.clone()).or_default().push(change.commit);
            let is_its_origin = |other: &&TouchedFile| other.new.is_none() && other.old == file.new;
            let origin = file.old.is_none().then(|| change.files.iter().find(is_its_origin)).flatten();
            names_today.extend(origin.map(|origin| (&origin.path, today)));
        }
    }
    // The root commit is not among the changes, but it counts as a change to its files.
    let oldest = changes.last().map(|change| repository.commit(change.parent)).transpose()?;
    if let Some(root) = oldest.filter(|commit| commit.parents.is_empty() && is_recent(commit.time)) {
        for file in repository.snapshot(root.id)?.files() {
            touched.entry(file.path.clone()).or_default().push(root.id);
        }
    }
    Ok(touched)
}

fn months(register: &[Entry]) -> Vec<Month> {
    let mut by_month: BTreeMap<Date, Vec<&Entry>> = BTreeMap::new();
    for (entry, date) in register.iter().filter_map(|entry| Some((entry, entry.detection.date?))) {
        by_month.entry(date.first_of_month()).or_default().push(entry);
    }
    let days = |from: Option<Date>, to: Option<Date>| Some(f64::from((to? - from?).get_days().max(0)));
    let month = |(first_day, entries): (Date, Vec<&Entry>)| {
        let to_detect =
            entries.iter().filter_map(|entry| days(entry.analysis.introduced_in.date, entry.detection.date));
        let to_fix = entries.iter().filter_map(|entry| days(entry.detection.date, entry.resolution.resolved_date));
        let to_detect = median(&Vec::from_iter(to_detect));
        let to_fix = median(&Vec::from_iter(to_fix));
        Month { first_day, regressions: entries.len(), to_detect, to_fix }
    };
    by_month.into_iter().map(month).collect()
}

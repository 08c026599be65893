//! The blast radius: the files and tests that a regression affects.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::index::{FileRole, Index};
use crate::engine::model::{RepoPath, TestId};
use crate::engine::requirements::{Tier, TracedTest};
use crate::engine::syntax::layout::FileId;

#[derive(Clone, Debug, Default)]
pub struct BlastRadius {
    pub changed: Vec<RepoPath>,
    /// Production files that use a changed one.
    pub direct: Vec<RepoPath>,
    /// Those that depend on one only through others.
    pub transitive: Vec<RepoPath>,
    pub tests: BTreeMap<Tier, Vec<TestId>>,
    /// The affected production files that no test reaches.
    pub untested: Vec<RepoPath>,
    pub modules: usize,
    pub scope: Scope,
    pub risk: RiskLevel,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    #[default]
    Isolated,
    Local,
    CrossCutting,
    SystemWide,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum RiskLevel {
    #[default]
    Low,
    Medium,
    High,
    Critical,
}

impl Scope {
    fn of(modules: usize, all: usize) -> Self {
        match modules {
            0..=1 => Self::Isolated,
            2..=5 => Self::Local,
            _ if 2 * modules > all => Self::SystemWide,
            _ => Self::CrossCutting,
        }
    }

    pub fn name(self) -> &'static str {
        ["isolated", "local", "cross-cutting", "system-wide"][self as usize]
    }
}

impl RiskLevel {
    /// The level follows the scope. It is one lower if all files are tested, and one higher if most are not.
    fn of(scope: Scope, untested: usize, files: usize) -> Self {
        let steps = scope as usize + usize::from(untested > 0) + usize::from(2 * untested > files);
        [Self::Low, Self::Medium, Self::High, Self::Critical][steps.saturating_sub(1).min(3)]
    }

    pub fn name(self) -> &'static str {
        ["low", "medium", "high", "critical"][self as usize]
    }
}

pub(super) fn is_production(index: &Index, file: FileId) -> bool {
    index.role(file) == FileRole::Source
}

impl BlastRadius {
    pub(super) fn of(index: &Index, changed: &[RepoPath], traced: &[TracedTest]) -> Self {
        let seeds: Vec<FileId> = changed.iter().filter_map(|path| index.file(path.as_str())).collect();
        let symbols = || seeds.iter().flat_map(|&file| index.symbols_of(file));
        let dependents = index.dependents(symbols()).into_iter().map(|symbol| symbol.file);
        let affected: BTreeSet<FileId> = dependents.filter(|&file| is_production(index, file)).collect();
        let near = index.direct_dependents(&seeds);
        let paths = |is_wanted: &dyn Fn(FileId) -> bool| -> Vec<RepoPath> {
            affected.iter().filter(|&&file| is_wanted(file)).map(|&file| index.path(file).clone()).collect()
        };
        let reaching: BTreeSet<&TestId> =
            index.tests_reaching(symbols()).into_iter().map(|(test, _)| &test.id).collect();
        let mut tests: BTreeMap<Tier, Vec<TestId>> = BTreeMap::new();
        for test in traced.iter().filter(|test| reaching.contains(&test.id)) {
            tests.entry(test.tier).or_default().push(test.id.clone());
        }
        let untested = paths(&|file| index.tests_reaching(index.symbols_of(file)).is_empty());
        let count = |files: &mut dyn Iterator<Item = FileId>| {
            files.map(|file| index.module_of(file)).collect::<BTreeSet<_>>().len()
        };
        let modules = count(&mut affected.iter().copied());
        let scope = Scope::of(modules, count(&mut index.sources().filter(|&file| is_production(index, file))));
        Self {
            changed: changed.to_vec(),
            direct: paths(&|file| near.contains(&file) && !seeds.contains(&file)),
            transitive: paths(&|file| !near.contains(&file)),
            risk: RiskLevel::of(scope, untested.len(), affected.len()),
            tests,
            untested,
            modules,
            scope,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bounds_of_scope_and_risk() {
        let scopes = [(1, 1), (2, 2), (5, 5), (6, 12), (6, 11)].map(|(modules, all)| Scope::of(modules, all).name());
        assert_eq!(scopes, ["isolated", "local", "local", "cross-cutting", "system-wide"]);
        let levels = |scope| [0, 5, 6].map(|untested| RiskLevel::of(scope, untested, 10).name());
        assert_eq!(levels(Scope::Isolated), ["low", "low", "medium"]);
        assert_eq!(levels(Scope::CrossCutting), ["medium", "high", "critical"]);
    }
}

//! Determines which packages, modules or crates each test's build includes. A test cannot run any other code, unless it
//! starts a separate program.

use rustc_hash::FxHashMap;

use crate::engine::model::RepoPath;
use crate::engine::syntax::layout::{FileId, Sources};

/// The packages, modules or crates of one language, called units, and their dependencies on each other.
#[derive(Default)]
pub struct BuildGraph {
    unit_of: FxHashMap<FileId, usize>,
    units: Vec<Unit>,
}

#[derive(Clone, Default)]
pub struct Unit {
    pub dependencies: Vec<usize>,
    /// The units that only this unit's tests depend on.
    pub test_dependencies: Vec<usize>,
    /// Its dependencies could not all be read, so it may depend on any unit.
    pub is_open: bool,
}

impl BuildGraph {
    /// One unit for each of these folders. A file belongs to the nearest one above it.
    pub fn by_folder(sources: &Sources, folders: &[&str]) -> Self {
        let places: FxHashMap<&str, usize> = folders.iter().copied().zip(0..).collect();
        let nearest = |path: &RepoPath| path.ancestors().find_map(|folder| places.get(folder).copied());
        let unit_of = sources.files.iter().filter_map(|&(file, path, _)| Some((file, nearest(path)?))).collect();
        Self { unit_of, units: vec![Unit::default(); folders.len()] }
    }

    pub fn unit_of(&self, file: FileId) -> Option<usize> {
        self.unit_of.get(&file).copied()
    }

    pub fn unit_mut(&mut self, unit: usize) -> &mut Unit {
        &mut self.units[unit]
    }

    /// For each unit, whether its tests are built with any of these units.
    pub fn tested_with(&self, changed: &[usize]) -> Vec<bool> {
        let mut dependents = vec![Vec::new(); self.units.len()];
        let mut pending = changed.to_vec();
        for (at, unit) in self.units.iter().enumerate() {
            unit.dependencies.iter().for_each(|&dependency| dependents[dependency].push(at));
            pending.extend(unit.is_open.then_some(at));
        }
        let mut includes = vec![false; self.units.len()];
        while let Some(unit) = pending.pop() {
            if !std::mem::replace(&mut includes[unit], true) {
                pending.extend(&dependents[unit]);
            }
        }
        let is_tested =
            |(at, unit): (usize, &Unit)| includes[at] || unit.test_dependencies.iter().any(|&it| includes[it]);
        self.units.iter().enumerate().map(is_tested).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_dependency_of_tests_is_not_passed_on(needs in prop::collection::vec((0..6usize, any::<bool>()), 6), changed in 0..6usize) {
            let unit = |&(other, is_for_tests): &(usize, bool)| match is_for_tests {
                true => Unit { test_dependencies: vec![other], ..Unit::default() },
                false => Unit { dependencies: vec![other], ..Unit::default() },
            };
            let graph = BuildGraph { unit_of: FxHashMap::default(), units: needs.iter().map(unit).collect() };
            let expected = (0..6).map(|start| {
                let built = std::iter::successors(Some(needs[start].0), |&at| Some(needs[at].0).filter(|_| !needs[at].1));
                start == changed || built.take(6).any(|unit| unit == changed)
            });
            prop_assert_eq!(graph.tested_with(&[changed]), expected.collect::<Vec<_>>());
        }
    }
}

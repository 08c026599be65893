//! Each package as the base and the head have it, and whether the change can reach it.

use super::Inputs;
use crate::engine::index::FileRole;
use crate::engine::model::RepoPath;
use crate::engine::repo::Change;
use crate::engine::runs::{RunContext, Unit};

pub(super) struct PackagePair<'a> {
    pub base: Option<Unit<'a>>,
    pub head: Option<Unit<'a>>,
    pub is_reached: bool,
    /// Whether any package of this ecosystem has a runner on the base. If none has, these tests never ran there.
    pub was_tested: bool,
}

impl<'a> PackagePair<'a> {
    pub fn latest(&self) -> &Unit<'a> {
        self.head.as_ref().or(self.base.as_ref()).expect("a package exists on one side")
    }

    /// Whether the package's code is gone on the head, and not just its tools.
    pub fn is_deleted(&self, inputs: &Inputs) -> bool {
        let unit = self.latest();
        let left = inputs.impact.head().snapshot().under(unit.package.root.as_str());
        self.head.is_none() && !left.iter().any(|entry| unit.speaks(&entry.path) && unit.package.owns(&entry.path))
    }
}

pub(super) fn of<'a>(run_context: &'a RunContext, inputs: &Inputs) -> Vec<PackagePair<'a>> {
    let mut bases = run_context.units(inputs.impact.base().snapshot());
    let tested: Vec<Unit> = bases.iter().filter(|base| base.runner.is_some()).cloned().collect();
    let mut packages = Vec::new();
    for head in run_context.units(inputs.impact.head().snapshot()) {
        let same = bases.iter().position(|base| base.is_like(&head) && base.package.root == head.package.root);
        let was_tested = tested.iter().any(|base| base.is_like(&head));
        let base = same.map(|at| bases.remove(at));
        packages.push(PackagePair { base, head: Some(head), is_reached: true, was_tested });
    }
    for base in bases {
        let mut new = packages.iter_mut().filter(|package| package.base.is_none());
        match new.find(|package| has_moved(&base, package.latest(), inputs.change)) {
            Some(package) => package.base = Some(base),
            None => packages.push(PackagePair { base: Some(base), head: None, is_reached: true, was_tested: true }),
        }
    }
    if packages.len() > 1 {
        let reached = reached(&packages.iter().map(PackagePair::latest).collect::<Vec<_>>(), inputs);
        packages.iter_mut().zip(reached).for_each(|(package, is_reached)| package.is_reached = is_reached);
    }
    packages
}

fn has_moved(base: &Unit, head: &Unit, change: &Change) -> bool {
    let mut moves =
        change.files.iter().filter(|file| file.is_renamed()).filter_map(|file| file.old_path().zip(file.new_path()));
    base.is_like(head) && moves.any(|(old, new)| base.package.owns(old) && head.package.owns(new))
}

fn reached(units: &[&Unit], inputs: &Inputs) -> Vec<bool> {
    let reaching = inputs.impact.tests_reaching(inputs.impact.files());
    let mut reached: Vec<bool> =
        units.iter().map(|unit| reaching.iter().any(|(test, _)| unit.runs(&test.id.file))).collect();
    for file in inputs.impact.files().iter().filter(|file| file.role != FileRole::Docs) {
        for path in file.change.old_path().into_iter().chain(file.change.new_path()) {
            let owners = owners(units, path);
            for (place, unit) in units.iter().enumerate() {
                // A workspace's lock file affects the packages below it, and a file outside all packages may affect
                // any.
                let is_served = file.role == FileRole::Dependencies && unit.package.root.is_under(path.folder());
                reached[place] |= owners.contains(&place) || owners.is_empty() || is_served;
            }
        }
    }
    reached
}

/// The packages that contain a file and use its language, or else the nearest package.
fn owners(units: &[&Unit], path: &RepoPath) -> Vec<usize> {
    let around: Vec<usize> = (0..units.len()).filter(|&at| units[at].package.owns(path)).collect();
    let speakers: Vec<usize> = around.iter().copied().filter(|&at| units[at].speaks(path)).collect();
    let nearest = around.iter().map(|&at| &units[at].package.root).max();
    if speakers.is_empty() {
        around.iter().copied().filter(|&at| Some(&units[at].package.root) == nearest).collect()
    } else {
        speakers
    }
}

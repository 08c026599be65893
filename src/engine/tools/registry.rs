//! Which tools a commit has, found without running anything.

use super::conventions::TestArguments;
use super::{Checker, Chosen, Ecosystem, Package, Runner, Toolset, go, jvm, node, php, python, ruby, rust};
use crate::engine::model::{RepoPath, TestId};
use crate::engine::repo::Snapshot;

const TOOLSETS: &[&[Toolset]] =
    &[python::TOOLSETS, node::TOOLSETS, rust::TOOLSETS, go::TOOLSETS, jvm::TOOLSETS, ruby::TOOLSETS, php::TOOLSETS];

impl Ecosystem {
    pub fn all() -> impl Iterator<Item = Self> {
        TOOLSETS.iter().copied().flatten().map(Self)
    }
}

/// A package with at least one tool.
#[derive(Clone)]
pub struct Detected {
    pub ecosystem: Ecosystem,
    pub package: Package,
    pub runner: Option<&'static dyn Runner>,
    pub checkers: Vec<&'static dyn Checker>,
}

pub fn detect(snapshot: &Snapshot) -> Vec<Detected> {
    detect_with(snapshot, &no_arguments)
}

/// Like [`detect`], given how a workflow runs each package's tests.
pub fn detect_with(snapshot: &Snapshot, arguments_of: &ArgumentsOf) -> Vec<Detected> {
    Ecosystem::all().flat_map(|ecosystem| detect_packages(ecosystem, snapshot, arguments_of)).collect()
}

type ArgumentsOf<'a> = dyn Fn(Ecosystem, &Package) -> TestArguments + 'a;

fn no_arguments(_: Ecosystem, _: &Package) -> TestArguments {
    TestArguments::default()
}

fn detect_packages(ecosystem: Ecosystem, snapshot: &Snapshot, arguments_of: &ArgumentsOf) -> Vec<Detected> {
    let mut roots = (ecosystem.roots)(snapshot);
    roots.sort();
    let mut found: Vec<Detected> = Vec::new();
    // Inner packages come first, since an outer one runs the tests that they do not.
    for root in roots.into_iter().rev() {
        let tested = found.iter().filter(|inner| inner.runner.is_some()).map(|inner| &inner.package.root);
        let nested = tested.filter(|inner| inner.is_under(root.as_str())).cloned().collect();
        let mut package = Package { nested, ..Package::new(snapshot, root) };
        package.arguments = arguments_of(ecosystem, &package);
        let runners = || ecosystem.runners.iter().copied();
        let named = runners().find(|runner| Some(runner.name()) == package.arguments.runner);
        let runner = runners().find(|runner| runner.detect(&package)).map(|detected| named.unwrap_or(detected));
        let checkers: Vec<_> = ecosystem.checkers.iter().copied().filter(|checker| checker.detect(&package)).collect();
        if runner.is_some() || !checkers.is_empty() {
            found.push(Detected { ecosystem, package, runner, checkers });
        }
    }
    found.reverse();
    found
}

/// The manifests that do not parse, each with the reason. Tools that they set up would otherwise go unnoticed.
pub fn broken_manifests(snapshot: &Snapshot) -> Vec<(RepoPath, String)> {
    let mut broken = Vec::new();
    for ecosystem in Ecosystem::all() {
        for root in (ecosystem.roots)(snapshot) {
            let package = Package::new(snapshot, root);
            broken.extend((ecosystem.broken_manifest)(&package));
        }
    }
    broken
}

/// Lists the checks that are not run because they are in the test command of a package with no runner. An example is a
/// workspace root that lints before it runs its members' tests.
pub fn unrun_checks(snapshot: &Snapshot) -> Vec<(RepoPath, String)> {
    let mut unrun = Vec::new();
    for ecosystem in Ecosystem::all() {
        let tested =
            detect_packages(ecosystem, snapshot, &no_arguments).into_iter().filter(|found| found.runner.is_some());
        let tested: Vec<RepoPath> = tested.map(|found| found.package.root).collect();
        for root in (ecosystem.roots)(snapshot).into_iter().filter(|root| !tested.contains(root)) {
            let nested = tested.iter().filter(|inner| inner.is_under(root.as_str())).cloned().collect();
            let package = Package { nested, ..Package::new(snapshot, root) };
            unrun.extend((ecosystem.unrun_checks)(&package).into_iter().map(|clause| (package.root.clone(), clause)));
        }
    }
    unrun
}

/// For each ecosystem, the nearest package at or above a folder, whether or not it has tools.
pub fn packages_around(snapshot: &Snapshot, folder: &RepoPath) -> Vec<(Ecosystem, RepoPath)> {
    let nearest = |ecosystem: Ecosystem| {
        let roots = (ecosystem.roots)(snapshot).into_iter().filter(|root| folder.is_under(root.as_str()));
        Some((ecosystem, roots.max()?))
    };
    Ecosystem::all().filter_map(nearest).collect()
}

impl Detected {
    /// Whether this package's runner would collect a test file.
    pub fn runs(&self, file: &RepoPath) -> bool {
        self.runner.is_some() && self.ecosystem.extensions.contains(&file.extension()) && self.package.owns(file)
    }
}

/// The commands with which a user can run a selection of tests.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SelectionCommands {
    /// One for each package, for a shell in the repository's root.
    pub lines: Vec<String>,
    /// The tests for which no runner was detected.
    pub without_runner: Vec<TestId>,
}

pub fn commands_for<'a>(snapshot: &Snapshot, tests: impl IntoIterator<Item = &'a TestId>) -> SelectionCommands {
    let mut left: Vec<Chosen> = tests.into_iter().map(|id| Chosen { id, native_name: "" }).collect();
    let mut lines = Vec::new();
    for detected in detect(snapshot) {
        let own: Vec<Chosen> = left.extract_if(.., |test| detected.runs(&test.id.file)).collect();
        if let Some(runner) = detected.runner.filter(|_| !own.is_empty()) {
            lines.push(runner.command_line(&detected.package, &own));
        }
    }
    SelectionCommands { lines, without_runner: left.into_iter().map(|test| test.id.clone()).collect() }
}

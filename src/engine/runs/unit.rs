use std::sync::Arc;

use super::RunContext;
use super::planning::Planners;
use super::workflow_test::WorkflowTest;
use crate::engine::model::RepoPath;
use crate::engine::plan::{PackagePlan, StepKind};
use crate::engine::repo::Snapshot;
use crate::engine::tools::coverage::LineInstrument;
use crate::engine::tools::custom::CustomTool;
use crate::engine::tools::{self, Checker, Detected, Ecosystem, Package, Runner, Tool};

/// A package and its tools, or one custom command from the settings.
#[derive(Clone)]
pub struct Unit<'a> {
    pub package: Package,
    pub runner: Option<&'a dyn Runner>,
    pub checkers: Vec<&'a dyn Checker>,
    origin: UnitSource,
    /// The nested packages whose runners do not report which tests they ran.
    pub(super) opaque_below: Vec<RepoPath>,
    /// The packages to install before this unit can run, in order. The unit's own package is last.
    pub(super) installs: Vec<(Ecosystem, RepoPath)>,
    /// The plan, made from the files of the unit's own commit.
    pub(super) plan: Arc<PackagePlan>,
}

#[derive(Clone, Copy)]
enum UnitSource {
    Detected(Ecosystem),
    /// The index of the unit's command. The custom commands in the settings are numbered first, then the workflow's
    /// test steps.
    Settings(usize),
}

impl RunContext<'_> {
    /// The units of a commit. Nothing is run.
    pub fn units(&self, snapshot: &Snapshot) -> Vec<Unit<'_>> {
        let planners = self.planners(snapshot);
        let mut units = self.units_without_plans(snapshot, &planners);
        self.add_plans(snapshot, &planners, &mut units);
        units
    }

    pub(super) fn units_without_plans(&self, snapshot: &Snapshot, planners: &Planners) -> Vec<Unit<'_>> {
        let detected = tools::detect_with(snapshot, &|ecosystem, package| planners.test_arguments(ecosystem, package));
        let custom = self.custom_tools.iter().enumerate();
        let custom = custom.filter_map(|(place, tool)| Unit::of_command(place, tool, snapshot, &detected));
        let is_opaque = |root: &RepoPath| {
            detected.iter().any(|at| at.package.root == *root && at.runner.is_some_and(|runner| runner.is_opaque()))
        };
        let units = detected.iter().map(|found| {
            let is_detected = |checker: &&dyn Checker| self.setup.commands(Some(checker.kind())).is_none();
            Unit {
                package: found.package.clone(),
                runner: found.runner.filter(|_| self.setup.tests.is_none()),
                checkers: found.checkers.iter().copied().filter(is_detected).collect(),
                origin: UnitSource::Detected(found.ecosystem),
                opaque_below: found.package.nested.iter().filter(|root| is_opaque(root)).cloned().collect(),
                installs: vec![(found.ecosystem, found.package.root.clone())],
                plan: Arc::default(),
            }
        });
        units.filter(|unit| unit.runner.is_some() || !unit.checkers.is_empty()).chain(custom).collect()
    }

    /// Whether the settings replace Sprag's own install.
    pub fn has_install_commands(&self) -> bool {
        self.setup.install.is_some()
    }

    /// The folders that commands of the settings run in.
    pub fn command_folders(&self) -> impl Iterator<Item = RepoPath> {
        self.custom_tools.iter().map(|tool| tool.command.root())
    }
}

impl<'a> Unit<'a> {
    fn of_command(place: usize, tool: &'a CustomTool, snapshot: &Snapshot, detected: &[Detected]) -> Option<Self> {
        let package = Package::new(snapshot, tool.command.root());
        let mut installs = tools::packages_around(snapshot, &package.root);
        let inner = detected.iter().map(|found| (found.ecosystem, found.package.root.clone()));
        installs.splice(..0, inner.filter(|(_, root)| package.owns(root) && *root != package.root));
        tool.detect(&package).then(|| Self {
            package,
            runner: tool.kind.is_none().then_some(tool),
            checkers: Vec::from_iter(tool.kind.map(|_| tool as &dyn Checker)),
            origin: UnitSource::Settings(place),
            opaque_below: Vec::new(),
            installs,
            plan: Arc::default(),
        })
    }

    pub(super) fn of_workflow_test(place: usize, test: &'a WorkflowTest, snapshot: &Snapshot) -> Option<Self> {
        let package = Package::new(snapshot, test.0.shell.folder.clone());
        test.detect(&package).then(|| Self {
            installs: tools::packages_around(snapshot, &package.root),
            package,
            runner: Some(test),
            checkers: Vec::new(),
            origin: UnitSource::Settings(place),
            opaque_below: Vec::new(),
            plan: Arc::default(),
        })
    }

    /// `None` for a command of the settings or of a workflow.
    pub(super) fn ecosystem(&self) -> Option<Ecosystem> {
        match self.origin {
            UnitSource::Detected(ecosystem) => Some(ecosystem),
            UnitSource::Settings(_) => None,
        }
    }

    /// The instrument that can record which lines this unit's runner executes, if there is one.
    pub fn line_instrument(&self) -> Option<&'static dyn LineInstrument> {
        let runner = self.runner?;
        self.ecosystem()?.line_instrument.filter(|instrument| instrument.fits(runner))
    }

    pub fn has_workflow_checks(&self) -> bool {
        self.plan.has_checks()
    }

    /// Whether the two are of one ecosystem, or stand for the same command.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self.origin, other.origin) {
            (UnitSource::Detected(own), UnitSource::Detected(other)) => own == other,
            (UnitSource::Settings(own), UnitSource::Settings(other)) => own == other,
            _ => false,
        }
    }

    /// Whether the file is source code in this unit's language. A custom command may cover any language.
    pub fn speaks(&self, file: &RepoPath) -> bool {
        match self.origin {
            UnitSource::Detected(ecosystem) => ecosystem.extensions.contains(&file.extension()),
            UnitSource::Settings(_) => true,
        }
    }

    pub fn has_background_process(&self) -> bool {
        self.plan.steps.iter().any(|step| step.kind == StepKind::Background)
    }

    /// Whether its runner would collect this test file.
    pub fn runs(&self, file: &RepoPath) -> bool {
        self.runner.is_some() && self.speaks(file) && self.package.owns(file)
    }
}

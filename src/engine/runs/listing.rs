//! What would be run at a commit, for `sprag plan`.

use std::collections::BTreeMap;

use super::RunContext;
use crate::engine::model::{Gap, RepoPath};
use crate::engine::plan::{PackagePlan, SETTINGS, Shell, Step, StepKind};
use crate::engine::repo::Snapshot;

pub struct PlanListing {
    pub packages: Vec<ListedPackage>,
    pub gaps: Vec<Gap>,
}

pub struct ListedPackage {
    pub folder: RepoPath,
    /// With the variables and commands of the settings in it.
    pub plan: PackagePlan,
    /// Whether Sprag finds out by itself how to install the dependencies.
    pub has_detected_install: bool,
    pub runner: Option<String>,
    /// What the workflow passes to the runner.
    pub arguments: Vec<String>,
    pub checkers: Vec<String>,
}

impl RunContext<'_> {
    /// The plan of a commit under bubblewrap. Nothing is run.
    pub fn list_plan(&self, snapshot: &Snapshot) -> PlanListing {
        let run_context = self.preview(snapshot);
        let mut listing = PlanListing { packages: Vec::new(), gaps: run_context.plan_gaps(snapshot) };
        for unit in run_context.units(snapshot) {
            let mut plan = PackagePlan::clone(&unit.plan);
            plan.variables.extend(BTreeMap::clone(&self.setup.variables));
            for command in self.setup.install.iter().flatten() {
                let source = SETTINGS.to_owned();
                plan.steps.push(Step {
                    command: command.clone(),
                    source,
                    shell: Shell::default(),
                    kind: StepKind::Prepare,
                });
            }
            for gap in &plan.gaps {
                if !listing.gaps.contains(gap) {
                    listing.gaps.push(gap.clone());
                }
            }
            let names_install = plan.steps.iter().any(|step| matches!(step.kind, StepKind::Install(..)));
            listing.packages.push(ListedPackage {
                folder: unit.package.root.clone(),
                has_detected_install: self.setup.install.is_none() && !unit.installs.is_empty() && !names_install,
                plan,
                runner: unit.runner.map(|runner| runner.name().to_owned()),
                arguments: unit
                    .package
                    .arguments
                    .flags()
                    .chain(unit.package.arguments.targets_in(&unit.package))
                    .cloned()
                    .collect(),
                checkers: unit.checkers.iter().map(|checker| checker.name().to_owned()).collect(),
            });
        }
        listing
    }
}

//! Chooses the job that tests each package, and puts the package's plan together.

use std::collections::BTreeMap;

use super::checks::{self, FurtherCheck, LintScope};
use super::commands::{Classified, Kind, Shell};
use super::steps::{self, Position};
use super::workflow::{self, Job};
use super::{DETECTED, PackagePlan, PlanSettings, SETTINGS, Step, StepKind, WorkflowSetting};
use super::{addresses, compose, services, toolchains};
use crate::engine::model::{BlobId, Gap, GapKind, RepoPath};
use crate::engine::repo::Snapshot;
use crate::engine::tools::conventions::{Role, TestArguments};
use crate::engine::tools::package::shell_words;
use crate::engine::tools::{Ecosystem, Package};
use crate::engine::wording::EnvironmentGap;

/// Which of the repository's files a plan may be based on. Each variant includes the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Sources {
    SettingsOnly,
    VersionFiles,
    ComposeFiles,
    Workflows,
}

/// The plans of one commit.
pub struct Planner<'a> {
    settings: &'a PlanSettings,
    sources: Sources,
    jobs: Vec<Job>,
    gaps: Vec<Gap>,
}

impl<'a> Planner<'a> {
    pub fn new(snapshot: &Snapshot, settings: &'a PlanSettings, sources: Sources) -> Self {
        let mut planner = Self { settings, sources, jobs: Vec::new(), gaps: Vec::new() };
        if sources < Sources::Workflows || settings.workflow == Some(WorkflowSetting::Enabled(false)) {
            return planner;
        }
        let root = Package::new(snapshot, RepoPath::root());
        (planner.jobs, planner.gaps) = workflow::jobs(snapshot, &toolchains::pinned_versions(&root));
        if let Some(WorkflowSetting::Only(only)) = &settings.workflow {
            let is_in_file = |job: &Job| job.file == only.file || job.file.ends_with(&format!("/{}", only.file));
            planner.jobs.retain(|job| is_in_file(job) && only.job.as_ref().is_none_or(|id| *id == job.id));
            if planner.jobs.is_empty() {
                planner.gaps.push(EnvironmentGap::NoSuchJob { file: &only.file }.into());
            }
        }
        // Sort the most suitable jobs first. The sort is stable, so ties keep the order of the workflow files.
        planner.jobs.sort_by_key(|job| {
            let is_side_job = ["e2e", "nightly", "miri", "msrv", "minim", "old", "bench", "fuzz", "doc", "multiple"]
                .iter()
                .any(|word| job.id.contains(word) || job.file.contains(word));
            let has_services = !job.services.is_empty() || job.commands().any(|at| matches!(at.kind, Kind::Compose(_)));
            // A job that checks out another repository tests that project against this one.
            let is_downstream =
                job.actions.iter().any(|it| it.name == "actions/checkout" && it.inputs.contains_key("repository"));
            // A job that measures coverage usually repeats the main job's tests, without its other steps.
            let measures_coverage = job.id.contains("coverage") || job.file.contains("coverage");
            let is_named_otherwise = !job.id.contains("test");
            let lacks_a_service = job.gaps.iter().any(|gap| gap.kind == GapKind::Service);
            let environment = (!has_services, lacks_a_service);
            (is_downstream, is_side_job, environment, !job.runs_on_pull_requests, measures_coverage, is_named_otherwise)
        });
        planner
    }

    /// What is wrong with the workflows as a whole.
    pub fn gaps(&self) -> &[Gap] {
        &self.gaps
    }

    /// The runner and arguments with which the workflows test this very package.
    pub fn test_arguments(&self, ecosystem: Ecosystem, package: &Package) -> TestArguments {
        let mut merged: Option<TestArguments> = None;
        for command in self.jobs.iter().flat_map(Job::commands).filter(|at| at.shell.folder == package.root) {
            let Kind::Known(own, Role::Test(arguments)) = &command.kind else { continue };
            if *own != ecosystem {
                continue;
            }
            match &mut merged {
                Some(merged) if merged.runner == arguments.runner => merged.include(arguments),
                Some(_) => {}
                None => merged = Some(arguments.clone()),
            }
        }
        let mut merged = merged.unwrap_or_default();
        let is_test =
            |command: &&Classified| matches!(command.kind, Kind::Known(own, Role::Test(_)) if own == ecosystem);
        let mut folders = self.jobs.iter().flat_map(Job::commands).filter(is_test).map(|command| &command.shell.folder);
        if folders.any(|folder| *folder != package.root && package.owns(folder)) {
            merged.targets.clear();
        }
        merged.lines.clear();
        let mut has_all_lines = true;
        let of_job = self.job_of(Some(ecosystem), package).into_iter().flat_map(|(job, _)| job.commands());
        for command in of_job.filter(is_test).filter(|command| command.shell.folder == package.root) {
            let Kind::Known(_, Role::Test(own)) = &command.kind else { continue };
            merged.lines.extend(own.lines.iter().cloned());
            has_all_lines &= !own.lines.is_empty();
            // A later command of the same job may add build tags or features, and with them tests.
            if own.runner == merged.runner && merged.options.is_empty() {
                merged.options.clone_from(&own.options);
            }
        }
        merged.lines.retain(|_| has_all_lines);
        merged
    }

    /// The checks that the package's job runs besides its tests, other than those that these checkers do.
    pub fn further_checks(&self, ecosystem: Ecosystem, package: &Package, checkers: &[&str]) -> Vec<FurtherCheck> {
        let job = self.job_of(Some(ecosystem), package);
        job.map(|(job, _)| checks::of_job(job, ecosystem, package, checkers)).unwrap_or_default()
    }

    pub fn lint_scope(&self, linter: &str, snapshot: &Snapshot) -> Option<LintScope> {
        checks::lint_scope(&self.jobs, linter, snapshot)
    }

    /// Finds test commands that use no known runner. They come from the highest-ranked job that has such commands and
    /// does not also use a known runner.
    pub fn unknown_tests(&self) -> Vec<Step> {
        for job in self.jobs_without_known_runner() {
            let mut tests = Vec::new();
            for step in job.steps.iter().filter(|step| !step.needs_secret) {
                let Some(first) = step.commands.iter().position(|at| steps::is_unknown_test(step, at)) else {
                    continue;
                };
                let mut test = Step::new(step, &step.commands[first], StepKind::Test);
                // Include the rest of the step, since a later command may be the one that checks the output.
                let mut folder = &step.commands[first].shell.folder;
                let mut variables = &step.commands[first].shell.variables;
                for command in step.commands[first + 1..].iter().filter(|command| command.kind == Kind::Other) {
                    if command.shell.folder != *folder {
                        folder = &command.shell.folder;
                        test.command.push_str(&format!("\ncd \"$GITHUB_WORKSPACE/{folder}\""));
                    }
                    for (name, value) in &command.shell.variables {
                        if variables.get(name) != Some(value) {
                            test.command.push_str(&format!("\nexport {}", shell_words(&[format!("{name}={value}")])));
                        }
                    }
                    variables = &command.shell.variables;
                    test.command.push_str(&format!("\n{}", command.text));
                }
                tests.push(test);
            }
            if !tests.is_empty() {
                return tests;
            }
        }
        Vec::new()
    }

    /// The plan of a package. `ecosystems` are those that are installed for it, its own last.
    pub fn plan(&self, ecosystems: &[Ecosystem], package: &Package) -> PackagePlan {
        let mut plan = PackagePlan::default();
        toolchains::add_from_settings(&mut plan, ecosystems, &self.settings.toolchains);
        let job = self.job_of(ecosystems.last().copied(), package);
        if let Some((job, last_test)) = job {
            plan.follows_workflow = true;
            steps::add_job(&mut plan, job, last_test, package);
            for other in self.jobs.iter().filter(|other| !std::ptr::eq(*other, job)) {
                steps::list_checks(&mut plan, other, package);
            }
        } else if self.sources >= Sources::ComposeFiles {
            if let Some(job) = self.jobs.iter().find(|job| !job.services.is_empty() && steps::has_hidden_tests(job)) {
                plan.services.clone_from(&job.services);
            } else if self.settings.services.is_none() {
                add_compose_file(&mut plan, ecosystems, package);
                if plan.services.is_empty() {
                    plan.services = addresses::expected_servers(package, &manifest_text(ecosystems, package));
                }
            }
            let commands = ecosystems.iter().filter_map(|ecosystem| (ecosystem.conventions.preparation)(package));
            plan.steps.extend(commands.map(|command| detected_step(&command, package)));
        }
        if self.sources >= Sources::VersionFiles {
            let mut needed: Vec<_> = ecosystems.iter().map(|ecosystem| (*ecosystem, package.root.clone())).collect();
            for step in &plan.steps {
                if let StepKind::Install(ecosystem, _) = step.kind {
                    needed.push((ecosystem, step.shell.folder.clone()));
                }
            }
            if ecosystems.is_empty() && job.is_some() {
                needed.extend(Ecosystem::all().map(|ecosystem| (ecosystem, package.root.clone())));
            }
            for (ecosystem, root) in needed {
                let folder = Package { root, ..package.clone() };
                toolchains::add_from_files(&mut plan, ecosystem, &folder, job.map(|(job, _)| job));
            }
        }
        plan.variables.retain(|name, _| !is_left_to_sprag(name));
        plan.gaps.dedup();
        plan
    }

    /// Puts the services of the settings in place of the plan's. `variables` are those of `guard.env`.
    pub fn apply_service_settings(&self, plan: &mut PackagePlan, variables: &BTreeMap<String, String>) {
        let Some(images) = &self.settings.services else { return };
        plan.services.clear();
        plan.gaps.retain(|gap| gap.kind != GapKind::Service);
        for image in images {
            match services::request(image, "", &[], variables.clone(), SETTINGS.to_owned()) {
                Ok(request) => plan.services.push(request),
                Err(gap) => plan.gaps.push(gap),
            }
        }
    }

    /// Leaves out the jobs that test another job's artifacts, since those do not exist here.
    fn jobs_without_known_runner(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter().filter(|job| !job.commands().any(Classified::is_test) && !job.downloads_artifacts())
    }

    /// The job that tests the package, and the position of its last command that runs the package's tests.
    fn job_of(&self, ecosystem: Option<Ecosystem>, package: &Package) -> Option<(&Job, Position)> {
        let reaches = |command: &Classified| {
            package.owns(&command.shell.folder) || package.root.is_under(command.shell.folder.as_str())
        };
        let with_known_runner = self.jobs.iter().find_map(|job| {
            let tests = steps::positions(job).filter(|(_, command)| {
                matches!(command.kind, Kind::Known(own, Role::Test(_)) if Some(own) == ecosystem) && reaches(command)
            });
            Some((job, tests.last()?.0))
        });
        with_known_runner.or_else(|| {
            self.jobs_without_known_runner().find_map(|job| {
                let tests = steps::positions(job).filter(|((step, _), command)| {
                    steps::is_unknown_test(&job.steps[*step], command) && reaches(command)
                });
                let (position, _) = tests.last()?;
                Some((job, position))
            })
        })
    }
}

/// Whether a workflow's variable is ignored. These variables would add colour codes to reports, make tools bypass
/// Sprag's installs, or let `make` or a shell succeed without running the tests.
pub fn is_left_to_sprag(name: &str) -> bool {
    ["PATH", "HOME", "VIRTUAL_ENV", "UV_SYSTEM_PYTHON", "UV_PYTHON"].contains(&name)
        || ["MAKEFLAGS", "GNUMAKEFLAGS", "MAKEFILES", "BASH_ENV", "SHELLOPTS"].contains(&name)
        || name.ends_with("COLOR")
        || name.ends_with("COLORS")
        || name == "RUSTC_WRAPPER"
}

/// Adds those services of the nearest Compose file for which the package has a client library.
fn add_compose_file(plan: &mut PackagePlan, ecosystems: &[Ecosystem], package: &Package) {
    let upwards = [package.root.as_str()].into_iter().chain(package.root.ancestors());
    let folders = upwards.map(|root| Package { root: root.into(), ..package.clone() });
    let mut files = folders.map(|folder| compose::read(&folder, &[], &BTreeMap::new()));
    let Some(mut compose) = files.find(|compose| !compose.services.is_empty()) else { return };
    let manifests = manifest_text(ecosystems, package);
    compose.services.retain(|service| services::has_client(&manifests, service.kind));
    if compose.services.is_empty() {
        return;
    }
    compose.steps.retain(|(kind, _)| services::has_client(&manifests, *kind));
    plan.steps.extend(compose.steps.into_iter().map(|(_, step)| step));
    plan.services = compose.services;
    plan.variables = compose.addresses;
    if let Some(sample) = compose::SAMPLE_VARIABLES.iter().find(|name| package.has(name) && !package.has(".env")) {
        plan.steps.push(detected_step(&format!("cp {sample} .env"), package));
    }
}

/// The package's manifests, in lower case.
fn manifest_text(ecosystems: &[Ecosystem], package: &Package) -> String {
    let manifests = package.files().filter(|path| ecosystems.iter().any(|ecosystem| is_manifest(*ecosystem, path)));
    let text: String = manifests.filter_map(|path| package.snapshot.text(path.as_str())).collect();
    text.to_lowercase()
}

fn detected_step(command: &str, package: &Package) -> Step {
    Step {
        command: command.to_owned(),
        source: DETECTED.to_owned(),
        shell: Shell { folder: package.root.clone(), ..Shell::default() },
        kind: StepKind::Prepare,
    }
}

fn is_manifest(ecosystem: Ecosystem, path: &RepoPath) -> bool {
    ecosystem.conventions.manifests.iter().any(|name| match name.split_once('.') {
        // Requirements are often split over several files.
        Some((stem, "txt")) => path.extension() == "txt" && path.as_str().contains(stem),
        _ => path.file_name() == *name,
    })
}

/// The files that a plan depends on: workflows, manifests, version files and Compose files. The choice of the best plan
/// stays valid until one of them changes.
pub fn plan_inputs(snapshot: &Snapshot) -> Vec<(RepoPath, BlobId)> {
    let is_input = |path: &RepoPath| {
        path.is_under(".github/workflows")
            || path.is_under(".github/actions")
            || compose::is_compose_file(path.file_name())
            || toolchains::is_version_file(path.file_name())
            || Ecosystem::all().any(|ecosystem| is_manifest(ecosystem, path))
    };
    snapshot.files().filter(|entry| is_input(&entry.path)).map(|entry| (entry.path.clone(), entry.blob)).collect()
}

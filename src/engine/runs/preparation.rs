//! Makes a checkout ready for a unit's tools: toolchains, services, installs, and then the workflow's other steps.

use std::collections::{BTreeMap, HashMap};
use std::sync::PoisonError;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::provisioning::{Answers, UsedEnvironment, unless_fatal};
use super::{Attempt, Checkout, Obstacle, ObstacleKind, RunError, Unit, temporary_files};
use crate::engine::model::test_run::excerpt;
use crate::engine::model::{CacheKey, Gap, RepoPath};
use crate::engine::plan::{Step, StepKind, WORKSPACE, is_left_to_sprag};
use crate::engine::tools::conventions::InstallCommand;
use crate::engine::tools::executor::{Command, Ending, Environment, ExecError, Network, Trust, Workspace};
use crate::engine::tools::installs::{Folder, InstallNotes, Installer, LeftOutDependency};
use crate::engine::tools::provision::{Service, ServiceRequest};
use crate::engine::tools::{self, Ecosystem};
use crate::engine::wording::EnvironmentGap;

/// The timeout for a step that waits for a server. Sprag's services are ready before any step runs, so a step that
/// waits longer is waiting for a service that Sprag cannot start.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Identifies an install: a package's ecosystem and root, or `None` for the install commands in the settings.
type Install = Option<(Ecosystem, RepoPath)>;

/// An install that fails sooner is tried again in the commit's next checkout, since the cause may have gone away.
const SLOW_FAILURE: Duration = Duration::from_secs(20);

/// The installs of one job that took long to fail.
pub(super) type SlowFailures = HashMap<CacheKey, Obstacle>;

/// What has been done in one checkout. Packages share it, so that nothing is done twice.
#[derive(Default)]
pub(super) struct Preparation {
    installs: HashMap<Install, Attempt<Environment>>,
    /// The steps that have run, each with what it wrote to `GITHUB_ENV` and `GITHUB_PATH`.
    steps: Vec<(Step, Environment)>,
    failed_steps: Vec<FailedStep>,
    are_steps_postponed: bool,
    has_skipped_step: bool,
    pub services: Answers<ServiceRequest, Service>,
    pub has_unsaved_data: bool,
    pub used: UsedEnvironment,
    pub gaps: Vec<Gap>,
}

impl Preparation {
    /// Whether no step was skipped, and no service is missing.
    pub fn is_complete(&self) -> bool {
        !self.has_skipped_step && self.services.iter().all(|(_, answer)| answer.is_ok())
    }
}

/// A step before the tests that failed. The tests still run, since they may not need it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FailedStep {
    pub command: String,
    pub source: String,
    pub ending: Ending,
    pub output: String,
}

impl Checkout<'_> {
    /// Prepares the unit if necessary and returns its environment. Also resets the services' data to its state just
    /// after the preparation.
    pub(super) fn environment(&self, unit: &Unit) -> Result<Attempt<Environment>, RunError> {
        let workspace = self.workspace()?;
        let has_services = !self.preparation.borrow().used.services.is_empty();
        if has_services
            && !self.preparation.borrow().has_unsaved_data
            && let Err(cause) = unless_fatal(workspace.reset_service_data())?
        {
            return Ok(Err(Obstacle::new(ObstacleKind::Install, cause, "")));
        }
        unit.plan.gaps.iter().for_each(|gap| self.note_gap(gap.clone()));
        let settings = self.run_context.setup.environment();
        let variables = variables_in(workspace, &unit.plan.variables);
        let toolchains = self.toolchains(unit)?;
        let mut for_installs = toolchains.clone();
        for_installs.extend(&variables);
        for_installs.extend(&settings);

        // A service's client programs come last on `PATH`, since they may bring a Python of their own.
        let mut tools = self.services(unit)?;
        tools.extend(&toolchains);
        for install in self.installs_for_steps(unit) {
            if let Ok(installed) = self.install_once(&install, unit, &for_installs)? {
                tools.extend(&installed);
            }
        }
        let own_installs: Vec<Install> = match self.run_context.setup.install {
            Some(_) => vec![None],
            None => unit.installs.iter().cloned().map(Some).collect(),
        };
        for install in own_installs {
            match self.install_once(&install, unit, &for_installs)? {
                Ok(installed) => tools.extend(&installed),
                Err(obstacle) => return Ok(Err(obstacle)),
            }
        }
        if unit.plan.follows_workflow {
            tools.set("GITHUB_WORKSPACE", workspace.root().display());
            tools.set("RUNNER_TEMP", workspace.tool_folder().display());
            tools.set("GITHUB_OUTPUT", "/dev/null");
            tools.set("GITHUB_STEP_SUMMARY", "/dev/null");
        }

        let mut exported = Environment::default();
        let are_postponed = self.preparation.borrow().are_steps_postponed;
        for step in unit.plan.steps.iter().filter(|step| step.kind == StepKind::Prepare && !are_postponed) {
            if self.skips_checks && step.is_named_as_check() {
                self.preparation.borrow_mut().has_skipped_step = true;
                continue;
            }
            let own = variables_in(workspace, &step.shell.variables);
            let added = self.run_step_once(step, unit, &combined([&own, &tools, &exported, &settings]))?;
            exported.extend(&added);
        }
        let has_unsaved_data = std::mem::take(&mut self.preparation.borrow_mut().has_unsaved_data);
        if has_unsaved_data && let Err(cause) = unless_fatal(workspace.save_service_data())? {
            return Ok(Err(Obstacle::new(ObstacleKind::Install, cause, "")));
        }
        Ok(Ok(combined([&variables, &tools, &exported, &settings])))
    }

    /// The other packages that the job installs, which its steps may need.
    fn installs_for_steps(&self, unit: &Unit) -> Vec<Install> {
        let steps = &unit.plan.steps;
        if unit.ecosystem().is_some()
            && steps.iter().all(|step| !matches!(step.kind, StepKind::Prepare | StepKind::Background))
        {
            return Vec::new();
        }
        let mut installs = Vec::new();
        for step in steps {
            let StepKind::Install(ecosystem, _) = step.kind else { continue };
            let around = tools::packages_around(self.index().snapshot(), &step.shell.folder);
            let install = around.into_iter().find(|(other, _)| *other == ecosystem);
            let install = install.unwrap_or_else(|| (ecosystem, step.shell.folder.clone()));
            if !unit.installs.contains(&install) {
                installs.push(Some(install));
            }
        }
        installs
    }

    fn install_once(
        &self,
        install: &Install,
        unit: &Unit,
        environment: &Environment,
    ) -> Result<Attempt<Environment>, RunError> {
        if let Some(known) = self.preparation.borrow().installs.get(install) {
            return Ok(known.clone());
        }
        let installer = Installer {
            executor: self.run_context.executor,
            workspace: self.workspace()?,
            snapshot: self.index().snapshot(),
            environment,
            timeout: self.run_context.setup.timeout,
            cancellation: self.run_context.cancellation,
            notes: InstallNotes::default(),
        };
        self.run_context.progress.step(&format!("Installing the dependencies of {}", self.name), None);
        let mut slow_failures = self.run_context.installing.lock().unwrap_or_else(PoisonError::into_inner);
        let commit = self.index().snapshot().commit();
        let key = CacheKey::new("failed-install", &(commit, install, self.run_context.plan_identity(unit)));
        if let Some(obstacle) = slow_failures.get(&key) {
            return Ok(Err(obstacle.clone()));
        }
        let started = Instant::now();
        let installed = match install {
            Some((ecosystem, root)) => match ecosystem.conventions.install_with {
                Some(install_with) if unit.plan.follows_workflow => {
                    let folder = Folder { installer: &installer, ecosystem: *ecosystem, path: root.clone() };
                    install_with(&folder, &install_commands(unit, *ecosystem, root))
                }
                _ => installer.install(*ecosystem, root),
            },
            None => installer.set_up(self.run_context.setup.install.as_deref().unwrap_or_default()),
        };
        for LeftOutDependency { name, missing } in installer.notes.left_out.take() {
            self.note_gap(EnvironmentGap::DependencyLeftOut { name: &name, missing: &missing }.into());
        }
        let attempt = match installed {
            Ok(environment) => Ok(environment),
            Err(error) => Err(Obstacle::of_install(error)?),
        };
        slow_failures.extend(attempt.clone().err().filter(|_| started.elapsed() > SLOW_FAILURE).map(|it| (key, it)));
        self.preparation.borrow_mut().installs.insert(install.clone(), attempt.clone());
        Ok(attempt)
    }

    /// Returns what the step exports to later ones.
    fn run_step_once(&self, step: &Step, unit: &Unit, environment: &Environment) -> Result<Environment, RunError> {
        if let Some((_, exported)) = self.preparation.borrow().steps.iter().find(|(other, _)| other == step) {
            return Ok(exported.clone());
        }
        let workspace = self.workspace()?;
        self.run_context.progress.step(&format!("Running a step of {} on {}", step.source, self.name), None);
        let env_file = workspace.tool_folder().join("github-env");
        let path_file = workspace.tool_folder().join("github-path");
        for file in [&env_file, &path_file] {
            workspace.write(file, b"").map_err(ExecError::from)?;
        }
        let mut sharing = step.clone();
        sharing.shell.prelude.splice(..0, temporary_files::link_and_save(workspace, &unit.plan.steps));
        let command = step_command(&sharing).within(environment);
        let command = command.env("GITHUB_ENV", env_file.display()).env("GITHUB_PATH", path_file.display());
        let timeout = if step.is_waiting() { Some(LONGEST_WAIT) } else { self.run_context.setup.timeout };
        let command = Command { network: Network::PackageHosts, timeout, ..command };
        let finished = workspace.run(&command, self.run_context.cancellation)?;
        if finished.ending == Ending::Cancelled {
            return Err(RunError::Cancelled);
        }
        let paths = workspace.text(&path_file).unwrap_or_default();
        let exported = Environment {
            path: paths.lines().rev().filter(|line| !line.is_empty()).map(|line| workspace.root().join(line)).collect(),
            variables: read_env_file(&workspace.text(&env_file).unwrap_or_default()),
        };
        let mut preparation = self.preparation.borrow_mut();
        if !finished.succeeded() {
            preparation.failed_steps.push(FailedStep {
                command: step.first_line().to_owned(),
                source: step.source.clone(),
                ending: finished.ending,
                output: excerpt(&finished.lines_around_error(), 2_000),
            });
        }
        preparation.has_unsaved_data = !preparation.used.services.is_empty();
        preparation.steps.push((step.clone(), exported.clone()));
        Ok(exported)
    }

    /// Whether a second checkout of the unit costs little: all that prepares it can be restored from the cache.
    pub fn is_cheap_to_repeat(&self, unit: &Unit) -> bool {
        self.run_context.setup.install.as_ref().is_none_or(Vec::is_empty)
            && unit.plan.steps.iter().all(|step| step.kind != StepKind::Prepare)
    }

    /// Whether the preparation steps can be postponed: there are some, none has run yet, and there is no service or
    /// background process that could depend on them.
    pub fn can_postpone_steps(&self, units: &[Unit]) -> bool {
        let has = |kind: StepKind| units.iter().flat_map(|unit| &unit.plan.steps).any(|step| step.kind == kind);
        let has_servers = has(StepKind::Background) || units.iter().any(|unit| !unit.plan.services.is_empty());
        has(StepKind::Prepare) && !has_servers && self.preparation.borrow().steps.is_empty()
    }

    /// While this is set, tools run after the installs, without the workflow's other steps.
    pub fn postpone_steps(&self, postpone: bool) {
        self.preparation.borrow_mut().are_steps_postponed = postpone;
    }

    /// The steps that have failed here so far.
    pub fn failed_steps(&self) -> Vec<FailedStep> {
        self.preparation.borrow().failed_steps.clone()
    }

    /// The steps that fail in preparing all units of this commit. Those of the base branch are cached.
    pub fn failing_steps(&self) -> Result<Vec<FailedStep>, RunError> {
        let mut units = self.run_context.units(self.index().snapshot());
        units.retain(|unit| unit.plan.steps.iter().any(|step| step.kind == StepKind::Prepare));
        let plans: Vec<String> = units.iter().map(|unit| self.run_context.plan_identity(unit)).collect();
        let key = CacheKey::new("failing-steps", &(self.index().snapshot().commit(), &self.run_context.setup, plans));
        if let Some(cached) = self.run_context.cache.load(&key) {
            return Ok(cached);
        }
        let mut is_complete = true;
        for unit in &units {
            is_complete &= self.environment(unit)?.is_ok();
        }
        let failed = self.failed_steps();
        if is_complete && self.trust == Trust::Base {
            self.run_context.cache.save(&key, &failed);
        }
        Ok(failed)
    }
}

/// The workflow's own install commands that concern a package.
fn install_commands(unit: &Unit, ecosystem: Ecosystem, root: &RepoPath) -> Vec<InstallCommand> {
    let mut commands = Vec::new();
    for step in &unit.plan.steps {
        if let StepKind::Install(own, Some(command)) = &step.kind
            && *own == ecosystem
            && (root.is_under(command.folder.as_str()) || command.folder.is_under(root.as_str()))
        {
            commands.push(command.clone());
        }
    }
    commands
}

/// As GitHub starts a `run` step.
pub(super) fn step_command(step: &Step) -> Command {
    Command::new("bash").args(["-e", "-c"]).arg(step.script()).in_folder(&step.shell.folder)
}

/// A plan's variables, with this checkout's root filled in.
pub(super) fn variables_in(workspace: &dyn Workspace, variables: &BTreeMap<String, String>) -> Environment {
    let root = workspace.root().display().to_string();
    let mut environment = Environment::default();
    for (name, value) in variables.iter().filter(|(name, _)| !is_left_to_sprag(name)) {
        environment.set(name, value.replace(WORKSPACE, &root));
    }
    environment
}

/// Later ones win.
fn combined(parts: [&Environment; 4]) -> Environment {
    let mut all = Environment::default();
    parts.into_iter().for_each(|part| all.extend(part));
    all
}

/// Reads `NAME=value` lines, and `NAME<<END` blocks.
fn read_env_file(text: &str) -> BTreeMap<String, String> {
    let mut variables = BTreeMap::new();
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        if let Some((name, end)) = line.split_once("<<").filter(|(name, _)| !name.contains('=')) {
            let block: Vec<&str> = lines.by_ref().take_while(|line| *line != end).collect();
            variables.insert(name.to_owned(), block.join("\n"));
        } else if let Some((name, value)) = line.split_once('=') {
            variables.insert(name.to_owned(), value.to_owned());
        }
    }
    variables.retain(|name, value| !name.is_empty() && !is_left_to_sprag(name) && !value.contains('\0'));
    variables
}

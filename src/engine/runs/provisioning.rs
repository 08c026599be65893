//! Provides the toolchains and starts the services in a unit's plan. If one is unavailable, that is reported as a gap
//! and the run continues.

use serde::{Deserialize, Serialize};

use super::{Checkout, RunContext, RunError, Unit};
use crate::engine::model::Gap;
use crate::engine::tools::executor::Environment;
use crate::engine::tools::provision::{
    ProvisionError, Service, ServiceRequest, Toolchain, ToolchainRequest, VersionRange,
};
use crate::engine::wording::EnvironmentGap;

/// The toolchains and services that a checkout really used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UsedEnvironment {
    pub toolchains: Vec<UsedProgram>,
    pub services: Vec<UsedProgram>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UsedProgram {
    pub name: String,
    pub version: String,
    /// The file and line that ask for it.
    pub source: String,
}

/// Each request with its result. An error is a message that gives the cause and how to fix it.
pub(super) type Answers<Request, Answer> = Vec<(Request, Result<Answer, String>)>;

pub(super) fn unless_fatal<T>(result: Result<T, ProvisionError>) -> Result<Result<T, String>, RunError> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(ProvisionError::Unavailable(cause)) => Ok(Err(cause)),
        Err(ProvisionError::Cancelled) => Err(RunError::Cancelled),
        Err(ProvisionError::Executor(error)) => Err(error.into()),
    }
}

impl RunContext<'_> {
    /// Asks the executor once for each range, so that all commits get the same version.
    pub(super) fn toolchain(&self, request: &ToolchainRequest) -> Result<Result<Toolchain, String>, RunError> {
        let mut known = self.toolchains.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let is_same = |other: &ToolchainRequest| other.name == request.name && other.version == request.version;
        if let Some((_, answer)) = known.iter().find(|(other, _)| is_same(other)) {
            return Ok(answer.clone());
        }
        self.progress.step(&format!("Getting {} {}", request.name, request.version), None);
        let answer = unless_fatal(self.executor.toolchain(request, self.cancellation))?;
        known.push((request.clone(), answer.clone()));
        Ok(answer)
    }

    /// For cache keys: the unit's plan, with the versions that it gets.
    pub(super) fn plan_identity(&self, unit: &Unit) -> String {
        let toolchains = unit.plan.toolchains.iter().map(|request| self.toolchain(request).ok()?.ok());
        let versions: Vec<_> = toolchains.map(|toolchain| toolchain.map(|found| found.version)).collect();
        let plan = &unit.plan;
        format!(
            "{:?}",
            (versions, &plan.services, &plan.variables, &plan.steps, &unit.package.arguments, plan.follows_workflow)
        )
    }
}

impl Checkout<'_> {
    /// The environment that makes commands use the unit's toolchains.
    pub(super) fn toolchains(&self, unit: &Unit) -> Result<Environment, RunError> {
        let mut environment = Environment::default();
        let mut fetched = Vec::new();
        for request in &unit.plan.toolchains {
            let ToolchainRequest { name, version, source } = request;
            let toolchain = match self.run_context.toolchain(request)? {
                Ok(toolchain) => toolchain,
                Err(cause) => {
                    self.note_gap(EnvironmentGap::ToolchainUnavailable { source, name, version, cause: &cause }.into());
                    // Fall back to any available version. Otherwise a launcher such as rustup would try to download the
                    // unavailable one.
                    let any = ToolchainRequest { version: VersionRange::any(), ..request.clone() };
                    let Ok(other) = self.run_context.toolchain(&any)? else { continue };
                    other
                }
            };
            if toolchain.is_neighbour {
                let used = &toolchain.version;
                self.note_gap(EnvironmentGap::NearestVersion { source, name, version, used }.into());
            }
            if toolchain.environment != Environment::default() {
                fetched.push(format!("{name}-{}", toolchain.version));
            }
            // The first toolchain wins: a later one, such as Poetry, may bring a Python of its own.
            let mut combined = toolchain.environment;
            combined.extend(&environment);
            environment = combined;
            let used = UsedProgram { name: name.clone(), version: toolchain.version, source: source.clone() };
            let known = &mut self.preparation.borrow_mut().used.toolchains;
            if !known.iter().any(|other| other.name == used.name && other.version == used.version) {
                known.push(used);
            }
        }
        if !fetched.is_empty() {
            // Variables are part of an install's cache key, so this one makes the key depend on the toolchains.
            environment.set("SPRAG_TOOLCHAINS", fetched.join(" "));
        }
        Ok(environment)
    }

    /// Starts the unit's services unless they run already. Returns what puts their clients on `PATH`.
    pub(super) fn services(&self, unit: &Unit) -> Result<Environment, RunError> {
        let mut environment = Environment::default();
        for request in &unit.plan.services {
            let is_same = |other: &ServiceRequest| other.kind == request.kind && other.ports == request.ports;
            let known = self.preparation.borrow().services.iter().find(|(other, _)| is_same(other)).cloned();
            let answer = match known {
                Some((_, answer)) => answer,
                None => self.start_service(request)?,
            };
            if let Ok(service) = answer {
                environment.extend(&service.environment);
            }
        }
        Ok(environment)
    }

    fn start_service(&self, request: &ServiceRequest) -> Result<Result<Service, String>, RunError> {
        let ServiceRequest { kind, source, .. } = request;
        self.run_context.progress.step(&format!("Starting {kind} for {}", self.name), None);
        let answer = unless_fatal(self.workspace()?.start_service(request, self.run_context.cancellation))?;
        match &answer {
            Ok(service) => {
                let mut preparation = self.preparation.borrow_mut();
                let version = service.version.clone();
                preparation.used.services.push(UsedProgram {
                    name: kind.name().into(),
                    version,
                    source: source.clone(),
                });
                preparation.has_unsaved_data = true;
            }
            Err(cause) => {
                self.note_gap(EnvironmentGap::ServiceFailed { source, service: kind, cause }.into());
            }
        }
        self.preparation.borrow_mut().services.push((request.clone(), answer.clone()));
        Ok(answer)
    }

    /// The toolchains and services that have been used here so far.
    pub fn used_environment(&self) -> UsedEnvironment {
        self.preparation.borrow().used.clone()
    }

    /// The parts of the plans that could not be carried out in this checkout.
    pub fn plan_gaps(&self) -> Vec<Gap> {
        self.preparation.borrow().gaps.clone()
    }

    pub(super) fn note_gap(&self, gap: Gap) {
        let gaps = &mut self.preparation.borrow_mut().gaps;
        if !gaps.contains(&gap) {
            gaps.push(gap);
        }
    }
}

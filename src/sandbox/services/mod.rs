//! The database servers of one checkout.
//!
//! Every command and every server has a network namespace of its own. A server listens on a Unix socket, and a relay
//! in each command's sandbox forwards the server's TCP ports to that socket.

mod addresses;
mod server;

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use self::server::{Data, Process, Server};
use super::bwrap::Additions;
use super::executor::Shared;
use super::process::ServiceUsage;
use super::toolchains::Entry;
use crate::engine::model::Cancellation;
use crate::engine::tools::executor::Limit;
use crate::engine::tools::provision::{ProvisionError, Service, ServiceRequest, VersionRange};

/// Where commands and servers see the relay's script.
const RELAY: &str = "/run/sprag/service-relay.pl";
/// Where commands see the folders of the sockets, by number.
const SOCKETS: &str = "/run/sprag/services";

pub struct Services {
    shared: Arc<Shared>,
    /// Holds the servers' files and the relay's script. Sandboxed commands see only the parts that `connect` mounts.
    folder: PathBuf,
    pub usage: Arc<ServiceUsage>,
    instances: Mutex<Vec<Instance>>,
}

struct Instance {
    process: Option<Process>,
    server: Server,
    template: Entry,
    /// The data that `reset` restores.
    baseline: Data,
    /// Whether a command has run since the server last started, so its data may differ from `baseline`.
    is_dirty: bool,
}

impl Instance {
    fn restart(&mut self, data: Data) -> Result<(), ProvisionError> {
        self.process = None;
        self.process = Some(self.server.start(data, &self.template, &Cancellation::default())?);
        self.is_dirty = false;
        Ok(())
    }
}

impl Services {
    pub fn new(shared: Arc<Shared>, folder: PathBuf) -> Self {
        Self { shared, folder, usage: Arc::default(), instances: Mutex::default() }
    }

    fn instances(&self) -> MutexGuard<'_, Vec<Instance>> {
        self.instances.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn start(&self, request: &ServiceRequest, cancellation: &Cancellation) -> Result<Service, ProvisionError> {
        let refusal = |cause: &str| ProvisionError::Unavailable(format!("{} is not started: {cause}", request.kind));
        if self.shared.isolation.is_none() {
            return Err(refusal("services run only under bubblewrap. Use `--sandbox bwrap`"));
        }
        if self.shared.settings.host.find("perl").is_none() {
            return Err(refusal("services need `perl`, which is not on PATH. Install it"));
        }
        let mut instances = self.instances();
        if let Some(conflict) = addresses::conflict(request, &requests(&instances)) {
            return Err(refusal(&conflict));
        }
        let provided = self.shared.toolchains.server(request.kind, &range_of_tag(request), cancellation)?;
        let (number, relay) = (instances.len(), self.folder.join("relay.pl"));
        if instances.is_empty() {
            fs::create_dir_all(&self.folder)?;
            fs::write(&relay, super::network::RELAY)?;
        }
        let server = Server {
            shared: self.shared.clone(),
            request: request.clone(),
            number,
            usage: self.usage.clone(),
            prefix: provided.entry.as_ref().ok_or_else(|| refusal("it is not in the cache"))?.path.clone(),
            folder: self.folder.join(number.to_string()),
            relay,
        };
        let template = server.template(&provided.version, cancellation)?;
        let process = server.start(Data::New, &template, cancellation).inspect_err(|_| server.delete_files())?;
        instances.push(Instance { process: Some(process), server, template, baseline: Data::New, is_dirty: false });
        fs::write(self.folder.join("hosts"), addresses::hosts_file(&requests(&instances)))?;
        Ok(Service { kind: request.kind, version: provided.version, environment: provided.environment })
    }

    /// Lets the command that is about to run reach the services.
    pub fn connect(&self, additions: &mut Additions) {
        let mut instances = self.instances();
        if instances.is_empty() {
            return;
        }
        additions.mount("--ro-bind", &self.folder.join("hosts"), "/etc/hosts");
        additions.mount("--ro-bind", &self.folder.join("relay.pl"), RELAY);
        for (number, instance) in instances.iter_mut().enumerate() {
            instance.is_dirty = true;
            additions.mount("--ro-bind", &instance.server.sockets(), &format!("{SOCKETS}/{number}"));
        }
        let perl = self.shared.settings.host.find("perl").unwrap_or_else(|| "perl".into());
        additions.wrapper.extend([perl.into_os_string(), RELAY.into()]);
        for (address, number) in addresses::listeners(&requests(&instances)) {
            additions.wrapper.extend([address, format!("{SOCKETS}/{number}/socket")].map(OsString::from));
        }
        additions.wrapper.push("--".into());
    }

    /// Whether any command has run since a service's data was saved or reset.
    pub fn are_touched(&self) -> bool {
        self.instances().iter().any(|instance| instance.is_dirty)
    }

    pub fn save(&self) -> Result<(), ProvisionError> {
        for instance in self.instances().iter_mut().filter(|instance| instance.is_dirty) {
            instance.process.take().map(Process::shut_down).transpose()?;
            instance.restart(Data::Save)?;
            instance.baseline = Data::Restore;
        }
        Ok(())
    }

    pub fn reset(&self) -> Result<(), ProvisionError> {
        for instance in self.instances().iter_mut().filter(|instance| instance.is_dirty) {
            instance.restart(instance.baseline)?;
        }
        Ok(())
    }

    /// If a service was stopped for exceeding a resource limit since the last call, returns that limit.
    pub fn take_exceeded_limit(&self) -> Option<Limit> {
        self.instances().iter_mut().find_map(|instance| instance.process.as_mut()?.take_exceeded_limit())
    }
}

fn requests(instances: &[Instance]) -> Vec<&ServiceRequest> {
    instances.iter().map(|instance| &instance.server.request).collect()
}

/// Reads the version from a Docker image tag: `16.2-alpine3.19` gives 16.2, and `alpine3.19` allows any version.
fn range_of_tag(request: &ServiceRequest) -> VersionRange {
    let tag = request.version.as_deref().unwrap_or_default();
    let numbers = tag.split(|it: char| !it.is_ascii_digit() && it != '.').next().unwrap_or_default();
    let range = Some(numbers.trim_end_matches('.')).filter(|it| !it.is_empty()).and_then(|it| it.parse().ok());
    range.unwrap_or_else(VersionRange::any)
}

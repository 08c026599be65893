//! The analysis process's `Executor`. The server makes the checkouts and runs the commands.

use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::child::Link;
use super::protocol::{CheckedOut, CheckoutRequest, Request, ServerError, receive, send};
use crate::engine::model::{CacheKey, Cancellation, Gap};
use crate::engine::repo::Snapshot;
use crate::engine::tools::executor::{Command, Environment, ExecError, Executor, Finished, Trust, Workspace};
use crate::engine::tools::provision::{ProvisionError, Service, ServiceRequest, Toolchain, ToolchainRequest};

pub(super) struct RemoteExecutor {
    link: Arc<Link>,
    is_isolated: bool,
}

impl RemoteExecutor {
    pub fn new(link: Arc<Link>, is_isolated: bool) -> Self {
        Self { link, is_isolated }
    }
}

impl Executor for RemoteExecutor {
    fn check_out(&self, snapshot: &Snapshot, trust: Trust) -> Result<Box<dyn Workspace>, ExecError> {
        let number = self.link.number();
        let places = self.link.ask(&Request::CreateCheckout { commit: snapshot.commit(), trust, checkout: number })?;
        Ok(Box::new(RemoteCheckout { link: self.link.clone(), number, places }))
    }

    fn identity(&self, program: &str) -> Option<String> {
        self.link.ask(&Request::Identity(program.to_owned())).ok()?
    }

    fn is_isolated(&self) -> bool {
        self.is_isolated
    }

    fn has_free_core(&self) -> bool {
        self.link.ask(&Request::HasFreeCore).unwrap_or(false)
    }

    fn toolchain(&self, request: &ToolchainRequest, cancellation: &Cancellation) -> Result<Toolchain, ProvisionError> {
        let call = self.link.number();
        let request = Request::Toolchain { request: request.clone(), call };
        Ok(self.link.exchange(&request, &[], Some((call, cancellation)))?.0)
    }
}

struct RemoteCheckout {
    link: Arc<Link>,
    number: u64,
    places: CheckedOut,
}

impl RemoteCheckout {
    fn ask<T: DeserializeOwned>(&self, request: CheckoutRequest) -> Result<T, ServerError> {
        self.link.ask(&Request::InCheckout(self.number, request))
    }

    fn ask_until<T: DeserializeOwned>(
        &self,
        request: impl FnOnce(u64) -> CheckoutRequest,
        cancellation: &Cancellation,
    ) -> Result<T, ServerError> {
        let call = self.link.number();
        Ok(self.link.exchange(&Request::InCheckout(self.number, request(call)), &[], Some((call, cancellation)))?.0)
    }
}

fn digest(key: &CacheKey) -> [u8; 32] {
    CacheKey::new(key.kind, &(key.kind, key.digest)).digest
}

impl Workspace for RemoteCheckout {
    fn root(&self) -> &Path {
        &self.places.root
    }

    fn tool_folder(&self) -> &Path {
        &self.places.tool_folder
    }

    fn home(&self) -> Option<PathBuf> {
        self.places.home.clone()
    }

    fn gaps(&self) -> &[Gap] {
        &self.places.gaps
    }

    fn write(&self, file: &Path, content: &[u8]) -> io::Result<()> {
        let request = Request::InCheckout(self.number, CheckoutRequest::Write(file.into()));
        self.link.exchange::<()>(&request, content, None)?;
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        Ok(self.ask(CheckoutRequest::Remove(path.into()))?)
    }

    fn exists(&self, path: &Path) -> bool {
        self.ask(CheckoutRequest::Exists(path.into())).unwrap_or(false)
    }

    fn open(&self, file: &Path) -> io::Result<Box<dyn BufRead + Send>> {
        let stream = self.link.connect()?;
        send(&stream, &Request::InCheckout(self.number, CheckoutRequest::Open(file.into())), &[])?;
        receive::<Result<(), ServerError>>(&stream)?.0?;
        Ok(Box::new(BufReader::with_capacity(64 << 10, stream)))
    }

    fn files(&self, folder: &Path) -> Vec<PathBuf> {
        self.ask(CheckoutRequest::Files(folder.into())).unwrap_or_default()
    }

    fn has_program(&self, program: &str, environment: &Environment) -> bool {
        self.ask(CheckoutRequest::HasProgram(program.into(), environment.clone())).unwrap_or(false)
    }

    fn run(&self, command: &Command, cancellation: &Cancellation) -> Result<Finished, ExecError> {
        Ok(self.ask_until(|call| CheckoutRequest::Run { command: command.clone().into(), call }, cancellation)?)
    }

    fn keep(&self, key: &CacheKey, paths: &[PathBuf]) {
        let _ = self.ask::<()>(CheckoutRequest::Keep(digest(key), paths.to_vec()));
    }

    fn restore(&self, key: &CacheKey) -> bool {
        self.ask(CheckoutRequest::Restore(digest(key))).unwrap_or(false)
    }

    fn carry_over(&self, key: &CacheKey, paths: &[PathBuf]) {
        let _ = self.ask::<()>(CheckoutRequest::CarryOver(digest(key), paths.to_vec()));
    }

    fn move_to(&mut self, snapshot: &Snapshot) -> Result<(), ExecError> {
        self.places = self.ask(CheckoutRequest::MoveTo(snapshot.commit()))?;
        Ok(())
    }

    fn start_service(&self, request: &ServiceRequest, cancellation: &Cancellation) -> Result<Service, ProvisionError> {
        let request = |call| CheckoutRequest::StartService { request: request.clone().into(), call };
        Ok(self.ask_until(request, cancellation)?)
    }

    fn save_service_data(&self) -> Result<(), ProvisionError> {
        Ok(self.ask(CheckoutRequest::SaveServiceData)?)
    }

    fn reset_service_data(&self) -> Result<(), ProvisionError> {
        Ok(self.ask(CheckoutRequest::ResetServiceData)?)
    }
}

impl Drop for RemoteCheckout {
    fn drop(&mut self) {
        // If this fails, the server deletes the checkout when the process ends.
        let _ = self.ask::<()>(CheckoutRequest::Delete);
    }
}

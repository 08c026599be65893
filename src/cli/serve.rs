//! `sprag serve` and `sprag worker`.

use std::io::IsTerminal;
use std::time::Duration;

use tracing_subscriber::EnvFilter;

use super::execution::ExecutionArgs;
use super::{Outcome, Status};
use crate::app::Role;
use crate::config::server::{LogFormat, ServerSettings, ServerSettingsError, WithFile};
use crate::sandbox::{self, Mode};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    flags: WithFile<Flags>,
}

#[derive(clap::Args)]
struct Flags {
    #[command(flatten)]
    server: ServerSettings,
    #[command(flatten, next_help_heading = "Sandbox")]
    execution: ExecutionArgs,
}

impl Args {
    pub fn load(&self) -> Result<(ServerSettings, sandbox::Settings), ServerSettingsError> {
        let Flags { server, execution } = self.flags.load()?;
        let mut sandbox = execution.settings(Mode::Bwrap);
        sandbox.hidden.extend(self.flags.path().into_iter().flat_map(std::path::absolute));
        Ok((server, sandbox))
    }
}

pub fn run(role: Role, args: Args) -> Outcome {
    let (server, sandbox) = args.load()?;
    start_log(server.log_format);
    let runtime = tokio::runtime::Runtime::new()?;
    let served = runtime.block_on(crate::app::serve(role, server, sandbox));
    // A thread that is stuck in a fetch must not keep the process alive.
    runtime.shutdown_timeout(Duration::from_secs(1));
    served?;
    Ok(Status::Fine)
}

fn start_log(format: LogFormat) {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("sprag=info"));
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(std::io::stderr);
    // By default a failed log write, as on a full disk, is reported to the same stream, which panics.
    let log = log.log_internal_errors(false);
    match format {
        LogFormat::Text => log.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => log.json().flatten_event(true).with_span_list(false).init(),
    }
}

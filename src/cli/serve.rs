use std::io::IsTerminal;
use std::time::Duration;

use tracing_subscriber::EnvFilter;

use super::execution::ExecutionArgs;
use super::{Outcome, Status};
use crate::config::server::{LogFormat, ServerSettings, WithFile};
use crate::sandbox::Mode;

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

pub fn run(args: Args) -> Outcome {
    let Flags { server, execution } = args.flags.load()?;
    start_log(server.log_format);
    let mut sandbox = execution.settings(Mode::Bwrap);
    sandbox.hidden.extend(args.flags.path().into_iter().flat_map(std::path::absolute));
    let runtime = tokio::runtime::Runtime::new()?;
    let served = runtime.block_on(crate::app::serve(server, sandbox));
    // A thread that is stuck in a fetch must not keep the process alive.
    runtime.shutdown_timeout(Duration::from_secs(1));
    served?;
    Ok(Status::Fine)
}

fn start_log(format: LogFormat) {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("sprag=info"));
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(std::io::stderr);
    match format {
        LogFormat::Text => log.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => log.json().flatten_event(true).with_span_list(false).init(),
    }
}

//! Runs a repository's code for the engine: under bubblewrap, or as the user. `docs/sandbox.md` has the details.

mod bwrap;
mod checkout;
mod executor;
mod folder;
mod host;
mod kept;
mod masking;
mod network;
mod own_process;
mod process;
mod scratch;
mod services;
mod settings;
mod toolchains;
mod workspace;

pub use checkout::{Fetcher, LfsObject, Submodule};
pub use executor::{JobExecutor, Sandbox};
pub(crate) use folder::{remove_tree, walk};
pub use host::Host;
pub use own_process::OwnProcess;
pub use settings::{Grant, Job, Limits, Mode, Settings, ToolchainSettings};

//! The programs that Sprag runs, and how their output is read.
//!
//! An adapter describes commands and reads results. Processes, limits and installs belong to the [`executor`].

mod adapter;
mod context;
pub mod conventions;
pub mod coverage;
pub mod custom;
mod error_lines;
mod events;
pub mod executor;
mod finding;
pub mod formats;
mod go;
pub mod installs;
mod jvm;
mod node;
pub mod open_title;
pub mod package;
mod php;
pub mod provision;
mod python;
mod registry;
mod ruby;
mod rust;
mod toolset;
mod version_range;
pub mod warm;

pub use adapter::{CheckKind, Checker, Chosen, PartialRun, Runner, Tool};
pub use context::{RunMode, ToolContext, ToolError};
pub use error_lines::{error_line, is_missing_module, is_unknown_host, is_unknown_name, quoted_error};
pub use finding::{Finding, Severity};
pub use package::Package;
pub use registry::{
    Detected, SelectionCommands, broken_manifests, commands_for, detect, detect_with, packages_around, unrun_checks,
};
pub use toolset::{BuildFolder, Ecosystem, Toolset};

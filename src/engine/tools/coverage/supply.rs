//! Where the dependencies of Sprag's coverage plugins (instruments) come from.

use std::path::{Path, PathBuf};

use super::unmeasurable;
use crate::engine::model::CacheKey;
use crate::engine::tools::executor::{Command, Network};
use crate::engine::tools::{ToolContext, ToolError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Supply {
    /// Sprag's pinned versions, downloaded into a folder beside the checkout.
    Pinned,
    /// Only what is installed on the machine.
    Installed,
}

/// A cached folder, which `fill` fills if no earlier job did. `name` must change whenever the content would.
pub(in crate::engine::tools) fn cached_folder(
    context: &ToolContext,
    name: &str,
    fill: impl FnOnce(&Path) -> Result<(), ToolError>,
) -> Result<PathBuf, ToolError> {
    let workspace = context.workspace;
    let folder = workspace.tool_folder().join("instruments").join(name);
    let (key, marker) = (CacheKey::new("instrument", &name), folder.join(".complete"));
    if !workspace.exists(&marker) && !workspace.restore(&key) {
        fill(&folder)?;
        workspace.write(&marker, b"")?;
        workspace.keep(&key, std::slice::from_ref(&folder));
    }
    Ok(folder)
}

/// Runs a command that may reach the package hosts, and must succeed.
pub(in crate::engine::tools) fn download(context: &ToolContext, what: &str, command: Command) -> Result<(), ToolError> {
    let failed = |output| unmeasurable(format!("{what} could not be downloaded"), output);
    match context.run(Command { network: Network::PackageHosts, ..command }) {
        Ok(finished) if finished.succeeded() => Ok(()),
        Ok(finished) => Err(failed(finished.last_lines(10))),
        Err(ToolError::Missing | ToolError::MissingProgram(_)) => {
            Err(failed("Its package manager is not installed.".into()))
        }
        Err(error) => Err(error),
    }
}

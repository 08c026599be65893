//! Records where a Node process is busy, so that a test that hangs can be shown with its stack.

use std::io;

use crate::engine::tools::Site;
use crate::engine::tools::executor::Command;

const FOLDER: &str = "stacks";

pub(super) fn record_if_isolating(site: &Site, command: Command) -> io::Result<Command> {
    if !site.mode.is_isolating || site.mode.stall_limit.is_none() {
        return Ok(command);
    }
    let sampler = site.write(&format!("{FOLDER}/sampler.cjs"), include_str!("stack_sampler.cjs"))?;
    let own = site.environment.variables.get("NODE_OPTIONS").map_or("", String::as_str);
    Ok(command.env("NODE_OPTIONS", format!("{own} --require \"{}\"", sampler.display())))
}

/// The last sample of each process.
pub(super) fn read(site: &Site) -> String {
    let files = site.workspace.files(&site.scratch().join(FOLDER));
    let samples = files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "txt"));
    samples.filter_map(|file| site.workspace.text(file)).collect()
}

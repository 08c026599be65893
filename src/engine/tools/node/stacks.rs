//! Records where a Node process is busy, so that a test that hangs can be shown with its stack.

use std::io;

use crate::engine::tools::ToolContext;
use crate::engine::tools::executor::Command;

const FOLDER: &str = "stacks";

pub(super) fn record_if_isolating(context: &ToolContext, command: Command) -> io::Result<Command> {
    if !context.mode.runs_only_chosen_tests || context.mode.stall_limit.is_none() {
        return Ok(command);
    }
    let sampler = context.write(&format!("{FOLDER}/sampler.cjs"), include_str!("stack_sampler.cjs"))?;
    let own = context.environment.variables.get("NODE_OPTIONS").map_or("", String::as_str);
    Ok(command.env("NODE_OPTIONS", format!("{own} --require \"{}\"", sampler.display())))
}

/// The last sample of each process.
pub(super) fn read(context: &ToolContext) -> String {
    let files = context.workspace.files(&context.scratch().join(FOLDER));
    let samples = files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "txt"));
    samples.filter_map(|file| context.workspace.text(file)).collect()
}

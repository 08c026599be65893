//! Has a test program print its stacks, so that a test that hangs or aborts can be shown with its line.

use crate::engine::tools::executor::Command;
use crate::engine::tools::{ToolContext, ToolError};

/// Builds the stack dump library. Deletes it if it cannot be built or loaded, as with an old compiler or a C library
/// other than glibc.
const BUILD: &str = r#"
    rustc --edition=2021 --crate-type=cdylib --cap-lints=allow -o "$1" "$2" && LD_PRELOAD="$1" sh -c : || rm -f "$1"
"#;

pub(super) fn dump_if_isolating(context: &ToolContext, test: Command) -> Result<Command, ToolError> {
    if !context.mode.runs_only_chosen_tests || context.mode.skips_traces {
        return Ok(test);
    }
    let library = context.workspace.tool_folder().join("libstack_dump.so");
    if !context.workspace.exists(&library) {
        let source = context.write("stack_dump.rs", include_str!("stack_dump_library.rs"))?;
        context.run(Command::shell(BUILD).arg("build").arg(library.display()).arg(source.display()))?;
    }
    Ok(test.env("SPRAG_PRELOAD", library.display()))
}

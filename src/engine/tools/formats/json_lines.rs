use std::io::{BufRead, Read};
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::engine::tools::executor::Finished;
use crate::engine::tools::{ToolContext, ToolError};

const LONGEST_LINE: u64 = 64 << 20;

/// Streams the lines of a tool's output that parse as this type. Other lines, such as test output, are skipped.
pub fn read<T: DeserializeOwned>(
    context: &ToolContext,
    file: &Path,
    finished: &Finished,
    mut take: impl FnMut(T),
) -> Result<(), ToolError> {
    let unreadable = |cause| ToolError::unreadable(finished, cause);
    let (mut source, mut line) = (context.workspace.open(file).map_err(unreadable)?, Vec::new());
    while source.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).map_err(unreadable)? > 0 {
        // A record may follow output that did not end its line.
        let starts = memchr::memchr_iter(b'{', &line).take(20);
        starts.filter_map(|start| serde_json::from_slice(&line[start..]).ok()).take(1).for_each(&mut take);
        line.clear();
    }
    Ok(())
}

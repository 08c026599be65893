//! Passes the files that a workflow's steps leave in `/tmp` on to later steps and to the tests.
//!
//! On GitHub a job has one `/tmp`. In the sandbox each command gets an empty one. So a step's files are moved beside the
//! checkout, and later commands find links to them.

use crate::engine::plan::{Step, StepKind};
use crate::engine::tools::executor::Workspace;
use crate::engine::tools::package::shell_words;

/// Lines for bash that create the links. `None` if none of the steps names `/tmp`.
pub(super) fn link(workspace: &dyn Workspace, steps: &[Step]) -> Option<String> {
    let names_tmp =
        |step: &Step| step.shell.variables.values().chain([&step.command]).any(|text| text.contains("/tmp"));
    let is_used = steps.iter().any(|step| step.kind == StepKind::Prepare && names_tmp(step));
    // Without a sandbox, `/tmp` is the machine's own.
    (is_used && workspace.home().is_some()).then(|| {
        let folder = shell_words(&[workspace.tool_folder().join("tmp").to_string_lossy()]);
        format!(
            r#"sprag_tmp={folder}
for sprag_file in "$sprag_tmp"/*; do [ ! -e "$sprag_file" ] || ln -s "$sprag_file" /tmp/ 2>/dev/null || true; done"#
        )
    })
}

/// Like [`link`], and when the shell exits it saves what is new in `/tmp`.
pub(super) fn link_and_save(workspace: &dyn Workspace, steps: &[Step]) -> Option<String> {
    const SAVE: &str = r#"mkdir -p "$sprag_tmp"
sprag_old=$(printf '%s/' /tmp/*)
trap 'for sprag_file in /tmp/*; do
  [[ $sprag_old == *"$sprag_file/"* ]] || mv "$sprag_file" "$sprag_tmp" 2>/dev/null || true
done' EXIT"#;
    link(workspace, steps).map(|link| format!("{link}\n{SAVE}"))
}

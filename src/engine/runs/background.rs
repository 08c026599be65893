//! Starts a workflow's background processes beside the tests.
//!
//! Each command has a network of its own, and nothing that it starts outlives it. So the processes start in the same
//! command as the tests, each time.

use super::preparation::variables_in;
use crate::engine::plan::{Step, StepKind};
use crate::engine::tools::executor::Workspace;
use crate::engine::tools::package::shell_words;

const LONGEST_WAIT_SECONDS: u32 = 180;

/// A script for bash that starts the processes and waits for them. `None` if there are none.
pub(super) fn script(workspace: &dyn Workspace, steps: &[Step]) -> Option<String> {
    let commands = |kind: StepKind, ending: &str| -> Vec<String> {
        steps.iter().filter(|step| step.kind == kind).map(|step| command(workspace, step, ending)).collect()
    };
    // Each command ends with `wait`, so its shell stays alive as long as the processes that it started.
    let processes = commands(StepKind::Background, "wait");
    if processes.is_empty() {
        return None;
    }
    let processes = processes.join(" &\n");
    let waits = shell_words(&[commands(StepKind::Wait, "").join("\n")]);
    // The tests start once the waiting is over, or once all processes have ended, as after a crash.
    Some(format!(
        "{{\n({processes} &\nwait) &\ntimeout {LONGEST_WAIT_SECONDS} bash -c {waits} &\nwait -n\n}} >/dev/null 2>&1"
    ))
}

fn command(workspace: &dyn Workspace, step: &Step, ending: &str) -> String {
    let folder = workspace.root().join(step.shell.folder.as_str());
    let variables = variables_in(workspace, &step.shell.variables).variables;
    let mut words = vec!["env".to_owned(), "--".to_owned()];
    words.extend(variables.iter().map(|(name, value)| format!("{name}={value}")));
    let enter = shell_words(&["cd", &folder.to_string_lossy()]);
    words.extend(["bash".to_owned(), "-c".to_owned(), format!("{enter}\n{}\n{ending}", step.script())]);
    shell_words(&words)
}

//! Reports what the head ran with, and what of its plan could not be carried out.

use super::Trial;
use super::ledger::Ledger;
use super::result::Doubt;
use crate::engine::model::Gap;
use crate::engine::runs::{Lab, RunError};
use crate::engine::tools::error_line;

pub(super) fn note(lab: &Lab, trial: &Trial, ledger: &mut Ledger) -> Result<(), RunError> {
    ledger.report.environment = trial.head.used_environment();
    for gap in lab.plan_gaps(trial.head.index().snapshot()).into_iter().chain(trial.head.plan_gaps()) {
        ledger.add_gap(gap);
    }
    let failed = trial.head.failed_steps();
    if failed.is_empty() {
        return Ok(());
    }
    let on_base = trial.base.failing_steps()?;
    for step in failed {
        let is_on_base = on_base.iter().any(|other| other.command == step.command);
        let mut message = format!("`{}` of `{}` {}", step.command, step.source, step.ending);
        message.push_str(if is_on_base { " on both sides" } else { " on the head" });
        let line = error_line(&step.output).replace('`', "'");
        if !line.is_empty() {
            message.push_str(&format!(": `{line}`"));
        }
        message.push_str(if is_on_base {
            ". If the tests need it, name other commands in `guard.setup`."
        } else {
            "."
        });
        let gap = Gap::new("step-failed", message);
        if ledger.add_gap(gap.clone()) && !is_on_base {
            ledger.report.doubts.push(Doubt { gap, output: step.output, is_on_base });
        }
    }
    Ok(())
}

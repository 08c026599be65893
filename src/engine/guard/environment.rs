//! Reports what the head ran with, and what of its plan could not be carried out.

use super::Sides;
use super::builder::ReportBuilder;
use super::result::Doubt;
use crate::engine::model::{Gap, GapKind};
use crate::engine::runs::{RunContext, RunError};
use crate::engine::tools::error_line;

pub(super) fn note(run_context: &RunContext, sides: &Sides, builder: &mut ReportBuilder) -> Result<(), RunError> {
    builder.report.environment = sides.head.used_environment();
    for gap in run_context.plan_gaps(sides.head.index().snapshot()).into_iter().chain(sides.head.plan_gaps()) {
        builder.add_gap(gap);
    }
    let failed = sides.head.failed_steps();
    if failed.is_empty() {
        return Ok(());
    }
    let on_base = sides.base.failing_steps()?;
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
        let gap = Gap::new(GapKind::StepFailed, message);
        if builder.add_gap(gap.clone()) && !is_on_base {
            builder.report.doubts.push(Doubt { gap, output: step.output, is_on_base });
        }
    }
    Ok(())
}

//! Reports the environment that the head ran in, and the parts of its set-up plan that could not be carried out.

use std::collections::BTreeSet;

use super::Sides;
use super::builder::ReportBuilder;
use super::result::Doubt;
use crate::engine::model::Gap;
use crate::engine::runs::{RunContext, RunError};
use crate::engine::tools::error_line;
use crate::engine::wording::GuardGap;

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
    let mut reported_sources = BTreeSet::new();
    for step in failed {
        let is_on_base = on_base.iter().any(|other| other.command == step.command);
        // Later commands of the same step usually fail because the first did.
        if is_on_base && !reported_sources.insert(step.source.clone()) {
            continue;
        }
        let gap = Gap::from(GuardGap::StepFailed {
            command: &step.command,
            source: &step.source,
            ending: &step.ending,
            error: error_line(&step.output),
            is_on_base,
        });
        if builder.add_gap(gap.clone()) && !is_on_base {
            builder.report.doubts.push(Doubt { gap, output: step.output, is_on_base });
        }
    }
    Ok(())
}
